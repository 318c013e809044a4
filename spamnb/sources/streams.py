"""Byte streams that can be looked into without seeking, and that stop a decompression bomb."""

import io
import os
from typing import IO, Any

from spamnb import limits
from spamnb.errors import LimitError

CHUNK_BYTES = 1 << 18


class Budget:
    """How many bytes one compressed file may unpack to, including any archives inside it."""

    def __init__(self, compressed_bytes: int) -> None:
        self._left = max(limits.EXPANSION * compressed_bytes, limits.MESSAGE_BYTES)

    def spend(self, size: int) -> None:
        """Count unpacked bytes, and raise LimitError once there are too many."""
        self._left -= size
        if self._left < 0:
            raise LimitError(
                f"its unpacked size is over the limit of {limits.EXPANSION} times its size. "
                "If you trust the file, unpack it yourself first"
            )


class _Resumed(io.RawIOBase):
    """A stream that gives `head` and then the rest, and charges what is read to any budget."""

    def __init__(self, head: bytes, rest: IO[bytes], budget: Budget | None) -> None:
        self._head, self._rest, self._budget = io.BytesIO(head), rest, budget

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), CHUNK_BYTES)
        data = self._head.read(size) or self._rest.read(size)
        if self._budget:
            self._budget.spend(len(data))
        buffer[: len(data)] = data
        return len(data)


def open_standard_input() -> IO[bytes]:
    """Open standard input for blocking, binary reads."""
    # A non-blocking pipe would give a part of the input as if it were all.
    os.set_blocking(0, True)
    return open(0, "rb", closefd=False)


def resumed(head: bytes, rest: IO[bytes]) -> IO[bytes]:
    """Return the whole of a stream whose `head` has already been read."""
    return io.BufferedReader(_Resumed(head, rest, None))


def metered(stream: Any, budget: Budget) -> IO[bytes]:
    """Wrap a stream so that all that is read from it is charged to the budget."""
    return io.BufferedReader(_Resumed(b"", stream, budget))


def read_message(head: bytes, rest: IO[bytes]) -> bytes:
    """Read the rest of a stream after `head`, and return both. Raise LimitError if they are too large."""
    if not (more := rest.read(1)):
        return head
    whole = io.BytesIO()
    whole.write(head + more)
    while chunk := rest.read(CHUNK_BYTES):
        whole.write(chunk)
        limits.check_message_size(whole.tell())
    return whole.getvalue()
