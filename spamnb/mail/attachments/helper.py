"""Has files read in a helper process, where a hostile one can spend only so much time and memory.

No parser of PDF or Office files can be held to a budget from inside, and a crash in one must not cost
a message its verdict. A helper starts at the first such file, and serves until this process ends.
"""

import atexit
import os
import select
import subprocess
import sys
from contextlib import suppress

from spamnb import limits
from spamnb.errors import SpamnbError
from spamnb.mail.attachments.opened import Opened
from spamnb.util import cpu_limit

NAMES = {
    "archive": "archive",
    "calendar": "invitation",
    "ole": "Office 97 file",
    "pdf": "PDF",
    "rtf": "RTF",
    "smime": "S/MIME",
    "tnef": "winmail.dat",
    "zip": "Office or zip file",
}
READY = b"ready\n"
# The helper stops itself by processor time. This is for one that hangs without using any.
_PATIENCE_SECONDS = 60
# Charged for even the smallest file, so that thousands of them are not all read.
_LEAST_SECONDS = 0.01
# About what it takes to start a helper, and to import each reader. A message is charged these even if the helper
# is already running, so that a server reads of it what a single command does.
_START_SECONDS = 0.05
_IMPORT_SECONDS = {"calendar": 0.09, "pdf": 0.05, "smime": 0.05, "tnef": 0.03, "zip": 0.03}
_START = "import sys; sys.path[:] = sys.argv[1:]; from spamnb.mail.attachments.worker import serve; serve()"


def costly(kind: str) -> str:
    """The fact that a file of this format was not read whole."""
    return f"{NAMES[kind]} too costly to read"


class _Helper:
    """One helper process, and the pipes to it."""

    def __init__(self) -> None:
        # The working folder may hold anybody's files, and so is never searched for modules.
        home = os.path.dirname(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
        paths = [path for path in sys.path if path]
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _START, *paths, *([] if home in paths else [home])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def is_running(self) -> bool:
        """Whether the process is still alive."""
        return self._process.poll() is None

    def ask(self, request: bytes) -> bytes:
        """Send a request, and return the line that answers it. The line is not whole if the helper has ended."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            requests.write(request)
            requests.flush()
        except BrokenPipeError:
            return b""
        waiting = select.poll()
        waiting.register(answers, select.POLLIN)
        return answers.readline(2 * limits.MESSAGE_BYTES) if waiting.poll(1_000 * _PATIENCE_SECONDS) else b""

    def stop(self) -> None:
        """Kill the process, and wait for it."""
        self._process.kill()
        with suppress(BrokenPipeError), self._process:
            pass


# By process, since a fork must not talk to its parent's helpers. No two threads share one.
_idle: dict[int, list[_Helper]] = {}


@atexit.register
def _stop_all() -> None:
    for helper in _idle.pop(os.getpid(), []):
        helper.stop()


class Opener:
    """Opens the files of one message, within its budget."""

    def __init__(self) -> None:
        self._seconds = limits.ALL_ATTACHMENTS_SECONDS
        self._bytes = limits.ATTACHMENT_BYTES
        self._growth = limits.UNPACKED_BYTES
        self._imported: set[str] = set()

    def open(self, kind: str, content: bytes) -> Opened:
        """What a file of this format holds. One that is past the budget gives only a fact that says so."""
        too_costly = Opened(facts=[costly(kind)])
        setup = 0.0 if self._imported else _START_SECONDS
        setup += 0.0 if kind in self._imported else _IMPORT_SECONDS.get(kind, _LEAST_SECONDS)
        if self._seconds - setup < _LEAST_SECONDS or len(content) > self._bytes:
            return too_costly
        self._imported.add(kind)
        self._seconds -= setup
        cpu_limit.charge(setup)
        self._bytes -= len(content)
        seconds = max(min(self._seconds, limits.ATTACHMENT_SECONDS, cpu_limit.seconds_left()), _LEAST_SECONDS)
        helper = _take_helper()
        line = b""
        try:
            if (
                answer := helper.ask(f"{kind} {len(content)} {seconds} {len(content) + self._growth}\n".encode())
            ) != READY:
                # To go on would make what a model reads depend, in silence, on the installation.
                cause = answer.decode(errors="replace").strip() or f"{sys.executable} did not start"
                raise SpamnbError(f"its {NAMES[kind]} cannot be read ({cause}): install spamnb again")
            line = helper.ask(content)
        finally:
            if line.endswith(b"\n"):
                _idle.setdefault(os.getpid(), []).append(helper)
            else:
                helper.stop()
                self._imported.clear()
        opened, spent = Opened.from_line(line) if line.endswith(b"\n") else (too_costly, seconds)
        self._seconds -= max(spent, _LEAST_SECONDS)
        cpu_limit.charge(spent)
        self._growth = max(0, self._growth - max(0, opened.unpacked_size() - len(content)))
        return opened


def _take_helper() -> _Helper:
    while True:
        try:
            helper = _idle.get(os.getpid(), []).pop()
        except IndexError:
            return _Helper()
        if helper.is_running():
            return helper
        helper.stop()
