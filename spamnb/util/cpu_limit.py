"""Stops work that takes too much processor time or memory, at whatever point in its code it then is.

The work needs to know nothing of this, because a timer interrupts it. Python delivers signals only to the main
thread, so in any other thread the work stops at its next call of `check`.
"""

import math
import resource
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType

_TICK_SECONDS = 0.02
# Limits are stated for a machine that runs the loop in `_slowness` in this time or less, as a 2 GHz server does.
_REFERENCE_STEPS, _REFERENCE_SECONDS = 10_000, 0.0015
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class CpuTimeout(BaseException):
    """The work passed its limit. Like KeyboardInterrupt, this must pass the handlers of the code that it stops."""


class CpuLimit:
    """An allowance of processor time and of new memory. A `with` block draws on it, and raises CpuTimeout past it.

    Use it inside `metered`, and only for work that can stop at any point. A slow machine gets more time.
    """

    def __init__(self, seconds: float, memory_bytes: int) -> None:
        self.seconds, self.memory_bytes = seconds, memory_bytes
        self.spent = 0.0
        self._last_reading, self._first_peak = 0.0, 0

    def __enter__(self) -> None:
        self._last_reading, _thread.limit = time.thread_time(), self

    def __exit__(self, *_: object) -> None:
        _thread.limit = None
        self.spent += time.thread_time() - self._last_reading

    def seconds_left(self) -> float:
        """The time that remains, while a `with` block runs."""
        spent = self.spent + time.thread_time() - self._last_reading
        # Ordinary work ends long before the machine's speed matters, and so never measures it.
        return self.seconds * (_slowness() if spent > self.seconds / 2 else 1) - spent

    def is_exceeded(self) -> bool:
        """Whether the time is spent, or the process's peak memory has grown too far since the first call."""
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_BYTES
        self._first_peak = self._first_peak or peak
        return self.seconds_left() <= 0 or peak - self._first_peak > self.memory_bytes


class _Thread(threading.local):
    """The limit that a thread is working under."""

    limit: CpuLimit | None = None
    is_checking = False
    next_check = 0.0


_thread = _Thread()


@contextmanager
def metered() -> Iterator[None]:
    """Run the timer that enforces limits. Any handler and timer of the calling program are put back afterwards."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGVTALRM, _tick)
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler or signal.SIG_DFL)


def check() -> None:
    """Raise CpuTimeout if this thread is under a limit, and past it."""
    # On a slow machine, the timer can go off again while that machine's speed is being measured.
    if _thread.limit and not _thread.is_checking:
        try:
            _thread.is_checking = True
            if _thread.limit.is_exceeded():
                raise CpuTimeout
        finally:
            _thread.is_checking = False


def check_now_and_then() -> None:
    """Like `check`, but cheap enough for an inner loop."""
    if (now := time.monotonic()) > _thread.next_check:
        _thread.next_check = now + _TICK_SECONDS
        check()


def seconds_left() -> float:
    """How much time this thread's limit has left for the work of another process."""
    return _thread.limit.seconds_left() if _thread.limit else math.inf


def charge(seconds: float) -> None:
    """Count another process's work against this thread's limit. Raises CpuTimeout if that passes it."""
    if _thread.limit:
        _thread.limit.spent += seconds
        check()


def _tick(number: int, frame: FrameType | None) -> None:
    """Each tick past the limit raises again, since a finaliser may swallow one. A limit must still be able to end."""
    if not (frame and frame.f_code is CpuLimit.__exit__.__code__):
        check()


@cache
def _slowness() -> float:
    """How many times slower than the reference this machine is, and at least 1."""
    times = []
    for _ in range(3):
        start = time.thread_time()
        sum(number * number for number in range(_REFERENCE_STEPS))
        times.append(time.thread_time() - start)
    return max(min(times) / _REFERENCE_SECONDS, 1)
