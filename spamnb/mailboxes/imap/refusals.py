"""Tells a server's refusal that will pass from one that will not, and waits the first kind out."""

import re
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamnb.errors import UnreachableError

T = TypeVar("T")

# RFC 5530's codes, and the words that Gmail and Exchange use in their place.
_PASSING = re.compile(
    r"(?i)\[(?:UNAVAILABLE|LIMIT|INUSE|THROTTLED)\]|too many (?:\w+ )?connections|try again later|bandwidth limits"
    r"|request is throttled|server unavailable"
)
# Half a minute in all: a run from cron ends before the next begins.
PAUSES_SECONDS = (1, 2, 4, 8, 16)


class Busy(UnreachableError):
    """The server has said to come back later."""


def will_pass(error: Exception) -> bool:
    return _PASSING.search(str(error)) is not None


def patiently(attempt: Callable[[], T], pauses: Sequence[float] = PAUSES_SECONDS) -> T:
    for pause in pauses:
        try:
            return attempt()
        except Busy:
            pass
        except IMAPClientError as error:
            if isinstance(error, IMAPClientAbortError) or not will_pass(error):
                raise
        time.sleep(pause)
    return attempt()
