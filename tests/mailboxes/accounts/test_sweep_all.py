"""spamnb sweep"""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager

import psutil
import pytest
import redis_server
from dovecot import JUNK, PASSWORD, relay
from owners import MaildirOwner, fresh, with_fields
from support import HAM, PHISH, SPAM, SPAMNB, spamnb, wait_until, write
from users import files_in, imap_owner, problems, settings_path, status


def maildir_table(name):
    return f'[maildir.{name}]\npath = "~/{name}"\n'


def imap_table(name, user, port, command="cat secret"):
    way = f'password_command = "{command}"\n' if command else ""
    return f'[imap.{name}]\nhost = "127.0.0.1"\nport = {port}\nno_tls = true\nuser = "{user}"\n{way}'


@pytest.fixture(autouse=True)
def _secret(tmp_path):
    write(tmp_path / "secret", PASSWORD)


@pytest.fixture
def silent_port():
    """Takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@contextmanager
def running(*words):
    with open("errors", "ab") as errors, subprocess.Popen([SPAMNB, *words], stderr=errors) as process:
        try:
            yield process
        finally:
            process.terminate()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_account_that_fails_or_hangs_stops_no_other(server, tmp_path, model, silent_port):
    remote, local = imap_owner(server), MaildirOwner(tmp_path / "local")
    tables = [
        imap_table("silent", "ada", silent_port),
        imap_table("refused", "nobody", server.port),
        imap_table("remote", remote.user, server.port),
        maildir_table("gone"),
        maildir_table("local"),
    ]
    write(settings_path(), "".join(tables[1:]))
    for owner in (remote, local):
        owner.add("INBOX", PHISH.read_bytes())
    before = files_in(tmp_path)
    assert spamnb("sweep", "--dry-run", code=1).out.count("would move 1") == 2
    assert files_in(tmp_path) == before and not remote.texts(JUNK)

    write(settings_path(), "".join(tables))
    with running("sweep") as process:
        wait_until(lambda: remote.texts(JUNK) and local.texts(JUNK))
        workers = psutil.Process(process.pid).children()
    assert process.returncode == 1 and all(map(has_ended, workers))
    done = spamnb("sweep", "--timeout", "1", "--account", "silent", code=1)
    assert done.err == "spamnb: the sweep did not finish within 1 s\n"
    done = spamnb("sweep", "--account", "refused", "--account", "gone", "--account", "local", code=1)
    assert "refused: 127.0.0.1 refused the login" in done.err and "2 of 3 accounts failed: refused, gone" in done.err
    assert problems().keys() == {("silent", "unreachable"), ("refused", "sign_in"), ("gone", "mailbox")}
    assert "give --account one of" in spamnb("sweep", "--account", "nope", code=1).err


def test_a_watch_outlasts_failures_and_follows_the_settings(server, tmp_path, model, silent_port):
    local, late, added = MaildirOwner(tmp_path / "local"), tmp_path / "late", MaildirOwner(tmp_path / "added")
    commands, errors = [], tmp_path / "errors"

    def is_junked(owner, number):
        owner.add("INBOX", spam := fresh(PHISH, number))
        wait_until(lambda: spam in owner.texts(JUNK))

    with relay(server.port, commands.append) as port:
        tables = imap_table("refused", "nobody", port) + imap_table("silent", "ada", silent_port)
        write(settings_path(), tables + maildir_table("local") + maildir_table("late"))
        with running("sweep", "--watch") as process:
            is_junked(local, 1)
            wait_until(lambda: "late: trying again" in errors.read_text())
            is_junked(MaildirOwner(late), 2)
            # Providers lock an account after a run of wrong passwords.
            assert "refused: trying again in 900 s" in errors.read_text()
            assert sum(b"AUTHENTICATE" in line for line in commands) == 1
            write(settings_path(), "[maildir")
            wait_until(lambda: "continuing with the previous settings" in errors.read_text())
            is_junked(local, 3)
            write(settings_path(), maildir_table("added"))
            is_junked(added, 4)
            assert status(0)["running"]
            workers = psutil.Process(process.pid).children()
    assert process.returncode == 0 and len(workers) == 1 and all(map(has_ended, workers))
    assert "Traceback" not in errors.read_text() and not status(0)["running"]


def test_two_watches_do_no_harm_and_a_killed_one_leaves_nothing_running(tmp_path, model):
    owner = MaildirOwner(tmp_path / "Mail")
    write(settings_path(), maildir_table("Mail"))
    spam = sorted(fresh(PHISH, number) for number in range(20))
    with running("sweep", "--watch") as one, running("maildir", "sweep", "Mail", "--watch") as other:
        for raw in spam:
            owner.add("INBOX", raw)
        spamnb("sweep")
        wait_until(lambda: psutil.Process(one.pid).children())
        (worker,) = psutil.Process(one.pid).children()
        one.send_signal(signal.SIGKILL)
        wait_until(lambda: has_ended(worker))
        wait_until(lambda: status(0)["running"])
        other.send_signal(signal.SIGKILL)
    found = status(0)
    assert (owner.texts(JUNK), found["accounts"][0]["moved_to_junk"], found["running"]) == (spam, 20, False)


def test_the_variables_password_goes_to_no_account_that_it_may_not_be_for(server, model):
    environment = os.environ | {"SPAMNB_IMAP_PASSWORD": PASSWORD}
    one, other = (imap_table(name, imap_owner(server).user, server.port, "") for name in ("one", "other"))
    write(settings_path(), one)
    assert "judged 0" in spamnb("sweep", env=environment).out
    write(settings_path(), one + other)
    assert spamnb("sweep", env=environment, code=1).err.count("no password is saved") == 2


@pytest.mark.parametrize("where", ["alone", "on a base"])
def test_new_settings_wait_for_a_model_that_only_the_watch_still_has(tmp_path, model, where):
    owner, dropped, errors = MaildirOwner(tmp_path / "Mail"), MaildirOwner(tmp_path / "Old"), tmp_path / "errors"
    base = ""
    if where == "on a base":
        model.rename(tmp_path / "base")
        spamnb("learn", "--base", tmp_path / "base", "--ham", SPAM[-1])
        base = 'base = "~/base"\n'
    write(settings_path(), base + maildir_table("Mail") + maildir_table("Old"))
    with running("sweep", "--watch", "--interval", "0.2") as process:
        for one in (owner, dropped):
            one.add("INBOX", fresh(PHISH, 1))
        wait_until(lambda: owner.texts(JUNK) and dropped.texts(JUNK))
        model.rename(tmp_path / "away")
        write(settings_path(), f'{base}block = ["shop.example"]\n{maildir_table("Mail")}')
        wait_until(lambda: "'Mail' keeps its previous settings" in errors.read_text())
        wait_until(lambda: len(psutil.Process(process.pid).children()) == 1)
        owner.add("INBOX", spam := fresh(PHISH, 2))
        wait_until(lambda: spam in owner.texts(JUNK))
        spamnb("learn", "--ham", HAM[0], code=1)
        assert not model.exists()

        (kept,) = psutil.Process(process.pid).children()
        (tmp_path / "away").rename(model)
        wait_until(lambda: has_ended(kept))
        owner.add("INBOX", blocked := with_fields(fresh(HAM[0]), From="news@shop.example"))
        wait_until(lambda: blocked in owner.texts(JUNK))
    assert errors.read_text().count("keeps its previous settings") == 1 and "now uses the new" in errors.read_text()


def test_status_reports_at_once_that_redis_was_emptied_under_a_watch(tmp_path, monkeypatch):
    owner = MaildirOwner(tmp_path / "Mail")
    write(settings_path(), maildir_table("Mail"))
    with redis_server.running() as redis:
        monkeypatch.setenv("SPAMNB_MODEL", redis.url)
        spamnb("train", HAM[0].parent, SPAM[0].parent)
        spamnb("backup", "backup.zip")
        with running("sweep", "--watch", "--interval", "0.2"):
            owner.add("INBOX", fresh(PHISH))
            wait_until(lambda: owner.texts(JUNK))
            redis.client.flushall()
            wait_until(lambda: "trying again" in (tmp_path / "errors").read_text())
            assert "spamnb restore" in problems()["Mail", "model"]["remedy"]
        spamnb("sweep", code=1)
        assert "spamnb restore" in problems()["Mail", "model"]["remedy"]
