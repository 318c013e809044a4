"""A watch whose model goes away, and comes back."""

import subprocess
from contextlib import contextmanager

from owners import JUNK, fresh
from support import HAM, PHISH, SPAM, SPAMNB, sizes, spamnb, wait_until, write


@contextmanager
def watching(owner, log):
    command = [SPAMNB, *owner.words("sweep"), "--watch", "--interval", "0.2"]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as watch:
        try:
            yield
            assert watch.poll() is None, log.read_text()
        finally:
            watch.terminate()


def test_mail_is_still_sorted_and_corrections_wait_for_the_model(owner, model, tmp_path):
    rescued, missed, later, log = fresh(PHISH, 1), fresh(HAM[3], 1), fresh(SPAM[1]), tmp_path / "log"
    owner.fill("INBOX", [rescued, missed])
    with watching(owner, log):
        wait_until(lambda: "moved 1" in log.read_text())
        model.rename(tmp_path / "away")
        owner.drag(rescued, JUNK, "INBOX")
        owner.drag(missed, "INBOX", JUNK)
        wait_until(lambda: "will learn as ham" in log.read_text() and "will learn as spam" in log.read_text())
        owner.add("INBOX", later)
        wait_until(lambda: log.read_text().count("moved 1") == 2)
        assert log.read_text().count("corrections wait until the model is back") == 1 and not model.exists()
        assert "has gone" in spamnb("learn", "--ham", HAM[0], code=1).err
        assert "Learned 1" not in log.read_text() and "Learned 2" not in log.read_text()
        assert "until the model is back; judged" in log.read_text()
    # They outlast the watch too.
    (tmp_path / "away").rename(model)
    assert "Learned 2 corrections" in owner.sweep()
    assert (owner.texts("INBOX"), sorted(owner.texts(JUNK))) == ([rescued], sorted([missed, later]))
    assert sizes(model) == (61, 61)
    assert not any(
        b"parcel-depot" in path.read_bytes() for path in tmp_path.glob("*.sqlite") if "history" not in path.name
    )


def test_a_watch_waits_if_the_model_s_whole_folder_goes(owner, sample_model, tmp_path, monkeypatch):
    model, log = write(tmp_path / "data/model.joblib", sample_model.read_bytes()), tmp_path / "log"
    monkeypatch.setenv("SPAMNB_MODEL", str(model))
    owner.add("INBOX", fresh(PHISH, 1))
    with watching(owner, log):
        wait_until(lambda: "moved 1" in log.read_text())
        model.parent.rename(tmp_path / "away")
        wait_until(lambda: "has gone while" in log.read_text())
        owner.add("INBOX", fresh(SPAM[1]))
        assert not (model.exists() or list(model.parent.glob("*.sqlite")))
        (tmp_path / "away").rename(model.parent)
        wait_until(lambda: log.read_text().count("moved 1") == 2)
