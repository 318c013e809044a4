"""Extracts the one message that a file holds, however the mail server has stored it."""

import re
from typing import IO

from spamnb import limits
from spamnb.errors import LimitError
from spamnb.sources import containers, dovecot, formats
from spamnb.sources.streams import resumed

NOT_MAIL = "it is binary data and not mail: if a program has encrypted or packed it, read it over IMAP"
TOO_DEEP = f"its archives are nested over the limit of {limits.ARCHIVE_DEPTH} deep"
_HEAD_BYTES = 1_024
# A sender may put any byte in a message, but only below the line that the receiving server puts first.
_FIRST_LINE = re.compile(rb"(?:From |[!-9;-~]+:)[^\0\n]*+(?:\n|\Z)")


def is_binary(head: bytes) -> bool:
    """Return whether the bytes begin neither mail nor text."""
    return b"\0" in head[:_HEAD_BYTES] and not head.startswith(formats.UTF16_MARKS) and not _FIRST_LINE.match(head)


def unpacked(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """Undo any compression, and return the first bytes and the rest. Raise StorageError for what cannot be undone."""
    for _ in range(limits.ARCHIVE_DEPTH + 1):
        head = stream.read(_HEAD_BYTES)
        dovecot.refuse_unreadable(head)
        if not (decompress := containers.decompressor(head)):
            return head, stream
        stream = decompress(resumed(head, stream))
    raise LimitError(TOO_DEEP)
