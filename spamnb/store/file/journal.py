"""The records that follow the pickle in a model file: one for each change since it was last written whole."""

import json
import struct
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from spamnb.bayes.counts import Counts
from spamnb.store import rescues
from spamnb.store import sample as samples
from spamnb.store.file.contents import CHECKSUM_BYTES
from spamnb.store.ledger import CODES, DIGEST, ENTRIES, as_list
from spamnb.store.metadata import Metadata, totals_from_record
from spamnb.store.overlay import Delta
from spamnb.util.arrays import Array, signed_type

MARKER = b"\0lesson\0"
# The marker, the payload's size, and a checksum of that size: so a damaged size is not taken for a cut file.
HEAD = struct.Struct("<8sQQ")
_PART_SIZES = struct.Struct("<11Q")
_UNLEARNED = 255


def encode(delta: Delta) -> bytes:
    """Return the bytes that are stored."""
    state = delta.metadata.calibration._asdict() | {"lessons_since_fit": delta.metadata.lessons_since_fit}
    record = {"state": state, "totals": [table.tolist() for table in delta.totals]}
    if delta.rescues:
        # Here, and not in a part of their own, so that release 0.2.0 can still read a file of format 2.
        record["rescues"] = [rescues.record(*row) for row in delta.rescues.items()]
    parts = [
        json.dumps(record).encode(),
        delta.counts.keys.astype("<u8").tobytes(),
        *map(_narrowed, delta.counts[1:]),
        b"".join(delta.entries),
        bytes(CODES[entry] if entry else _UNLEARNED for entry in delta.entries.values()),
        delta.words,
        b"".join(sorted(delta.correspondents)),
        *samples.packed(delta.sample),
    ]
    payload = b"".join([_PART_SIZES.pack(*map(len, parts)), *parts])
    return head(len(payload)) + payload + xxh3_128_digest(payload)


def head(size: int) -> bytes:
    """Return the bytes that begin a record with a payload of this size."""
    return HEAD.pack(MARKER, size, xxh3_64_intdigest(b"%d" % size))


def payloads(journal: bytes) -> Iterator[tuple[bytes, int]]:
    """Each whole record's payload, and where the record ends. Raises ValueError at a damaged one.

    A last record that a crash left unfinished was never acknowledged, and is passed over. It is too
    short or, on some file systems, ends in zeros; no single flipped byte looks like either.
    """
    start, written = 0, len(journal.rstrip(b"\0"))
    while start + HEAD.size <= written:
        _, size, _ = HEAD.unpack_from(journal, start)
        if not journal.startswith(head(size), start):
            raise ValueError("the header of a recent change does not match its checksum")
        end = start + HEAD.size + size + CHECKSUM_BYTES
        if end > len(journal) or written <= end - CHECKSUM_BYTES // 2:
            return
        payload = journal[start + HEAD.size : end - CHECKSUM_BYTES]
        if xxh3_128_digest(payload) != journal[end - CHECKSUM_BYTES : end]:
            raise ValueError("a recent change does not match its checksum")
        yield payload, end
        start = end


def decode(records: list[bytes], metadata: Metadata, path: Path) -> Delta:
    """These payloads as one change to a model with this metadata. Raises ValueError."""
    try:
        parted = [_parts(payload) for payload in records]
        last = json.loads(parted[-1][0])
        metadata = Metadata.from_record(metadata.record() | last["state"], path)
        totals = totals_from_record(last["totals"])
        deltas = []
        for record, keys, frequency, weighted_count, digests, codes, words, correspondents, *sample in parted:
            columns = np.frombuffer(keys, "<u8")
            counts = Counts(columns, _table(frequency, len(columns)), _table(weighted_count, len(columns)))
            labels = (None if code == _UNLEARNED else ENTRIES[code] for code in codes)
            entries = dict(zip(_digests(digests), labels, strict=True))
            known = frozenset(_digests(correspondents))
            # Parsing every record's JSON would slow each process that opens the file.
            rescued = dict(map(rescues.from_record, json.loads(record)["rescues"])) if b'"rescues"' in record else {}
            deltas.append(Delta(metadata, totals, counts, entries, words, samples.unpacked(*sample), known, rescued))
    except (IndexError, KeyError, TypeError, struct.error) as error:
        raise ValueError(f"a recent change is not valid: {error!r}") from None
    return Delta.joined(deltas)


def _parts(payload: bytes) -> list[bytes]:
    edges = accumulate(_PART_SIZES.unpack_from(payload), initial=_PART_SIZES.size)
    return [payload[start:end] for start, end in pairwise(edges)]


def _digests(data: bytes) -> list[bytes]:
    return as_list(np.frombuffer(data, DIGEST)) if data else []


def _narrowed(table: Array) -> bytes:
    return table.astype(f"<i{signed_type(table).itemsize}").tobytes()


def _table(data: bytes, columns: int) -> Array:
    return np.frombuffer(data, f"<i{len(data) // (2 * columns) if columns else 1}").reshape(2, columns)
