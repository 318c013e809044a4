"""Sweeps whose model is in Redis."""

import subprocess

import pytest
import redis_server
from dovecot import JUNK
from owners import FORGED, REPLY, SEEN, SENT, events, fresh
from support import HAM, PHISH, SPAM, SPAMNB, sizes, spamnb, wait_until


@pytest.fixture
def redis(monkeypatch):
    with redis_server.running(*redis_server.DURABLE) as server:
        monkeypatch.setenv("SPAMNB_MODEL", server.url)
        yield server


def test_from_training_to_a_rescue(owner, redis):
    owner.create("Sent")
    owner.add("Sent", SENT, SEEN)
    for ham, spam in zip(HAM, SPAM, strict=True):
        owner.add("INBOX", ham.read_bytes(), SEEN)
        owner.add(JUNK, spam.read_bytes())
    assert "60 new ham and 60 new spam" in owner.spamnb("train").out
    wanted = fresh(SPAM[0])
    for raw in (REPLY, FORGED, wanted):
        owner.add("INBOX", raw)
    assert "judged 3; moved 2" in owner.sweep()

    owner.drag(wanted, JUNK, "INBOX")
    assert "would learn 1 correction" in owner.sweep("--dry-run") and sizes(redis.url) == (60, 60)
    assert "Learned 1 correction; judged 0" in owner.sweep() and sizes(redis.url) == (61, 60)
    assert [len(events(kind)) for kind in ("verdict", "move", "lesson")] == [3, 2, 1]


def test_a_watch_outlasts_a_restart_of_redis(owner, redis, sample_model, tmp_path):
    spamnb("import", stdin=spamnb("export", "--model", sample_model).stdout)
    rescued, later, log = fresh(PHISH, 1), fresh(SPAM[1]), tmp_path / "log"
    owner.add("INBOX", rescued)
    command = [SPAMNB, *owner.words("sweep"), "--watch", "--interval", "0.2"]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as watch:
        try:
            wait_until(lambda: "moved 1" in log.read_text())
            redis.kill()
            owner.drag(rescued, JUNK, "INBOX")
            owner.add("INBOX", later)
            wait_until(lambda: "cannot reach Redis" in log.read_text())
            assert "trying again" in log.read_text()
            redis.start()
            wait_until(lambda: log.read_text().count("moved 1") == 2)
        finally:
            watch.terminate()
    assert (owner.texts("INBOX"), owner.texts(JUNK), sizes(redis.url)) == ([rescued], [later], (61, 60))
