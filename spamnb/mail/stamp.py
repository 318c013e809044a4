"""Edits top-level headers in a message's original bytes. Every other byte stays as it was."""

import re
from collections.abc import Sequence

from spamnb.mail.headers import ENVELOPE, FIELD_RUN, block_end, field_pattern, without_fields
from spamnb.util.display import printable

HEADER = "X-Spamnb"
_INDENTED_LINES = re.compile(rb"(?>[ \t][^\n]*+\n)*+")


def stamp(raw: bytes, fields: Sequence[tuple[str, str]], *, remove: Sequence[str] = (), last: bool = False) -> bytes:
    """Add `fields`, first in the header block or `last`, in place of any of the same names.

    `remove` holds regular expressions for further names to take out.
    """
    envelope = ENVELOPE.match(raw)
    start = envelope.end() if envelope else 0
    end = block_end(raw, start)
    names = "|".join([*(re.escape(name) for name, _ in fields), *remove])
    block = without_fields(raw[start:end], field_pattern(names.encode()))
    # Above an indented line, our header would swallow it as a fold.
    at = _end_of(_INDENTED_LINES, block, 0)
    if last:
        at = _end_of(FIELD_RUN, block, at)
    newline = _line_ending(raw, start)
    added = b"".join(f"{name}: {printable(value)}".encode() + newline for name, value in fields)
    return b"".join((raw[:start], block[:at], added, block[at:], memoryview(raw)[end:]))


def _end_of(pattern: re.Pattern[bytes], block: bytes, start: int) -> int:
    match = pattern.match(block, start)
    return match.end() if match else start


def _line_ending(raw: bytes, start: int) -> bytes:
    first = raw.find(b"\n", start)
    return b"\r\n" if first > 0 and raw[first - 1 : first] == b"\r" else b"\n"
