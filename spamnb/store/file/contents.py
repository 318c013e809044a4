"""The table of contents of a model file, which says where each array lies. docs/internals/formats.md gives the layout.

Formats 2 and 3 are both a pickle followed by a journal. Their arrays are read by offset, and never
unpickled, so reading needs no joblib and a hostile file can run nothing.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from spamnb.bayes.counts import Counts, Totals
from spamnb.store.ledger import DIGEST
from spamnb.store.metadata import Metadata, totals_from_record
from spamnb.util.arrays import Array

FORMAT, VERSION = "spamnb model", 3
CHECKSUM_BYTES, SIZE_BYTES = 16, 8
# Each format's table of contents begins with a marker of its own, so no release takes a newer one for its own.
MARKER, FORMAT_2_MARKER = b"\0spamnb format 3\0", b"\0spamnb contents\0"
# The first copy of the table of contents begins within this many bytes of the file's start.
HEADER_BYTES = 1024

CORRESPONDENT_ROW = np.dtype([("key", DIGEST)])
SAMPLE_ROW = np.dtype([("key", DIGEST), ("start", "<u8"), ("size", "<u4"), ("checksum", "<u8")])
COUNT_FIELDS = ("ham_messages", "spam_messages", "ham_weighted_count", "spam_weighted_count")


class Section(NamedTuple):
    """Where one array's bytes lie in the file, and their checksum."""

    offset: int
    size: int
    checksum: int


class Contents(NamedTuple):
    """A table of contents that has been verified and decoded."""

    metadata: Metadata
    totals: Totals
    feature_row: np.dtype[Any]
    sections: dict[str, Section]
    """The arrays, by name."""
    encoded: bytes
    copies: list[int]
    """The offsets of this table of contents and of its spare copy."""
    gaps: list[Section]
    """The pickle's own bytes, around the arrays and the copies. Only a check reads them."""

    @property
    def end(self) -> int:
        """The offset at which the pickle ends and the journal begins."""
        return self.gaps[-1].offset + self.gaps[-1].size

    def is_intact_in(self, data: bytes) -> bool:
        """Return whether all of the pickle outside its arrays is as it was written."""
        return all(data.startswith(self.encoded, offset) for offset in self.copies) and all(
            xxh3_64_intdigest(data[offset : offset + size]) == checksum for offset, size, checksum in self.gaps
        )


def marker_offsets(data: bytes) -> Iterator[int]:
    """Yield each offset at which a table of contents seems to begin."""
    for marker in (MARKER, FORMAT_2_MARKER):
        offset = -1
        while (offset := data.find(marker, offset + 1)) >= 0:
            yield offset


def read_contents(path: Path, descriptor: int, offset: int) -> Contents:
    """Read the table of contents whose marker is at this offset. Raises ValueError if it is damaged."""
    is_format_3 = os.pread(descriptor, len(MARKER), offset) == MARKER
    # Format 3 has the size after the marker, and format 2 before it.
    size_offset = offset + len(MARKER) if is_format_3 else max(offset - SIZE_BYTES, 0)
    size = int.from_bytes(os.pread(descriptor, SIZE_BYTES, size_offset), "little")
    encoded = os.pread(descriptor, min(size, os.fstat(descriptor).st_size), offset)
    body, checksum = encoded[:-CHECKSUM_BYTES], encoded[-CHECKSUM_BYTES:]
    if xxh3_128_digest(body) != checksum:
        raise ValueError("its table of contents does not match its checksum")
    try:
        record = json.loads(body[len(MARKER) + SIZE_BYTES if is_format_3 else len(FORMAT_2_MARKER) :])
        sections = {name: Section(*map(int, place)) for name, place in record["sections"].items()}
        metadata, totals = Metadata.from_record(record["state"], path), totals_from_record(record["totals"])
        if is_format_3:
            copies, gaps = list(map(int, record["copies"])), [Section(*map(int, gap)) for gap in record["gaps"]]
        else:
            copies, gaps = _format_2_layout(sections, len(encoded), metadata.feature_version)
        return Contents(metadata, totals, feature_row(*record["widths"]), sections, encoded, copies, gaps)
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"its table of contents is not valid: {error!r}") from None


def encode_contents(record: dict[str, Any], size: int) -> bytes:
    """Return format 3's table of contents, padded to this size."""
    body = (MARKER + size.to_bytes(SIZE_BYTES, "little") + json.dumps(record).encode()).ljust(size - CHECKSUM_BYTES)
    return body + xxh3_128_digest(body)


def feature_row(frequency_width: int, count_width: int) -> np.dtype[Any]:
    """Return the type of a row of the features table, whose counts have these widths in bytes."""
    widths = frequency_width, frequency_width, count_width, count_width
    return np.dtype([("key", "<u8"), *((name, f"<u{width}") for name, width in zip(COUNT_FIELDS, widths, strict=True))])


def as_counts(rows: Array) -> Counts:
    """Convert rows of the features table to counts."""
    columns = [rows[name] for name in COUNT_FIELDS]
    return Counts(rows["key"].copy(), np.stack(columns[:2]), np.stack(columns[2:]))


def _format_2_layout(sections: dict[str, Section], size: int, feature_version: int) -> tuple[list[int], list[Section]]:
    """Work out the copies and gaps, which format 2 does not record because its pickle was always the same."""

    def label(name: str, size: int) -> bytes:
        return b"\x8c%c%s\x8e%s" % (len(name), name.encode(), size.to_bytes(SIZE_BYTES, "little"))

    header = b"\x80\x04}(\x8c\x06format\x8c\x0cspamnb model\x8c\x0eformat_versionK\x02" + label("contents", size)
    footer = b"\x8c\x0ffeature_versionJ" + feature_version.to_bytes(4, "little") + label("spare_contents", size)
    arrays_end = max(section.offset + section.size for section in sections.values())
    gaps = [(0, header)]
    for name, section in sections.items():
        before = label(name, section.size)
        gaps.append((section.offset - len(before), before))
    gaps += [(arrays_end, footer), (arrays_end + len(footer) + size, b"u.")]
    copies = [len(header), arrays_end + len(footer)]
    return copies, [Section(offset, len(data), xxh3_64_intdigest(data)) for offset, data in gaps]
