"""Tries again when a server is busy, and keeps a watch going through any fault that may pass."""

import imaplib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import NoReturn, TypeVar

from spamnb.errors import SignInError, SpamnbError, UnreachableError, describe

T = TypeVar("T")

# RFC 5530's codes, and the words that Gmail and Exchange use in their place.
_TEMPORARY = re.compile(
    r"(?i)\[(?:UNAVAILABLE|LIMIT|INUSE|THROTTLED)\]|too many (?:\w+ )?connections|try again later|bandwidth limits"
    r"|request is throttled|server unavailable|system error|temporary system problem"
)
# These add up to half a minute, so that a run from cron ends before the next begins.
PAUSES_SECONDS = (1, 2, 4, 8, 16)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 300
# Providers lock an account after a run of wrong passwords.
REFUSED_PAUSE_SECONDS = 900


class ServerBusyError(UnreachableError):
    """The server has told us to try again later."""


class _Outage:
    """Reports each cause of an outage once, and then reports that the outage is over."""

    def __init__(self, warn: Callable[[str], None], record: Callable[[Exception], None]) -> None:
        self._warn, self._record = warn, record
        self._told: list[str] = []

    def report(self, error: Exception, pause: float) -> None:
        self._record(error)
        # A cause may come back with other numbers in it, or quoted in a longer error.
        cause = re.sub(r"\d+", "", describe(error))
        if not any(told in cause for told in self._told):
            self._told.append(cause)
            self._warn(f"{describe(error)}; trying again in {pause:g} s, and then until it works")

    def end(self) -> None:
        if self._told:
            self._told.clear()
            self._warn("sweeping works again")


_outage: ContextVar[_Outage | None] = ContextVar("outage", default=None)


def is_temporary(error: Exception) -> bool:
    """Return whether a server's error says that the command may succeed later."""
    return _TEMPORARY.search(str(error)) is not None


def with_retries(attempt: Callable[[], T], pauses: Sequence[float] = PAUSES_SECONDS, *, is_quiet: bool = False) -> T:
    """Call `attempt`, and again after each of the pauses for as long as it fails with a temporary error.

    In a watch, the error is reported unless `is_quiet` is set.
    """
    for pause in pauses:
        try:
            return attempt()
        # imapclient raises the errors of imaplib. Naming them here lets a Maildir sweep run without imapclient.
        except (ServerBusyError, imaplib.IMAP4.error) as error:
            if isinstance(error, imaplib.IMAP4.abort) or not (
                isinstance(error, ServerBusyError) or is_temporary(error)
            ):
                raise
            if not is_quiet and (outage := _outage.get()):
                outage.report(ServerBusyError(str(error)), pause)
        time.sleep(pause)
    return attempt()


def retry_forever(
    sweeps: Callable[[], Iterator[None]], warn: Callable[[str], None], record: Callable[[Exception], None]
) -> NoReturn:
    """Run `sweeps`, which yields after each sweep, and restart it after any fault that may pass.

    Until a sweep has succeeded, that is only a server that does not answer, since anything else is likely a mistake
    in the options. The pause before a restart doubles each time. `record` is given each fault.
    """
    outage, has_worked, pause = _Outage(warn, record), False, _FIRST_PAUSE_SECONDS
    _outage.set(outage)
    while True:
        try:
            for _ in sweeps():
                has_worked, pause = True, _FIRST_PAUSE_SECONDS
                outage.end()
        except BrokenPipeError:
            raise
        except (SpamnbError, OSError) as error:
            if not (has_worked or isinstance(error, UnreachableError)):
                raise
            if isinstance(error, SignInError):
                pause = REFUSED_PAUSE_SECONDS
            outage.report(error, pause)
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
