"""Format 2 of the model file, up to where its journal begins. docs/formats.md describes it.

It is a pickle of one flat dictionary, so that `joblib.load` opens it. It is written here opcode by
opcode, a piece at a time, and read by the offsets in its table of contents: never as a pickle.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from xxhash import xxh3_64, xxh3_64_intdigest, xxh3_128_digest

from spamnb.bayes.counts import Counts, Totals
from spamnb.store.file.blocks import indexed
from spamnb.store.interface import Snapshot
from spamnb.store.ledger import DIGEST
from spamnb.store.metadata import Metadata, totals_from_record
from spamnb.util.arrays import Array

VERSION = 2
CHECKSUM_BYTES = 16
# Finds the spare table of contents when the first is damaged.
MARKER = b"\0spamnb contents\0"
CORRESPONDENT_ROW = np.dtype([("key", DIGEST)])
SAMPLE_ROW = np.dtype([("key", DIGEST), ("start", "<u8"), ("size", "<u4"), ("checksum", "<u8")])
# Room in the table of contents for the sections, whose places are known only once they are written.
_SECTIONS_BYTES = 1_000


def _text(text: str) -> bytes:
    return b"\x8c%c%s" % (len(text), text.encode())  # SHORT_BINUNICODE


def _label(name: str, size: int) -> bytes:
    return _text(name) + b"\x8e" + size.to_bytes(8, "little")  # BINBYTES8


# PROTO 4, EMPTY_DICT, MARK; then the first two entries. SETITEMS and STOP end it.
SIGNATURE = b"\x80\x04}(" + _text("format") + _text("spamnb model") + _text("format_version") + b"K%c" % VERSION
_ENDING = b"u."
CONTENTS_AT = len(SIGNATURE + _label("contents", 0))


class Section(NamedTuple):
    offset: int
    size: int
    checksum: int


class Contents(NamedTuple):
    metadata: Metadata
    totals: Totals
    row: np.dtype[Any]
    """Of the features."""
    sections: dict[str, Section]
    encoded: bytes

    @classmethod
    def decode(cls, encoded: bytes, path: Path) -> "Contents":
        """Raises ValueError."""
        body, checksum = encoded[:-CHECKSUM_BYTES], encoded[-CHECKSUM_BYTES:]
        if xxh3_128_digest(body) != checksum:
            raise ValueError("its table of contents does not match its checksum")
        try:
            record = json.loads(body.removeprefix(MARKER))
            sections = {name: Section(*map(int, place)) for name, place in record["sections"].items()}
            metadata, totals = Metadata.from_record(record["state"], path), totals_from_record(record["totals"])
            return cls(metadata, totals, _feature_row(*record["widths"]), sections, encoded)
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"its table of contents is not valid: {error!r}") from None

    def frame(self) -> Iterator[tuple[int, bytes]]:
        """Every byte that is in no section, by offset."""
        yield 0, SIGNATURE + _label("contents", len(self.encoded)) + self.encoded
        for name, section in self.sections.items():
            label = _label(name, section.size)
            yield section.offset - len(label), label
        version = _text("feature_version") + b"J" + self.metadata.feature_version.to_bytes(4, "little")  # BININT
        spare = _label("spare_contents", len(self.encoded)) + self.encoded
        yield max(section.offset + section.size for section in self.sections.values()), version + spare + _ENDING

    def end(self) -> int:
        """Where the journal begins."""
        *_, (offset, data) = self.frame()
        return offset + len(data)


def write(model: Snapshot, stream: BinaryIO) -> None:
    """Holds only a piece of the counts in memory at a time. Leaves the stream at the end."""
    largest = np.max([[0, 0], *([table.max() for table in piece[1:]] for piece in model.count_pieces())], axis=0)
    widths = [np.min_scalar_type(int(count)).itemsize for count in largest]
    record = {"state": model.metadata.record(), "totals": [table.tolist() for table in model.totals], "widths": widths}
    room = len(json.dumps(record)) + _SECTIONS_BYTES
    offset, sections = CONTENTS_AT + len(MARKER) + room + CHECKSUM_BYTES, {}
    for name, pieces in _sections(model, _feature_row(*widths)):
        start, checksum = stream.seek(offset + len(_label(name, 0))), xxh3_64()
        for piece in pieces:
            checksum.update(piece)
            stream.write(piece)
        offset = stream.tell()
        sections[name] = Section(start, offset - start, checksum.intdigest())
    body = MARKER + json.dumps(record | {"sections": sections}).encode().ljust(room)
    contents = Contents(model.metadata, model.totals, _feature_row(*widths), sections, body + xxh3_128_digest(body))
    for offset, data in contents.frame():
        stream.seek(offset)
        stream.write(data)


def as_counts(rows: Array) -> Counts:
    return Counts(rows["key"].copy(), rows["document_frequency"].T.copy(), rows["weighted_count"].T.copy())


def _sections(model: Snapshot, row: np.dtype[Any]) -> Iterator[tuple[str, Iterable[bytes]]]:
    """The small and vital come first, in case the file is cut short."""
    yield from _table("ledger", [model.ledger().rows])
    yield from _table("correspondents", [model.correspondents().view(CORRESPONDENT_ROW)])
    yield from _table("features", (_as_rows(piece, row) for piece in model.count_pieces()))
    sample = {digest: keys.astype("<u8", copy=False) for digest, keys in model.sample().items()}
    starts = np.cumsum([0, *map(len, sample.values())]).tolist()
    rows = [
        (digest, start, len(keys), xxh3_64_intdigest(keys.tobytes()))
        for (digest, keys), start in zip(sample.items(), starts, strict=False)
    ]
    yield from _table("sample", [np.array(rows, SAMPLE_ROW)])
    yield "sample_keys", (keys.tobytes() for keys in sample.values())
    yield "words", [model.lexicon()]


def _table(name: str, pieces: Iterable[Array]) -> Iterator[tuple[str, Iterable[bytes]]]:
    index: list[bytes] = []
    yield name, indexed(pieces, index)
    yield f"{name}_index", index


def _feature_row(frequency_width: int, count_width: int) -> np.dtype[Any]:
    counts = ("document_frequency", f"<u{frequency_width}", (2,)), ("weighted_count", f"<u{count_width}", (2,))
    return np.dtype([("key", "<u8"), *counts])


def _as_rows(counts: Counts, row: np.dtype[Any]) -> Array:
    rows = np.empty(len(counts.keys), row)
    rows["key"] = counts.keys
    for label in range(2):
        rows["document_frequency"][:, label] = counts.document_frequency[label]
        rows["weighted_count"][:, label] = counts.weighted_count[label]
    return rows
