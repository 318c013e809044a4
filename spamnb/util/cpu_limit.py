"""A limit on the processor time that a piece of work may take."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class CpuTimeout(BaseException):
    """The work took too long. Like KeyboardInterrupt, this must pass the handlers of the code that it stops."""


@contextmanager
def cpu_time_limit(seconds: float) -> Iterator[None]:
    """Raise CpuTimeout in the main thread after this much time. Use it only for work that can stop at any point."""
    signal.signal(signal.SIGVTALRM, _time_out)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _time_out(number: int, frame: FrameType | None) -> None:
    raise CpuTimeout
