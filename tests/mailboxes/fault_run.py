"""Runs two watches and two servers while faults come and go at random, and then checks that nothing was lost.

    PYTHONPATH=tests:tests/servers python tests/mailboxes/fault_run.py [MINUTES] [SEED]

One watch and one server share a model file, and the others share a model in Redis. It needs Dovecot and Redis.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import redis_server
from daemon import LOOPBACK, Daemon
from dovecot import JUNK, PASSWORD, Dovecot, relay
from owners import ImapOwner, MaildirOwner, learned, with_fields
from support import HAM, SAMPLE, SPAM, SPAMNB, program, spamnb, write

PATIENCE_SECONDS = 180


class Lane:
    """A mailbox with its watch, a server on the same model, and all that was done to them."""

    def __init__(self, folder, owner, words, model, users, chance, stack):
        self.owner, self.model, self.chance, self.users = owner, model, chance, users
        self.log, self.is_mailbox_away, self._numbers = folder / "watch.log", False, count()
        self.delivered, self.uncorrected, self.corrections, self.unsent, self.lessons = [], [], {}, [], []
        self.faults, self.unreported, self.refusals = Counter(), [], 0
        output = stack.enter_context(self.log.open("wb"))
        command = [SPAMNB, *words, "--model", model, "--watch", "--interval", "1"]
        self.watch = stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
        stack.callback(self.watch.terminate)
        flags = ("--model", model, "--user-models", users, "--allow-tell", "--history", "--workers", "2")
        self.server = Daemon(folder, (*flags, "--http", LOOPBACK))
        stack.callback(self.server.process.terminate)

    def run(self, faults, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for name in self.chance.sample(sorted(faults), len(faults)):
                self.settle()
                self._meet(name, *faults[name])
                if time.monotonic() > end:
                    break
        self.settle()

    def settle(self):
        """Go on until the watch has judged a new message, and the server has taken every lesson."""
        subject, deadline = self._deliver(), time.monotonic() + PATIENCE_SECONDS
        while f"{subject}." not in self.log.read_text() or self.unsent:
            assert time.monotonic() < deadline, f"no recovery:\n{self.log.read_text()[-2000:]}"
            self._send_lessons()
            time.sleep(0.5)
        time.sleep(2)

    def losses(self):
        held = Counter(raw for folder in ("INBOX", JUNK) for raw in self.owner.texts(folder))
        labels = dict(zip(self.delivered, learned(self.model, *self.delivered), strict=True))
        return {
            "messages lost, doubled or altered": sum(
                ((held - Counter(self.delivered)) + (Counter(self.delivered) - held)).values()
            ),
            "corrections lost": sum(labels[raw] != f"{label} person" for raw, label in self.corrections.items()),
            "corrections made up": sum(bool(labels[raw]) for raw in self.delivered if raw not in self.corrections),
            "server's lessons lost": learned(self.model, *self.lessons).count(None),
            "faults not reported": len(self.unreported),
            "processes that ended": (self.watch.poll() is not None) + (self.server.process.poll() is not None),
        }

    def _meet(self, name, fault, signs):
        """`signs` has the words to expect in the watch's log, the server's log or its /health."""
        starts = {"watch": len(self.log.read_text()), "server": len(self.server.log.read_text()), "health": 0}
        missing, started, least = dict(signs), time.monotonic(), self.chance.uniform(3, 15)
        with fault():
            while time.monotonic() - started < (PATIENCE_SECONDS if missing else least):
                self._work()
                texts = {"watch": self.log.read_text(), "server": self.server.log.read_text()}
                texts["health"] = str(self.server.http("/health"))
                missing = {
                    where: words for where, words in missing.items() if words not in texts[where][starts[where] :]
                }
        self.faults[name] += 1
        self.unreported += [(name, missing)] * bool(missing)

    def _work(self):
        assert self.server.ask("PROCESS", raw := self._mail("passed"), "User: ada").endswith(raw)
        self.unsent.append(self._mail("taught"))
        self._send_lessons()
        if not self.is_mailbox_away:
            self._deliver()
            self._correct()
        time.sleep(1)

    def _send_lessons(self):
        while self.unsent and self.server.http("/learn?label=ham", self.unsent[0])[0] == 200:
            self.lessons.append(self.unsent.pop(0))
        self.refusals += bool(self.unsent)

    def _mail(self, kind, sources=HAM):
        number = next(self._numbers)
        fields = {
            "Subject": f"{kind} {number}.",
            "From": f"sender{number}@{kind}.example",
            "Message_ID": f"<{number}@{kind}>",
        }
        return with_fields(self.chance.choice(sources).read_bytes(), **fields).replace(b"\r", b"")

    def _deliver(self):
        raw = self._mail("delivered", self.chance.choice((HAM[:30], SPAM[:30])))
        subject = raw.partition(b"\nsubject: ")[2].partition(b".")[0].decode()
        self.owner.add("INBOX", raw)
        self.delivered.append(raw)
        self.uncorrected.append((subject, raw))
        return subject

    def _correct(self):
        """Now and then the owner overrules a verdict, once the watch has carried it out."""
        judged = [line for line in self.log.read_text().splitlines() if " stays " in line or " move to " in line]
        subject, raw = self.chance.choice(self.uncorrected[-10:])
        line = next((line for line in judged if f"{subject}." in line), None)
        source, target, label = (JUNK, "INBOX", "ham") if line and " move to " in line else ("INBOX", JUNK, "spam")
        if line and self.chance.random() < 0.5 and raw in self.owner.texts(source):
            self.owner.drag(raw, source, target)
            self.uncorrected.remove((subject, raw))
            self.corrections[raw] = label


@contextmanager
def between(begin, end):
    begin()
    try:
        yield
    finally:
        end()


@contextmanager
def away(path, stand_in=None):
    aside = path.parent.parent / "aside"
    os.link(path, aside) if stand_in else path.rename(aside)
    if stand_in:
        write(aside.with_name("stand-in"), stand_in).replace(path)
    yield
    aside.replace(path)


def faults_of_files(lane):
    model, obstacle = Path(lane.model), Path(f"{lane.model}.folding.tmp")

    @contextmanager
    def mailbox_away(path):
        lane.is_mailbox_away = True
        with away(path):
            yield
        lane.is_mailbox_away = False

    @contextmanager
    def no_compaction():
        spamnb(*check)
        obstacle.mkdir()
        for call in ("/learn?label=ham", "/unlearn"):
            lane.server.http(call, b"A private note")
        yield
        obstacle.rmdir()
        spamnb(*check)

    check = "check", "--compact", "--model", model, "--user-models", lane.users
    history, layer = Path(f"{model}.history.sqlite"), Path(lane.users, "ada.joblib")
    lane.server.http("/learn?label=ham&user=ada", HAM[0].read_bytes())
    return {
        "model removed": (lambda: away(model), {"watch": "the model has gone", "server": "has gone", "health": "503"}),
        "compaction fails": (no_compaction, {"health": "compacting the model failed"}),
        "history damaged": (lambda: away(history, b"x" * 9000), {"watch": "history could not", "health": "history"}),
        "layer damaged": (lambda: away(layer, b"x" * 9000), {"health": "the model of ada"}),
        "Junk away": (lambda: mailbox_away(lane.owner.path(JUNK)), {"watch": "trying again"}),
        "Maildir away": (lambda: mailbox_away(lane.owner.maildir), {"watch": "trying again"}),
    }


def faults_of_servers(redis, password_file, relaying):
    def setting(name, wrong, right):
        return lambda: between(
            lambda: redis.client.config_set(name, wrong), lambda: redis.client.config_set(name, right)
        )

    def swap():
        redis.client.swapdb(0, 1)

    def demote():
        redis.client.replicaof("127.0.0.1", unanswered)

    @contextmanager
    def no_token():
        with away(password_file):
            relaying["cut"] = True
            yield

    unanswered = redis_server.free_port()
    busy = lambda: between(lambda: relaying.update(busy=True), lambda: relaying.update(busy=False))  # noqa: E731
    return {
        "Redis READONLY": (
            lambda: between(demote, lambda: redis.client.replicaof("NO", "ONE")),
            {"server": "read only"},
        ),
        "Redis NOREPLICAS": (setting("min-replicas-to-write", 1, 0), {"server": "replicas", "watch": "replicas"}),
        "Redis OOM": (setting("maxmemory", 1, 0), {"server": "maxmemory", "watch": "maxmemory"}),
        "Redis emptied": (
            lambda: between(swap, swap),
            {"server": "has gone", "watch": "trying again", "health": "503"},
        ),
        "Redis killed": (lambda: between(redis.kill, redis.start), {"watch": "cannot reach Redis", "health": "503"}),
        "password command fails": (no_token, {"watch": "command"}),
        "NO System Error": (busy, {"watch": "System Error"}),
    }


def main(minutes=20.0, seed=0):
    relaying = {"busy": False, "cut": False}

    def meddle(line):
        if relaying.pop("cut", False):
            return True
        is_refused = relaying["busy"] and any(word in line.upper() for word in (b" STATUS", b" LIST", b" EXAMINE"))
        return line.split()[0] + b" NO System Error (Failure)\r\n" if is_refused else None

    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        root.chmod(0o755)
        os.environ["HOME"] = str(root)
        for name in ("dovecot", "a/data/users", "b/secret"):
            (root / name).mkdir(parents=True)
        dovecot = stack.enter_context(Dovecot(program("dovecot"), root / "dovecot"))
        redis = stack.enter_context(redis_server.running(*redis_server.DURABLE))
        port, password_file = stack.enter_context(relay(dovecot.port, meddle)), write(root / "b/secret/word", PASSWORD)
        model, at_home, at_work = (
            str(root / "a/data/model.joblib"),
            MaildirOwner(root / "a/home/Mail"),
            ImapOwner(dovecot),
        )
        for location in (model, redis.url):
            spamnb("train", SAMPLE / "ham", SAMPLE / "spam", "--model", location)
        by_imap = [*at_work.words("sweep", port), "--password-command", f"cat {password_file}"]
        files = Lane(
            root / "a", at_home, at_home.words("sweep"), model, root / "a/data/users", random.Random(seed), stack
        )
        servers = Lane(root / "b", at_work, by_imap, redis.url, redis.url, random.Random(seed + 1), stack)
        plans = {files: faults_of_files(files), servers: faults_of_servers(redis, password_file, relaying)}
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda lane: lane.run(plans[lane], 60 * minutes), plans))
        losses = [lane.losses() for lane in plans]
        for lane, lost in zip(plans, losses, strict=True):
            print(f"{len(lane.delivered)} messages, {len(lane.corrections)} corrections, {len(lane.lessons)} lessons")
            print(f"  lessons were refused and sent again {lane.refusals} times")
            print(f"  faults: {dict(lane.faults)}\n  {lost}", *lane.unreported, sep="\n  ")
        return any(any(lost.values()) for lost in losses)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
