"""The tables of a format 2 file, as a model that is read only where it is asked."""

from collections.abc import Iterator, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from spamnb.bayes.counts import Counts
from spamnb.errors import DamagedModelError
from spamnb.store import ledger
from spamnb.store.file.blocks import BlockTable, FileBytes
from spamnb.store.file.format2 import CORRESPONDENT_ROW, SAMPLE_ROW, Contents, as_counts
from spamnb.store.interface import Snapshot
from spamnb.store.ledger import Entry, Ledger, as_array, as_list, entries_in
from spamnb.store.model import PIECE_FEATURES
from spamnb.store.sample import Sample
from spamnb.util.arrays import Array


class Tables(Snapshot):
    def __init__(self, file: FileBytes, contents: Contents) -> None:
        self.file, self.contents = file, contents
        self.metadata, self.totals = contents.metadata, contents.totals
        self.row_types = {
            "features": contents.row,
            "ledger": ledger.ROW,
            "correspondents": CORRESPONDENT_ROW,
            "sample": SAMPLE_ROW,
        }
        self._opened: dict[str, BlockTable] = {}

    def section(self, name: str) -> bytes:
        offset, size, checksum = self.contents.sections[name]
        data = self.file.read(offset, size)
        if xxh3_64_intdigest(data) != checksum:
            raise DamagedModelError(self.file.name, f"its section '{name}' does not match its checksum")
        return data

    def table(self, name: str) -> BlockTable:
        if name not in self._opened:
            offset, size, _ = self.contents.sections[name]
            index = self.section(f"{name}_index")
            self._opened[name] = BlockTable(self.file, name, offset, size, self.row_types[name], index)
        return self._opened[name]

    def look_up(self, keys: Array) -> Counts:
        rows, found = self.table("features").find_sorted(keys)
        counts, places = Counts.zeros(keys), found.nonzero()[0]
        for label in range(2):
            counts.document_frequency[label][places] = rows["document_frequency"][:, label]
            counts.weighted_count[label][places] = rows["weighted_count"][:, label]
        return counts

    def entries(self, digests: Sequence[bytes]) -> list[Entry | None]:
        return entries_in(*self.table("ledger").find(as_array(digests))) if digests else []

    def has_correspondents(self, digests: Sequence[bytes]) -> list[bool]:
        return list(self.table("correspondents").find(as_array(digests))[1].tolist())

    def count_pieces(self) -> Iterator[Counts]:
        return map(as_counts, self.table("features").pieces(PIECE_FEATURES))

    def ledger(self) -> Ledger:
        return Ledger(self._rows("ledger"))

    def lexicon(self) -> bytes:
        return self.section("words")

    def sample(self) -> Sample:
        return sample_in(self._rows("sample"), self.section("sample_keys"))

    def correspondents(self) -> Array:
        return self._rows("correspondents")["key"]

    def _rows(self, name: str) -> Array:
        return np.frombuffer(self.section(name), self.row_types[name])


def sample_in(rows: Array, sample_keys: bytes) -> Sample:
    keys = np.frombuffer(sample_keys, "<u8", len(sample_keys) // 8)
    places = zip(as_list(rows["key"]), rows["start"].tolist(), rows["size"].tolist(), strict=True)
    return {digest: keys[start : start + size] for digest, start, size in places}
