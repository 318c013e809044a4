"""A user at a terminal, and that user's mail."""

import os
import pty
import select
import subprocess
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
from dovecot import JUNK
from owners import SEEN, ImapOwner, MaildirOwner, fresh, with_fields
from support import HAM, SPAM, SPAMNB, records, wait_until

FOLDERS = ("INBOX", "Archive", "Receipts", "Newsletters", "Family", "Work")
_USERS = (f"user{number}" for number in count(500))
# Gives the command the terminal as its own, so that Ctrl-C and /dev/tty work.
_LOG_IN = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class Terminal:
    def __init__(self, descriptor, process):
        self._descriptor, self._process, self._seen, self._place = descriptor, process, b"", 0

    @property
    def screen(self):
        return self._seen.decode(errors="replace")

    def expect(self, text):
        while (found := self._seen.find(text.encode(), self._place)) < 0:
            assert self._read(), f"{text!r} never came:\n{self.screen}"
        self._place = found + len(text.encode())

    def answer(self, question, answer=""):
        self.expect(question)
        self.expect(": ")
        # Python misses a Ctrl-C that comes just before it begins to read.
        wait_until(lambda: psutil.Process(self._process.pid).status() == psutil.STATUS_SLEEPING)
        os.write(self._descriptor, answer.encode() + (b"" if answer == "\x03" else b"\n"))

    def end(self):
        while self._read():
            pass
        assert "Traceback" not in self.screen
        return self._process.wait(60)

    def _read(self):
        assert select.select([self._descriptor], [], [], 60)[0], f"it waits for something else:\n{self.screen}"
        with suppress(OSError):
            self._seen += (data := os.read(self._descriptor, 65_536))
            return bool(data)
        return False


@contextmanager
def terminal(*words):
    ours, theirs = pty.openpty()
    command = [SPAMNB.with_name("python"), "-c", _LOG_IN, SPAMNB, *map(str, words)]
    with subprocess.Popen(command, stdin=theirs) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)


def imap_owner(server):
    return ImapOwner(server, next(_USERS))


def small_maildir(root):
    return fill_a_little(MaildirOwner(root))


def fill_a_little(owner):
    for ham, spam in zip(HAM[:15], SPAM[:15], strict=True):
        owner.add("INBOX", ham.read_bytes(), SEEN)
        owner.add(JUNK, spam.read_bytes())
    return owner


def campaign(number):
    """One of three kinds of spam, from a sender of its own. So no verdict on it is borderline."""
    return with_fields(fresh(SPAM[number % 3], number), From=f"offers@shop{number}.example") + b"\nNumber %d\n" % number


def fill(owner):
    """500 ham in six folders, 30 spam, and three misfiled messages."""
    for folder in FOLDERS[1:]:
        owner.create(folder)
    for number in range(500):
        owner.add(FOLDERS[number % 6], fresh(HAM[number % 60], number) + b"\nNumber %d\n" % number, SEEN)
    for number in range(30):
        owner.add(JUNK, campaign(number))
    for number in (30, 31):
        owner.add("INBOX", campaign(number), SEEN)
    owner.add(JUNK, fresh(HAM[0], 900) + b"\nNumber 900\n")
    return owner


def settings_path():
    return Path.home() / ".config/spamnb/config.toml"


def status(code):
    (found,) = records("status", code=code)
    return found


def problems():
    return {(problem["account"], problem["kind"]): problem for problem in status(1)["problems"]}


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and not path.is_symlink()}
