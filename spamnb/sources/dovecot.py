"""The forms in which Dovecot keeps mail on disk: its own lz4 files are read, and the rest are refused by name.

Each is known by a whole header at the file's very first byte. In delivered mail the receiving server writes
that place, so nothing that a sender puts in a message can make it pass for one of these.
"""

import io
import re
from typing import IO, Any

from spamnb import limits
from spamnb.errors import SourceError, how_to_install

DBOX_FOLDER = "dbox-Mails"
_USE_IMAP = "read it over IMAP, as 'spamnb imap' does"
DBOX = (
    f"it is in Dovecot's sdbox or mdbox format, which spamnb cannot read: {_USE_IMAP}, "
    "or make a Maildir of it with 'doveadm backup'"
)
_ENCRYPTED = f"it is encrypted by Dovecot's mail_crypt, so spamnb cannot read it: {_USE_IMAP}"

_LZ4_MAGIC = b"Dovecot-LZ4\x0d\x2a\x9b\xc5"
# The magic number, the version, and the high byte of a small number.
_ENCRYPTED_START = re.compile(rb"CRYPTED\x03\x07[\x01-\x09].?\0", re.DOTALL)
# The file's own line, and then the mark of its first message, unless it has none yet.
_DBOX_START = re.compile(rb"2 M[0-9a-f]+ C[0-9a-f]+\n(?:\x01\x02|\Z)")
# Dovecot writes blocks of 64 kB.
_LARGEST_BLOCK = 2 * limits.MB


class StorageError(SourceError):
    """Mail is stored in a form that cannot be read here, though it is not damaged."""


def refuse_unreadable(head: bytes) -> None:
    """Raise StorageError if the bytes begin a file that only Dovecot can read."""
    if _ENCRYPTED_START.match(head):
        raise StorageError(_ENCRYPTED)
    if _DBOX_START.match(head):
        raise StorageError(DBOX)


def is_lz4(head: bytes) -> bool:
    """Return whether the bytes begin one of Dovecot's lz4 files, which the lz4 program does not know."""
    return head.startswith(_LZ4_MAGIC + b"\0")


def open_lz4(stream: IO[bytes]) -> IO[bytes]:
    """Open one of Dovecot's lz4 files."""
    try:
        from lz4.block import decompress
    except ImportError:
        raise StorageError(f"it is compressed with lz4: {how_to_install('lz4')}") from None
    return io.BufferedReader(_Lz4Blocks(stream, decompress))


class _Lz4Blocks(io.RawIOBase):
    """After the magic number comes the most that a block unpacks to, and then each block behind its length."""

    def __init__(self, stream: IO[bytes], decompress: Any) -> None:
        self._stream, self._decompress, self._block = stream, decompress, io.BytesIO()
        stream.read(len(_LZ4_MAGIC))
        self._block_bytes = _size(stream.read(4))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._block.readinto(buffer)) and (prefix := self._stream.read(4)):
            size = _size(prefix)
            if len(packed := self._stream.read(size)) < size:
                raise EOFError("the lz4 file is cut short")
            self._block = io.BytesIO(self._decompress(packed, uncompressed_size=self._block_bytes))
        return count


def _size(field: bytes) -> int:
    if len(field) < 4:
        raise EOFError("the lz4 file is cut short")
    if not 0 < (size := int.from_bytes(field, "big")) <= _LARGEST_BLOCK:
        raise ValueError("an lz4 block has an impossible size")
    return size
