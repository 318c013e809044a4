"""Tries again when a mailbox's or a model's server is busy or unreachable."""

import imaplib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn, TypeVar

from spamnb.errors import UnreachableError

T = TypeVar("T")

# RFC 5530's codes, and the words that Gmail and Exchange use in their place.
_TEMPORARY = re.compile(
    r"(?i)\[(?:UNAVAILABLE|LIMIT|INUSE|THROTTLED)\]|too many (?:\w+ )?connections|try again later|bandwidth limits"
    r"|request is throttled|server unavailable"
)
# These add up to half a minute, so that a run from cron ends before the next begins.
PAUSES_SECONDS = (1, 2, 4, 8, 16)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 300


class ServerBusyError(UnreachableError):
    """The server has told us to try again later."""


def is_temporary(error: Exception) -> bool:
    """Return whether a server's error says that the command may succeed later."""
    return _TEMPORARY.search(str(error)) is not None


def with_retries(attempt: Callable[[], T], pauses: Sequence[float] = PAUSES_SECONDS) -> T:
    """Call `attempt`, and again after each of the pauses for as long as it fails with a temporary error."""
    for pause in pauses:
        try:
            return attempt()
        except ServerBusyError:
            pass
        # imapclient raises the errors of imaplib. Naming them here lets a Maildir sweep run without imapclient.
        except imaplib.IMAP4.error as error:
            if isinstance(error, imaplib.IMAP4.abort) or not is_temporary(error):
                raise
        time.sleep(pause)
    return attempt()


def retry_forever(sweeps: Callable[[], Iterator[None]], warn: Callable[[str], None]) -> NoReturn:
    """Run `sweeps`, which yields after each sweep, and restart it whenever a server is unreachable.

    The pause before a restart doubles each time, until a sweep succeeds.
    """
    pause = _FIRST_PAUSE_SECONDS
    while True:
        try:
            for _ in sweeps():
                pause = _FIRST_PAUSE_SECONDS
        except UnreachableError as error:
            warn(f"{error}; trying again in {pause} s")
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
