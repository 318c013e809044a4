"""A watch that has worked waits for a fault to pass, says so once, and loses nothing meanwhile."""

import json
import resource
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import redis
import redis_server
from dovecot import JUNK, PASSWORD, relay
from owners import MaildirOwner, fresh, learned
from support import PHISH, SPAM, SPAMNB, records, sizes, spamnb, wait_until, write

from spamnb.accounts.places import MaildirPlace
from spamnb.engine import Engine
from spamnb.errors import SpamnbError, UnreachableError
from spamnb.mailboxes import away
from spamnb.mailboxes.roles import Choices
from spamnb.mailboxes.session import Session
from spamnb.mailboxes.sweep import Sweep

FIRST, LATER = fresh(PHISH, 1), fresh(SPAM[1])


def failed_twice(cause):
    """A condition that holds once the record for `status` has shown two tries that failed of this cause."""
    times = set()

    def condition():
        for path in Path.home().rglob("*.status.json"):
            # A record that is written in place may be met half written.
            with suppress(ValueError):
                if (failure := json.loads(path.read_bytes())["failure"]) and cause in failure[2]:
                    times.add(failure[0])
        return len(times) > 1

    return condition


class Watch:
    def __init__(self, process):
        self.process = process
        self.out, self.err = [], []
        # Pipes, since a limit on the size of files would stop a log too.
        for pipe, lines in ((process.stdout, self.out), (process.stderr, self.err)):
            threading.Thread(target=lines.extend, args=(pipe,), daemon=True).start()

    def said(self, text):
        return sum(text in line for line in self.out + self.err)

    def wait_for(self, condition):
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert self.process.poll() is None, self.err

    def fails_twice(self, cause):
        self.wait_for(failed_twice(cause))

    def recovers_from(self, cause):
        self.wait_for(lambda: self.said("sweeping works again") and self.said("moved 1") == 2)
        assert (self.said(cause), self.said("works again")) == (1, 1), self.err


@contextmanager
def watching(owner, *words):
    """A watch that has moved FIRST to Junk."""
    owner.add("INBOX", FIRST)
    command = [SPAMNB, *(words or owner.words("sweep")), "--watch", "--interval", "0.2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            watch = Watch(process)
            watch.wait_for(lambda: watch.said("moved 1") and any(Path.home().rglob("*.status.json")))
            yield watch
        finally:
            process.terminate()
            process.wait()
            print(*watch.out, *watch.err, sep="")


def rescue_and_deliver(owner):
    owner.drag(FIRST, JUNK, "INBOX")
    owner.add("INBOX", LATER)


def assert_nothing_lost(owner, model):
    assert (owner.texts("INBOX"), owner.texts(JUNK), sizes(model)) == ([FIRST], [LATER], (61, 60))


@pytest.fixture
def maildir(tmp_path):
    return MaildirOwner(tmp_path / "Mail")


def test_a_token_command_that_fails_on_a_reconnect(account, server, model, tmp_path):
    token, cuts = write(tmp_path / "token", PASSWORD), []
    with relay(server.port, lambda line: cuts and cuts.pop()) as port:
        words = [*account.words("sweep", port), "--token-command", "cat token"]
        with watching(account, *words) as watch:
            token.write_text("")
            cuts.append(True)
            watch.fails_twice("command printed nothing")
            rescue_and_deliver(account)
            token.write_text(PASSWORD)
            watch.recovers_from("command printed nothing")
        token.write_text("")
        assert "command printed nothing" in spamnb(*words, "--watch", code=1).err
    assert_nothing_lost(account, model)


def test_a_password_that_comes_to_be_refused_is_not_tried_again_soon(account, server, model, tmp_path):
    secret, cuts = write(tmp_path / "secret", PASSWORD), []
    with relay(server.port, lambda line: cuts and cuts.pop()) as port:
        words = [*account.words("sweep", port), "--password-command", "cat secret"]
        with watching(account, *words) as watch:
            secret.write_text("wröng")
            cuts.append(True)
            watch.wait_for(lambda: watch.said("refused the login"))
            assert "trying again in 900 s" in watch.err[-1]
        assert "refused the login" in spamnb(*words, "--watch", code=1).err


@pytest.mark.parametrize("command", [b" MOVE ", b" EXAMINE ", b" LIST "])
def test_gmails_system_error(account, server, model, command):
    failing = []

    def answer(line):
        return bool(failing) and command in line and line.split()[0] + b" NO System Error (Failure)\r\n"

    with relay(server.port, answer) as port, watching(account, *account.words("sweep", port)) as watch:
        failing.append(True)
        rescue_and_deliver(account)
        watch.fails_twice("System Error")
        failing.clear()
        watch.recovers_from("System Error")
    assert_nothing_lost(account, model)


@contextmanager
def refusing(server, reply):
    client = server.client
    if reply == "read only":
        # Its primary is a port of this test's own, where nothing answers.
        client.replicaof("127.0.0.1", redis_server.free_port())
        yield
        client.replicaof("NO", "ONE")
    elif reply == "MISCONF":
        (server.folder / "dump.rdb").mkdir()
        client.config_set("save", "3600 1")
        client.bgsave()
        wait_until(lambda: client.info()["rdb_last_bgsave_status"] == "err")
        yield
        client.config_set("save", "")
    elif reply == "BUSY":
        client.config_set("lua-time-limit", 1)
        connection = client.connection_pool.get_connection()
        connection.send_command("EVAL", "while true do end", 0)
        yield
        with redis.Redis(unix_socket_path=str(server.socket), protocol=2) as other:
            other.script_kill()
    else:
        setting = {"NOREPLICAS": "min-replicas-to-write", "maxmemory": "maxmemory"}[reply]
        client.config_set(setting, 1)
        yield
        client.config_set(setting, 0)


@pytest.mark.server
@pytest.mark.parametrize("reply", ["read only", "NOREPLICAS", "maxmemory", "MISCONF", "BUSY"])
def test_a_redis_that_refuses_for_a_while(maildir, sample_model, monkeypatch, reply):
    with redis_server.running() as server:
        monkeypatch.setenv("SPAMNB_MODEL", server.url)
        spamnb("import", stdin=spamnb("export", "--model", sample_model).stdout)
        with watching(maildir) as watch:
            with refusing(server, reply):
                rescue_and_deliver(maildir)
                watch.fails_twice(reply)
                with pytest.raises(UnreachableError):
                    Engine.open(server.url).learn(LATER, "spam")
            watch.recovers_from(reply)
        assert_nothing_lost(maildir, server.url)


@pytest.mark.parametrize("folder", [JUNK, "INBOX", ""])
def test_a_folder_or_the_whole_maildir_that_is_away_shows_in_status(maildir, model, tmp_path, folder):
    write(tmp_path / ".config/spamnb/config.toml", '[maildir.home]\npath = "~/Mail"\n')
    cause = {JUNK: "has gone", "INBOX": "is not a Maildir", "": "is not a folder"}[folder]
    with watching(maildir, "sweep") as watch:
        maildir.path(folder).rename("elsewhere")
        watch.fails_twice(cause)
        assert cause in spamnb("status", code=1).out and not maildir.path(folder).exists()
        Path("elsewhere").rename(maildir.path(folder))
        rescue_and_deliver(maildir)
        watch.recovers_from(cause)
        assert records("status")[0]["accounts"][0]["last_error"] is None
    assert_nothing_lost(maildir, model)


@pytest.mark.parametrize("name", ["Spam", "Later"])
def test_junk_under_another_name_is_neither_replaced_nor_rescued(owner, model, name):
    with watching(owner) as watch:
        owner.rename(JUNK, name)
        watch.fails_twice("has gone")
        owner.add("INBOX", LATER)
        if hasattr(owner, "client"):
            # Dovecot has made an empty one.
            with suppress(owner.client.Error):
                owner.client.delete_folder(JUNK)
        owner.rename(name, JUNK)
        watch.recovers_from("has gone")
    assert (owner.texts(JUNK), learned(model, FIRST, LATER)) == (sorted([FIRST, LATER]), [None, None])


def test_an_unsure_folder_that_is_away_is_not_made_anew(maildir, model):
    with watching(maildir, *maildir.words("sweep"), "--unsure-folder", "Unsure") as watch:
        maildir.path("Unsure").rename("elsewhere")
        watch.fails_twice("Unsure has gone")
        assert not maildir.path("Unsure").exists()


def test_a_folder_that_stays_away_is_given_up(maildir, model, monkeypatch):
    targets, engine = away.TargetFolders(Choices(), dry_run=False), Engine.open(model)

    def check():
        place = MaildirPlace(str(maildir.maildir))
        with place.linked() as link, link.opened(engine, dry_run=False) as opened, targets.required(*opened):
            pass

    check()
    maildir.rename(JUNK, "Spam")
    with pytest.raises(SpamnbError, match="has gone"):
        check()
    with monkeypatch.context() as patch:
        patch.setattr(away, "PATIENCE_SECONDS", 0)
        check()
    maildir.rename("Spam", "Junk")
    with pytest.raises(SpamnbError, match="Spam has gone"):
        check()


@pytest.mark.parametrize("part", ["", "INBOX", "INBOX/new", JUNK])
def test_a_move_outlasts_a_folder_that_goes_in_mid_sweep(maildir, model, part):
    maildir.add("INBOX", FIRST)
    engine = Engine.open(model)
    with MaildirPlace(str(maildir.maildir)).linked() as link, link.opened(engine, dry_run=False) as (mailbox, state):
        sweep = Sweep(Session(mailbox, Choices(), state, engine), None)
        list(sweep.plan())
        maildir.path(part).rename("elsewhere")
        with pytest.raises(UnreachableError, match="has gone"):
            list(sweep.move())
    Path("elsewhere").rename(maildir.path(part))
    assert "Learned 0 corrections; judged 0; moved 1" in maildir.sweep()


def test_a_locked_database(maildir, model):
    with watching(maildir) as watch:
        (path,) = model.parent.glob("*.maildir-*.sqlite")
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute("BEGIN EXCLUSIVE")
            rescue_and_deliver(maildir)
            watch.wait_for(lambda: watch.said("database is locked"))
        watch.recovers_from("database is locked")
    assert_nothing_lost(maildir, model)


def test_a_full_disk(owner, model):
    with watching(owner) as watch:
        (record,) = model.parent.glob("*.status.json")
        process, unlimited = psutil.Process(watch.process.pid), resource.RLIM_INFINITY
        # The model cannot grow, and then no new record can be made either.
        process.rlimit(resource.RLIMIT_FSIZE, (model.stat().st_size, unlimited))
        rescue_and_deliver(owner)
        watch.wait_for(lambda: watch.said("File too large"))
        (blocker := Path(f"{record}.tmp")).mkdir()
        watch.fails_twice("File too large")
        blocker.rmdir()
        process.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
        watch.recovers_from("File too large")
        assert not watch.said("connection")
    assert_nothing_lost(owner, model)


def test_a_log_that_was_full_takes_later_warnings(maildir, model, tmp_path):
    log = write(tmp_path / "log", b"\n" * 10_000_000)
    command = [SPAMNB, *maildir.words("sweep"), "--watch", "--interval", "0.2"]
    with log.open("ab") as errors, subprocess.Popen(command, stderr=errors) as process:
        try:
            psutil.Process(process.pid).rlimit(resource.RLIMIT_FSIZE, (10_000_000, 10_000_000))
            wait_until(lambda: any(tmp_path.glob("*.status.json")))
            maildir.path(JUNK).rename("elsewhere")
            wait_until(failed_twice("has gone"))
            log.write_bytes(b"")
            Path("elsewhere").rename(maildir.path(JUNK))
            wait_until(lambda: "sweeping works again" in log.read_text())
        finally:
            process.terminate()


def test_a_mistake_at_the_start_fails_at_once(maildir, model):
    assert "has no folder 'Nope'" in maildir.spamnb("sweep", "--watch", "--junk", "Nope", code=1).err
    assert not list(model.parent.glob("*.status.json"))
