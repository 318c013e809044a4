"""Opens a model file of any format, reads its tables on demand, and follows it as lessons are appended."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from spamnb.bayes.counts import Counts
from spamnb.errors import DamagedModelError
from spamnb.store import ledger
from spamnb.store.file import journal, rescue_lines
from spamnb.store.file.blocks import BlockTable, FileBytes
from spamnb.store.file.contents import (
    CORRESPONDENT_ROW,
    COUNT_FIELDS,
    HEADER_BYTES,
    SAMPLE_ROW,
    Contents,
    as_counts,
    marker_offsets,
    read_contents,
)
from spamnb.store.interface import Snapshot
from spamnb.store.ledger import Entry, Ledger, as_array, as_list, entries_in
from spamnb.store.model import PIECE_FEATURES
from spamnb.store.overlay import Delta, Overlay
from spamnb.store.rescues import Identity, Rescued, Rescues
from spamnb.store.sample import Sample
from spamnb.util.arrays import Array

# The pickle and each journal record have a checksum within this many bytes of their end.
_FINGERPRINT_BYTES = 64


class Tables(Snapshot):
    """The tables of a model file, which are read and verified on demand."""

    def __init__(self, file: FileBytes, contents: Contents) -> None:
        self.file, self.contents = file, contents
        self.metadata, self.totals = contents.metadata, contents.totals
        self.row_types = {
            "features": contents.feature_row,
            "ledger": ledger.ROW,
            "correspondents": CORRESPONDENT_ROW,
            "sample": SAMPLE_ROW,
        }
        self._opened: dict[str, BlockTable] = {}

    def section(self, name: str) -> bytes:
        """Return one array's bytes, verified."""
        offset, size, checksum = self.contents.sections[name]
        data = self.file.read(offset, size)
        if xxh3_64_intdigest(data) != checksum:
            raise DamagedModelError(self.file.name, f"its section '{name}' does not match its checksum")
        return data

    def table(self, name: str) -> BlockTable:
        """Return a table that can be searched by key."""
        if name not in self._opened:
            offset, size, _ = self.contents.sections[name]
            index = self.section(f"{name}_index")
            self._opened[name] = BlockTable(self.file, name, offset, size, self.row_types[name], index)
        return self._opened[name]

    def look_up(self, keys: Array) -> Counts:
        """Return the counts of these sorted keys, with zero for unknown ones."""
        rows, found = self.table("features").find_sorted(keys)
        counts, places = Counts.zeros(keys), found.nonzero()[0]
        for name, column in zip(COUNT_FIELDS, (*counts.document_frequency, *counts.weighted_count), strict=True):
            column[places] = rows[name]
        return counts

    def entries(self, digests: Sequence[bytes]) -> list[Entry | None]:
        """Return each message's ledger entry, or None if it was not learned."""
        return entries_in(*self.table("ledger").find(as_array(digests))) if digests else []

    def has_correspondents(self, digests: Sequence[bytes]) -> list[bool]:
        """Return whether each digest belongs to a known correspondent."""
        return list(self.table("correspondents").find(as_array(digests))[1].tolist())

    def may_have_rescues(self) -> bool:
        """Return False if it is certain that no sender is protected."""
        return "rescues" in self.contents.sections

    def rescues_of(self, senders: Sequence[Identity]) -> list[Rescued | None]:
        """Return each sender's rescued messages, or None if the sender is not in the table."""
        return [rescue_lines.find(self._rescue_lines, sender) for sender in senders]

    def rescues(self) -> Rescues:
        """Return the table of protected senders."""
        return rescue_lines.decode(self._rescue_lines)

    def count_pieces(self) -> Iterator[Counts]:
        """Yield all the counts in key order, a piece at a time."""
        return map(as_counts, self.table("features").pieces(PIECE_FEATURES))

    def ledger(self) -> Ledger:
        """Return the index of learned messages."""
        return Ledger(self._rows("ledger"))

    def lexicon(self) -> bytes:
        """Return the words behind the keys, one a line."""
        return self.section("words")

    def sample(self) -> Sample:
        """Return the keys of the messages that are kept for calibration."""
        return sample_in(self._rows("sample"), self.section("sample_keys"))

    def correspondents(self) -> Array:
        """Return the correspondents' digests, sorted."""
        return self._rows("correspondents")["key"]

    @cached_property
    def _rescue_lines(self) -> bytes:
        return self.section("rescues") if self.may_have_rescues() else b""

    def _rows(self, name: str) -> Array:
        return np.frombuffer(self.section(name), self.row_types[name])


def sample_in(rows: Array, sample_keys: bytes) -> Sample:
    """Return the sample that these rows and keys hold."""
    keys = np.frombuffer(sample_keys, "<u8", len(sample_keys) // 8)
    places = zip(as_list(rows["key"]), rows["start"].tolist(), rows["size"].tolist(), strict=True)
    return {digest: keys[start : start + size] for digest, start, size in places}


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
        """Return whether the file is unchanged since it was read."""
        return _identity(self.status) == _identity(status)

    def journal_bytes(self) -> int:
        """Return the size of the journal."""
        return self.end - self.tables.contents.end if self.tables else 0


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
    elif offset := next(marker_offsets(os.pread(descriptor, HEADER_BYTES, 0)), 0):
        contents = read_contents(path, descriptor, offset)
        if (start := contents.end) > status.st_size:
            raise ValueError("it is cut short")
        model = tables = Tables(FileBytes(path, descriptor, start), contents)
    else:
        # Imported here because `spamnb filter` would otherwise load pickletools on every run.
        from spamnb.store.file import format1

        with open(descriptor, "rb", closefd=False) as stream:
            return Reading(status, format1.read(path, stream))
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
