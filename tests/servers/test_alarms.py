"""A server whose model goes missing, or whose background work fails."""

import re
import shutil

import pytest
import redis_server
from daemon import EVERY_LISTENER, HAM_RAW, LOOPBACK, SPAM_RAW, header
from support import SAMPLE, mail, sizes, spamnb, wait_until, write

from spamnb import Classifier, SpamnbError

# A helper judges and learns it.
LARGE_SPAM = SPAM_RAW + b"\n" * 100_000 + b"."


def failing(daemon):
    return set(re.findall(r'(?m)^spamnb_problems\{task="(\w+)"\} [1-9]', daemon.http("/metrics")[1]))


def health(daemon):
    status, reply = daemon.http("/health")
    return status, reply["status"], [(one["task"], one["subject"]) for one in reply.get("problems", [])]


def verdicts(daemon):
    return {daemon.http("/classify", raw)[1].get("verdict") for raw in (SPAM_RAW, LARGE_SPAM) * 3}


@pytest.mark.parametrize("goes", ["the file", "its folder"])
def test_a_missing_model_still_judges_and_takes_no_lesson(serve, sample_model, tmp_path, monkeypatch, goes):
    model = write(tmp_path / "data/model.joblib", sample_model.read_bytes())
    monkeypatch.setenv("SPAMNB_MODEL", str(model))
    daemon = serve("--http", LOOPBACK, "--allow-tell", "--workers", "2")
    model.unlink() if goes == "the file" else shutil.rmtree(model.parent)

    def is_holding_out():
        refusals = [daemon.http("/learn?label=ham", raw) for raw in (HAM_RAW, LARGE_SPAM) * 3]
        assert all(status == 503 and "has gone" in reply["error"] for status, reply in refusals)
        return verdicts(daemon) == {"spam"} and daemon.http("/health")[0] == 503 and failing(daemon) == {"model"}

    assert is_holding_out() and "has gone" in daemon.log.read_text()
    daemon.reload()
    assert is_holding_out() and " yet, so " not in daemon.log.read_text()
    for process in daemon.children():
        process.kill()
    assert daemon.logs("starting another", 5) and is_holding_out()
    if goes == "the file":
        assert "has gone" in spamnb("learn", "--ham", stdin=HAM_RAW, code=1).err
        with pytest.raises(SpamnbError, match="has gone"), Classifier.edit(model):
            pass
    assert not model.exists()

    spamnb("train", SAMPLE / "ham", SAMPLE / "spam")
    assert daemon.http("/learn?label=ham", LARGE_SPAM)[1]["changed"] and sizes(model) == (61, 60)
    assert daemon.http("/health")[1]["status"] == "ok" and not failing(daemon)


def test_a_model_that_nothing_uses_any_more_can_be_started_anew(serve, model):
    daemon = serve()
    daemon.process.terminate()
    daemon.process.wait()
    model.unlink()
    spamnb("learn", "--ham", stdin=HAM_RAW)
    assert sizes(model) == (1, 0)


def test_an_emptied_redis_takes_no_lesson(serve, model):
    with redis_server.running(*redis_server.DURABLE) as redis:
        export = spamnb("export").stdout
        spamnb("import", "--model", redis.url, stdin=export)
        daemon = serve("--model", redis.url, "--user-models", redis.url, "--allow-tell", *EVERY_LISTENER)
        redis.client.flushall()
        for user in ("", "ada"):
            assert [daemon.http(f"/learn?label=ham&user={user}", raw)[0] for raw in (HAM_RAW, LARGE_SPAM)] == [503] * 2
        spamnb("learn", "--ham", "--model", redis.url, stdin=HAM_RAW, code=1)
        assert header(daemon.milter(SPAM_RAW)[0]).startswith("error") and redis.client.keys() == []
        assert daemon.http("/health")[0] == 503 and failing(daemon) == {"model"}
        spamnb("import", "--model", redis.url, stdin=export)
        assert verdicts(daemon) == {"spam"} and daemon.http("/health")[1]["status"] == "ok"


@pytest.fixture
def site(serve, tmp_path):
    (tmp_path / "users").mkdir()
    write(tmp_path / ".config/spamnb/config.toml", f'[serve]\nuser_models = "{tmp_path}/users"\nhistory = true\n')
    daemon = serve("--http", LOOPBACK, "--allow-tell", "--workers", "2")
    assert daemon.http("/learn?label=spam&user=ada", HAM_RAW)[0] == 200
    return daemon


def test_a_missing_folder_of_users_is_not_made_again(site, tmp_path):
    (tmp_path / "users").rename(tmp_path / "away")
    assert site.http("/learn?label=ham&user=ada", HAM_RAW)[0] == site.http("/health")[0] == 503
    assert not (tmp_path / "users").exists()


@pytest.mark.parametrize("made", ["by the server", "by a command", "before the start"])
def test_a_user_s_missing_model_raises_the_alarm_until_it_is_back(serve, model, tmp_path, made):
    (tmp_path / "users").mkdir()
    write(tmp_path / ".config/spamnb/config.toml", f'[serve]\nuser_models = "{tmp_path}/users"\n')
    own = tmp_path / "users/ada.joblib"
    if made == "before the start":
        spamnb("learn", "--spam", "--model", own, "--base", model, stdin=HAM_RAW)
    daemon = serve("--http", LOOPBACK, "--allow-tell", "--workers", "2")
    if made == "by the server":
        daemon.http("/learn?label=spam&user=ada", HAM_RAW)
    elif made == "by a command":
        spamnb("learn", "--spam", "--user", "ada", stdin=HAM_RAW)
    own.rename("away")

    assert (
        daemon.http("/classify?user=ada", SPAM_RAW)[1]["verdict"] == "spam" and "is missing" in daemon.log.read_text()
    )
    assert [daemon.http("/learn?label=ham&user=ada", raw)[0] for raw in (SPAM_RAW, LARGE_SPAM)] == [503] * 2
    assert "forget --user ada" in spamnb("learn", "--ham", "--user", "ada", stdin=SPAM_RAW, code=1).err
    assert health(daemon) == (200, "degraded", [("model", "ada")]) and failing(daemon) == {"model"}
    assert "is missing" in spamnb("users", code=1).out and not own.exists()
    assert daemon.http("/learn?label=ham&user=bo", SPAM_RAW)[0] == 200

    shutil.move("away", own)
    assert daemon.http("/learn?label=ham&user=ada", SPAM_RAW)[0] == 200 and sizes(own) == (1, 1)
    assert health(daemon) == (200, "ok", [])


@pytest.mark.parametrize("was_missing", [False, True])
def test_a_forgotten_user_raises_no_alarm_and_starts_anew(site, tmp_path, was_missing):
    if was_missing:
        (tmp_path / "users/ada.joblib").unlink()
    spamnb("forget", "--user", "ada")
    assert site.http("/classify?user=ada", HAM_RAW)[1]["verdict"] == "ham" and health(site) == (200, "ok", [])
    assert site.http("/learn?label=ham&user=ada", SPAM_RAW)[0] == 200 and sizes("users/ada.joblib") == (1, 0)
    assert "is missing" not in site.log.read_text()


def test_a_model_too_small_for_verdicts_is_not_healthy(serve, model):
    daemon = serve("--http", LOOPBACK)
    spamnb("learn", "--ham", "--model", "small", stdin=HAM_RAW)
    shutil.move("small", model)
    assert health(daemon) == (200, "degraded", [("training", "")]) and failing(daemon) == {"training"}
    spamnb("check")
    spamnb("train", SAMPLE / "ham", SAMPLE / "spam")
    assert health(daemon) == (200, "ok", [])


def test_faults_in_redis_that_verdicts_do_not_show(serve, model):
    with redis_server.running(*redis_server.DURABLE) as redis:
        spamnb("import", "--model", redis.url, stdin=spamnb("export").stdout)
        daemon = serve("--model", redis.url, "--user-models", redis.url, "--allow-tell", "--http", LOOPBACK)
        for user, raw in (("", HAM_RAW), ("ada", LARGE_SPAM)):
            redis.client.config_set("maxmemory", 1)
            assert daemon.http(f"/learn?label=spam&user={user}", raw)[0] == 503
            assert health(daemon) == (200, "degraded", [("correction", "")]) and failing(daemon) == {"correction"}
            redis.client.config_set("maxmemory", 0)
            assert daemon.http(f"/learn?label=spam&user={user}", raw)[0] == 200 and health(daemon) == (200, "ok", [])

        redis.client.delete(*redis.client.keys("spamnb:user:ada:*"))
        assert daemon.http("/learn?label=spam&user=ada", HAM_RAW)[0] == 503
        assert health(daemon) == (200, "degraded", [("model", "ada")])
        spamnb("forget", "--user", "ada", "--model", redis.url, "--user-models", redis.url)
        assert daemon.http("/learn?label=spam&user=ada", HAM_RAW)[0] == 200 and health(daemon) == (200, "ok", [])


@pytest.mark.parametrize(("name", "task"), [("users/ada.joblib", "model"), ("model.joblib.history.sqlite", "history")])
def test_damage_shows_everywhere_until_it_is_mended(site, tmp_path, name, task):
    sound = (tmp_path / name).read_bytes()
    write(tmp_path / "new", b"damaged" * 1000).replace(tmp_path / name)
    assert site.http("/classify?user=ada", SPAM_RAW)[1]["verdict"] == "spam"
    for _ in range(4):
        assert health(site) == (200, "degraded", [(task, "ada" * (task == "model"))])
    assert failing(site) == {task} and '"ada' not in site.http("/metrics")[1]
    assert name.rpartition("/")[2] in spamnb("check", code=1).out
    assert "BROKEN  background work: " in spamnb("doctor", "ada@example.org", code=1).out

    write(tmp_path / "new", sound).replace(tmp_path / name)
    wait_until(lambda: site.http("/classify?user=ada", SPAM_RAW) and site.http("/health")[1]["status"] == "ok")
    assert "No problems" in spamnb("check").out


def test_a_damaged_base_is_not_blamed_on_the_recipient(serve, model, tmp_path):
    (tmp_path / "users").mkdir()
    spamnb("learn", "--ham", "--model", "site", "--base", model, stdin=HAM_RAW)
    daemon, sound = serve("--model", "site", "--user-models", "users", "--http", LOOPBACK), model.read_bytes()
    write(tmp_path / "new", sound[:20_000] + bytes(200_000) + sound[220_000:]).replace(model)
    assert daemon.http("/classify?user=o'brien@example.org", SPAM_RAW)[0] == daemon.http("/health")[0] == 503
    write(tmp_path / "new", sound).replace(model)
    assert daemon.http("/health")[1]["status"] == "ok"


def test_a_failed_compaction_is_logged_and_counted(serve, model, tmp_path):
    spamnb("learn", "--ham", "--many", stdin=("text\n" + "".join(f"note {n}\n" for n in range(100))).encode())
    (tmp_path / "model.joblib.folding.tmp").mkdir()
    daemon = serve("--http", LOOPBACK, "--allow-tell")
    for call in ("/learn?label=ham", "/unlearn"):
        daemon.http(call, mail("zanzibarish"))
    assert daemon.logs("folding.tmp: Is a directory") and failing(daemon) == {"compaction"}
    (tmp_path / "model.joblib.folding.tmp").rmdir()
    spamnb("check", "--compact")
    assert 'last_success_timestamp_seconds{task="compaction"}' in daemon.http("/metrics")[1] and not failing(daemon)
