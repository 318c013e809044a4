"""Opens a model file of any format, and follows it as lessons are appended."""

import os
from pathlib import Path
from typing import NamedTuple

from spamnb.errors import DamagedModelError
from spamnb.store.file import format2, journal
from spamnb.store.file.blocks import FileBytes
from spamnb.store.file.tables import Tables
from spamnb.store.interface import Snapshot
from spamnb.store.overlay import Delta, Overlay

# Both the pickle and a record end in a checksum, which this covers.
_FINGERPRINT_BYTES = 32


class Reading(NamedTuple):
    """A file as it was at one moment."""

    status: os.stat_result
    model: Snapshot
    tables: Tables | None = None
    """None for format 1, which has no journal."""
    end: int = 0
    """Of the last whole record."""
    fingerprint: bytes = b""
    """The bytes before `end`."""

    def is_current(self, status: os.stat_result) -> bool:
        return _identity(self.status) == _identity(status)

    def journal_bytes(self) -> int:
        return self.end - self.tables.contents.end() if self.tables else 0


def read(path: Path, before: Reading | None) -> Reading:
    """Reads only what is new, if the file has only grown since `before`."""
    with open(path, "rb", buffering=0) as stream:
        descriptor = stream.fileno()
        while True:
            status = os.fstat(descriptor)
            try:
                return _follow(path, descriptor, status, _continued(descriptor, status, before))
            except ValueError as error:
                # A writer that cut off an unfinished record while we read it is no damage.
                if _identity(os.fstat(descriptor)) == _identity(status):
                    raise DamagedModelError(path, str(error)) from None


def read_contents(path: Path, descriptor: int, at: int) -> format2.Contents:
    size = int.from_bytes(os.pread(descriptor, 8, at - 8), "little")
    return format2.Contents.decode(os.pread(descriptor, min(size, os.fstat(descriptor).st_size), at), path)


def _continued(descriptor: int, status: os.stat_result, before: Reading | None) -> Reading | None:
    if before is None or before.tables is None or not os.path.samestat(status, before.status):
        return None
    if status.st_size > before.end and _fingerprint(descriptor, before.end) == before.fingerprint:
        return before
    before.tables.file.distrust()
    return None


def _follow(path: Path, descriptor: int, status: os.stat_result, before: Reading | None) -> Reading:
    if before and before.tables:
        tables, model, start = before.tables, before.model, before.end
    elif os.pread(descriptor, len(format2.SIGNATURE), 0) == format2.SIGNATURE:
        contents = read_contents(path, descriptor, format2.CONTENTS_AT)
        if (start := contents.end()) > status.st_size:
            raise ValueError("it is cut short")
        model = tables = Tables(FileBytes(path, descriptor, start), contents)
    else:
        from spamnb.store.file import format1

        with open(descriptor, "rb", closefd=False) as stream:
            return Reading(status, format1.read(path, stream, newest=format2.VERSION))
    records = list(journal.payloads(os.pread(descriptor, status.st_size - start, start)))
    if records:
        delta = journal.decode([payload for payload, _ in records], model.metadata, path)
        model = Overlay(tables, Delta.joined([model.delta, delta]) if isinstance(model, Overlay) else delta)
        start += records[-1][1]
    return Reading(status, model, tables, start, _fingerprint(descriptor, start))


def _fingerprint(descriptor: int, end: int) -> bytes:
    return os.pread(descriptor, _FINGERPRINT_BYTES, end - _FINGERPRINT_BYTES)


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
