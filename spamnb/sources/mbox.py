"""Splits an mbox, whichever program wrote it."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

from spamnb import limits
from spamnb.mail.headers import DATED_ENVELOPE, FIELD_NAME, MAIL_FIELDS, block_end
from spamnb.sources.streams import CHUNK_BYTES

_LEAD = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*+")
_ANY_ENVELOPE = rb"From (?![ \t]*:)[^\n]{0,500}+\n"
_HEADER_LINE = rb"(?:" + FIELD_NAME + rb"|[ \t])[^\n]*+\n"
_MAIL_FIELD = rb"(?i:subject|" + b"|".join(sorted(MAIL_FIELDS)) + rb"):"
# A line of prose may begin "From " too. An envelope has a date and a header below it, or else
# headers that only mail has.
_START = DATED_ENVELOPE + FIELD_NAME + rb"|" + _ANY_ENVELOPE + rb"(?:" + _HEADER_LINE + rb"){0,30}?" + _MAIL_FIELD
_BOUNDARY = re.compile(rb"\n(?=" + _START + rb")")
_BARE_TEXT_BOUNDARY = re.compile(rb"\n(?=" + DATED_ENVELOPE + rb")")
_FIRST = re.compile(_START)
_FIRST_BARE_TEXT = re.compile(DATED_ENVELOPE)
_LOOKAHEAD_BYTES = 1 << 15
_QUOTED_ENVELOPES = 50

_LENGTH = re.compile(rb"\nContent-Length: *(\d{1,9})\r?\n", re.IGNORECASE)
_MOZILLA_STATUS = re.compile(rb"\nX-Mozilla-Status: *([0-9A-Fa-f]{4})\b")
_MOZILLA_STATUS2 = re.compile(rb"\nX-Mozilla-Status2: *([0-9A-Fa-f]{8})\b")
_MOZILLA_EXPUNGED, _MOZILLA_IMAP_DELETED = 0x8, 0x200000


def is_mbox(head: bytes) -> bool:
    """Return whether the bytes begin an mbox."""
    start = _lead(head)
    return head.startswith(b"From ", start) and bool(_FIRST.match(head, start) or _FIRST_BARE_TEXT.match(head, start))


def split(head: bytes, rest: IO[bytes], most_bytes: int = limits.MESSAGE_BYTES) -> Iterator[bytes | None]:
    """Each message as it stands in the file, envelope line and all; None for one over the size limit."""
    pieces = _pieces(head, rest, most_bytes)
    waiting: deque[bytes | None] = deque()
    while True:
        if not waiting:
            waiting.extend(islice(pieces, 1))
        if not waiting:
            return
        piece = waiting.popleft()
        yield piece and _with_quoted_messages(piece, waiting, pieces)


def is_deleted(message: bytes) -> bool:
    """Return whether Thunderbird has marked a message deleted. It stays in the file until that is compacted."""
    end = block_end(message)
    for pattern, flag in ((_MOZILLA_STATUS, _MOZILLA_EXPUNGED), (_MOZILLA_STATUS2, _MOZILLA_IMAP_DELETED)):
        if (status := pattern.search(message, 0, end)) and int(status[1], 16) & flag:
            return True
    return False


def _lead(head: bytes) -> int:
    lead = _LEAD.match(head)
    return lead.end() if lead else 0


def _pieces(head: bytes, rest: IO[bytes], most_bytes: int) -> Iterator[bytes | None]:
    lead = _lead(head)
    boundary = _BOUNDARY if _FIRST.match(head, lead) else _BARE_TEXT_BOUNDARY
    window, searched = head, lead
    held: list[bytes] = []
    size = 0
    while True:
        chunk = rest.read(CHUNK_BYTES)
        window += chunk
        # A boundary near the end of the window is tested later, when the lines after it have been read.
        settled = max(len(window) - _LOOKAHEAD_BYTES, searched) if chunk else len(window)
        start = 0
        while 0 <= (found := window.find(b"\nFrom ", searched)) < settled:
            searched = found + 1
            if boundary.match(window, found, found + _LOOKAHEAD_BYTES):
                is_whole = size + searched - start <= most_bytes
                yield b"".join([*held, window[start:searched]]) if is_whole else None
                held, size, start = [], 0, searched
        size += settled - start
        if size <= most_bytes:
            held.append(window[start:settled])
        if not chunk:
            yield b"".join(held) if size <= most_bytes else None
            return
        window, searched = window[settled:], 0


def _with_quoted_messages(piece: bytes, waiting: deque[bytes | None], more: Iterator[bytes | None]) -> bytes:
    """Join what was split at an envelope inside the body, where a Content-Length header shows it to be so."""
    end = block_end(piece)
    declared = _LENGTH.search(piece, 0, end)
    if not declared or int(declared[1]) > limits.MESSAGE_BYTES:
        return piece
    missing = int(declared[1]) - (len(piece) - piece.find(b"\n", end) - 1)
    taken = 0
    while missing > 0 and taken < _QUOTED_ENVELOPES:
        if taken == len(waiting):
            waiting.extend(islice(more, 1))
        if taken == len(waiting) or not (following := waiting[taken]):
            return piece
        missing -= len(following)
        taken += 1
    # The length leaves out the empty line that ends a message. Any other length is stale or forged.
    if not -2 <= missing <= 0:
        return piece
    return b"".join([piece, *(waiting.popleft() or b"" for _ in range(taken))])
