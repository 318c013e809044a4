"""Sorted tables in a file, with a checksum on each block, so that a look-up reads and verifies only what it needs."""

import mmap
import os
import resource
import weakref
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from spamnb.errors import DamagedModelError
from spamnb.util.arrays import Array

# A block of features is then about 1 kB, and the index about 1% of the table.
BLOCK_ROWS = 64
# A file up to this size is read at once, so that an open model holds no descriptor and survives being copied over.
_SMALL_FILE_BYTES = 2 << 20
# Mapping the file nearly halves a server's time a message, but would take `filter` from 33 to 56 MB on a
# 43 MB model. So only a process that goes on looking up maps it.
_LOOK_UPS_BEFORE_MAPPING = 4
# Without a mapping, this bounds the blocks in memory at once to about 10 MB.
_KEYS_READ_AT_ONCE = 8_000
# A large batch reads the table in order, since reading this many bytes takes as long as searching for one key.
# That saves bulk `classify` 6% of its time and 25 MB.
_SCANNED_BYTES_A_KEY, _SCANNED_BLOCKS = 3_000, 256
# A long message with its views has up to this many keys. A server searches a mapped file much faster than that,
# so for one message only a small table, such as a user's layer, is read in order.
_KEYS_OF_A_MESSAGE, _SCANNED_BYTES_A_MESSAGE_KEY = 20_000, 300


class FileBytes:
    """The start of one open file. Replacing the file, or appending to it, changes nothing here."""

    def __init__(self, name: object, descriptor: int, size: int) -> None:
        self.name, self._size, self.is_trusted = name, size, True
        # A mapping would count against a limit on address space, such as Dovecot sets.
        self._look_ups, self._may_map = 0, resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY
        self._whole: bytes | mmap.mmap | None = None
        if size <= _SMALL_FILE_BYTES:
            self._whole, self._descriptor = os.pread(descriptor, size, 0).ljust(size, b"\0"), -1
        else:
            self._descriptor = os.dup(descriptor)
            weakref.finalize(self, os.close, self._descriptor)

    def read(self, offset: int, size: int) -> bytes:
        """Return the bytes at this offset."""
        if isinstance(self._whole, bytes):
            return self._whole[offset : offset + size]
        return os.pread(self._descriptor, size, offset)

    def whole(self) -> bytes | mmap.mmap | None:
        """Return the whole file if it is in memory, or is by now worth mapping."""
        self._look_ups += 1
        pays = self._look_ups > _LOOK_UPS_BEFORE_MAPPING
        if self._whole is None and self._may_map and pays:
            self._whole = mmap.mmap(self._descriptor, self._size, access=mmap.ACCESS_READ)
        return self._whole

    def scan(self, offset: int, size: int) -> bytes:
        """Like `read`, for a reader that would gain nothing by a mapping."""
        self._look_ups = 0
        return self.read(offset, size)

    def distrust(self) -> None:
        """The file was written over: from now on, verify each block each time."""
        if self._descriptor >= 0:
            self._may_map, self._whole, self.is_trusted = False, None, False


class BlockTable:
    """Rows in the order of their field 'key'. `index` has each block's first key and checksum."""

    def __init__(self, file: FileBytes, name: str, offset: int, size: int, row: np.dtype[Any], index: bytes) -> None:
        self._file, self._name, self._offset, self._size, self._row = file, name, offset, size, row
        blocks = np.frombuffer(index, _index_row(row))
        self._first_keys, self._checksums = blocks["key"].copy(), blocks["checksum"]
        # Verifying each block only once saves a server 20% of its time.
        self._verified = np.zeros(len(blocks), bool)
        self._block_bytes = BLOCK_ROWS * row.itemsize

    def find(self, keys: Array) -> tuple[Array, Array]:
        """The rows of those keys that are there, and which keys they are."""
        if not len(keys) or not self._size:
            return np.zeros(0, self._row), np.zeros(len(keys), bool)
        blocks = self._first_keys[1:].searchsorted(keys, side="right")
        if (whole := self._file.whole()) is not None:
            rows = np.frombuffer(whole, self._row, self._size // self._row.itemsize, self._offset)
            self._verify(rows, blocks[~self._verified.take(blocks)])
        elif len(keys) > _KEYS_READ_AT_ONCE:
            parts = [self.find(part) for part in np.array_split(keys, len(keys) // _KEYS_READ_AT_ONCE + 1)]
            return np.concatenate([rows for rows, _ in parts]), np.concatenate([found for _, found in parts])
        else:
            distinct = self._distinct(blocks)
            rows = np.frombuffer(b"".join(map(self._block, distinct.tolist())), self._row)
            blocks = distinct.searchsorted(blocks)
        return self._matching(rows.take(_search(rows, blocks, keys), mode="clip"), keys)

    def find_sorted(self, keys: Array) -> tuple[Array, Array]:
        """Like `find`, and faster where the keys are many for the table's size."""
        bytes_a_key = _SCANNED_BYTES_A_KEY if len(keys) > _KEYS_OF_A_MESSAGE else _SCANNED_BYTES_A_MESSAGE_KEY
        if not 0 < self._size < len(keys) * bytes_a_key:
            return self.find(keys)
        edges = [0, *keys.searchsorted(self._first_keys[_SCANNED_BLOCKS::_SCANNED_BLOCKS]).tolist(), len(keys)]
        nearest = []
        for piece, (start, end) in enumerate(pairwise(edges)):
            if start < end:
                rows = self._scanned(piece * _SCANNED_BLOCKS)
                nearest.append(rows.take(rows["key"].searchsorted(keys[start:end]), mode="clip"))
        return self._matching(np.concatenate(nearest), keys)

    def pieces(self, rows: int) -> Iterator[Array]:
        """All the rows, about this many at a time."""
        blocks, step = range(len(self._checksums)), rows // BLOCK_ROWS
        for start in blocks[::step]:
            yield np.frombuffer(b"".join(map(self._block, blocks[start : start + step])), self._row)

    def sound_rows(self) -> Array:
        """The rows of every block that matches its checksum."""
        blocks = ((self._read(block), checksum) for block, checksum in enumerate(self._checksums.tolist()))
        return np.frombuffer(b"".join(data for data, wanted in blocks if xxh3_64_intdigest(data) == wanted), self._row)

    def _matching(self, nearest: Array, keys: Array) -> tuple[Array, Array]:
        found = nearest["key"] == keys
        return nearest.compress(found), found

    def _scanned(self, first: int) -> Array:
        start, blocks = first * self._block_bytes, slice(first, first + _SCANNED_BLOCKS)
        data = self._file.scan(self._offset + start, min(_SCANNED_BLOCKS * self._block_bytes, self._size - start))
        if not (self._file.is_trusted and self._verified[blocks].all()):
            if _checksums(memoryview(data), self._block_bytes) != self._checksums[blocks].tolist():
                raise self._damage()
            self._verified[blocks] = True
        return np.frombuffer(data, self._row)

    def _distinct(self, blocks: Array) -> Array:
        # `np.unique` would add at least 5% to `filter`.
        is_wanted = np.zeros(len(self._verified), bool)
        is_wanted[blocks] = True
        return np.flatnonzero(is_wanted)

    def _verify(self, rows: Array, blocks: Array) -> None:
        if len(blocks):
            data, size = rows.view(np.uint8).data, self._block_bytes
            for block in self._distinct(blocks).tolist():
                self._require_match(block, data[block * size : (block + 1) * size])
            self._verified[blocks] = True

    def _block(self, block: int) -> bytes:
        data = self._read(block)
        self._require_match(block, data)
        return data

    def _read(self, block: int) -> bytes:
        start = block * self._block_bytes
        return self._file.read(self._offset + start, min(self._block_bytes, self._size - start))

    def _require_match(self, block: int, data: bytes | memoryview) -> None:
        if xxh3_64_intdigest(data) != self._checksums.item(block):
            raise self._damage()

    def _damage(self) -> DamagedModelError:
        return DamagedModelError(self._file.name, f"a block of its {self._name} does not match its checksum")


def _search(rows: Array, blocks: Array, keys: Array) -> Array:
    """Where each key is in its block of these rows, if it is there. No other block has a say."""
    # `searchsorted` copies what it searches. For a large table, that would double a server's time.
    if len(keys) == 1:
        start = blocks.item() * BLOCK_ROWS
        return np.asarray(start + rows["key"][start + 1 : start + BLOCK_ROWS].searchsorted(keys, side="right"))
    places, half = blocks * BLOCK_ROWS, BLOCK_ROWS // 2
    while half:
        places += half * (rows.take(places + half, mode="clip")["key"] <= keys)
        half //= 2
    return places


def block_index(rows: Array) -> Array:
    """Return the first key and the checksum of each block of a table."""
    index = np.zeros(-(-len(rows) // BLOCK_ROWS), _index_row(rows.dtype))
    index["key"] = rows["key"][::BLOCK_ROWS]
    index["checksum"] = _checksums(rows.view(np.uint8).data, BLOCK_ROWS * rows.itemsize)
    return index


def _checksums(data: memoryview, block_bytes: int) -> list[int]:
    return [xxh3_64_intdigest(data[start : start + block_bytes]) for start in range(0, len(data), block_bytes)]


def _index_row(row: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype([("key", row["key"]), ("checksum", "<u8")])
