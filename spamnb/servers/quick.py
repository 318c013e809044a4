"""Which messages a worker judges itself. It serves nobody else meanwhile, so they must take little time."""

import re
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from spamnb.text import extractor

# Ordinary mail of this size takes a few milliseconds, to which a helper would add much.
_QUICK_BYTES = 64_000
# Attachments are read by a further process, whose time the timer below does not count.
_OTHER_THAN_TEXT = re.compile(
    rb"content-(?:type\s*+:(?!\s*+(?:text/plain|text/html|multipart/))|disposition\s*+:(?!\s*+inline))"
)
# Of processor time. A hostile style sheet of a few kilobytes can take over a second.
_QUICK_SECONDS = 0.1


class NotQuick(BaseException):
    """Like KeyboardInterrupt, it must pass the parsers' own handlers."""


def looks_quick(raw: bytes) -> bool:
    return len(raw) <= _QUICK_BYTES and not _OTHER_THAN_TEXT.search(raw.lower())


@contextmanager
def briefly(seconds: float = _QUICK_SECONDS) -> Iterator[None]:
    """Raises NotQuick once reading a message has taken too long. For the main thread."""
    if signal.getsignal(signal.SIGVTALRM) is not _give_up:
        signal.signal(signal.SIGVTALRM, _give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _give_up(number: int, frame: FrameType | None) -> None:
    """Only while features are extracted, which changes nothing. A store or an import could be left half done."""
    modules = [caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame)]
    if extractor.__name__ in modules and not any("importlib" in name for name in modules):
        raise NotQuick
