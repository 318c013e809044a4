"""Gives up on a sweep that hangs, whether on a server, a password command or a lock."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from spamnb.errors import UnreachableError


class _Expired(BaseException):
    """Not an Exception, so that no handler for one message's trouble catches it."""


@contextmanager
def time_limit(seconds: float | None) -> Iterator[Callable[[float], None]]:
    """Raise UnreachableError in the main thread if the block takes longer.

    It gives a function that restarts the timer, with a given number of extra seconds.
    """
    if seconds is None:
        yield lambda more: None
        return

    def expire(*_: object) -> NoReturn:
        raise _Expired

    def start(more: float) -> None:
        # It repeats, since cleaning up may hang too.
        signal.setitimer(signal.ITIMER_REAL, seconds + more, seconds)

    signal.signal(signal.SIGALRM, expire)
    try:
        start(0)
        yield start
    except _Expired:
        raise UnreachableError(f"the sweep did not finish within {seconds:g} s") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
