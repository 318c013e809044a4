"""Sweeps each account in a process of its own, so that one that fails or hangs holds up no other."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from spamnb.mailboxes.retry import REFUSED_PAUSE_SECONDS

REFUSED_EXIT = os.EX_NOPERM
"""A worker's exit code when its sign-in was refused."""
POLL_SECONDS = 0.5
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 900
_SECONDS_TO_END = 10

Output = Callable[[str], None]


class Worker:
    """One account's process. `say` and `warn` get the lines of its output and of its errors."""

    def __init__(self, command: Sequence[str], say: Output, warn: Output) -> None:
        self._command, self._say, self._warn = command, say, warn
        self._pause: float = _FIRST_PAUSE_SECONDS
        self._restart_at: float | None = None
        self._is_stopping = False
        self._start()

    def wait(self) -> bool:
        """Wait for the process to end, and return whether it succeeded."""
        code = self._process.wait()
        for relay in self._relays:
            # A password command may have left a daemon that holds the pipe open.
            relay.join(1)
        if code < 0 and not self._is_stopping:
            self._warn(f"the sweep was ended by a signal ({signal.strsignal(-code)})")
        return code == 0

    def is_running(self) -> bool:
        """Return whether the process has not ended."""
        return self._process.poll() is None

    def keep_running(self) -> None:
        """If the process has ended, start it again after a pause that doubles each time."""
        now = time.monotonic()
        if self._restart_at is not None:
            if now >= self._restart_at:
                self._restart_at = None
                self._start()
        elif not self.is_running():
            self.wait()
            if now - self._started > _LONGEST_PAUSE_SECONDS:
                self._pause = _FIRST_PAUSE_SECONDS
            pause = REFUSED_PAUSE_SECONDS if self._process.returncode == REFUSED_EXIT else self._pause
            self._warn(f"trying again in {pause:.0f} s")
            self._restart_at, self._pause = now + pause, min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def ask_to_end(self) -> None:
        """Send SIGTERM."""
        self._is_stopping = True
        self._process.terminate()

    def end_by(self, deadline: float) -> None:
        """Wait for the process until then, and kill it if need be. The next sweep finishes what it had begun."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(deadline - time.monotonic(), 0))
            self.wait()
        self._process.kill()

    def _start(self) -> None:
        self._started = time.monotonic()
        self._process = subprocess.Popen(self._command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        pipes = (self._process.stdout, self._say), (self._process.stderr, self._warn_unless_stopping)
        self._relays = [threading.Thread(target=_relay, args=pipe, daemon=True) for pipe in pipes]
        for relay in self._relays:
            relay.start()

    def _warn_unless_stopping(self, line: str) -> None:
        if not self._is_stopping:
            self._warn(line)


@contextmanager
def crew() -> Iterator[list[Worker]]:
    """Give a list to put workers in, and end them all afterwards."""
    workers: list[Worker] = []
    try:
        yield workers
    finally:
        end_all(workers)


def end_all(workers: Sequence[Worker]) -> None:
    """Ask the workers to end, and kill any that takes too long."""
    for worker in workers:
        worker.ask_to_end()
    deadline = time.monotonic() + _SECONDS_TO_END
    for worker in workers:
        worker.end_by(deadline)


def end_with(parent: int) -> None:
    """Make this worker end if its parent does, even of SIGKILL."""
    main = threading.get_ident()

    def wait_for_parent() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        signal.pthread_kill(main, signal.SIGTERM)

    threading.Thread(target=wait_for_parent, daemon=True).start()


def _relay(pipe: IO[bytes], write: Output) -> None:
    with pipe:
        for line in pipe:
            write(line.decode(errors="replace").rstrip("\r\n"))
