"""How a model is laid out in Redis: a head, and a hash for each table. An empty value stands for an absent one."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, get_args

import numpy as np

from spamnb.bayes.counts import Counts, Totals
from spamnb.errors import DamagedModelError, ModelError, refuse_if_newer
from spamnb.mail.canonical import digest
from spamnb.store import rescues
from spamnb.store.interface import Snapshot
from spamnb.store.ledger import CODES, ENTRIES, Entry, as_list
from spamnb.store.metadata import Metadata, totals_from_record
from spamnb.store.rescues import Identity, RescueChanges
from spamnb.text.lexicon import words_by_key
from spamnb.util.arrays import Array

VERSION = 1
Table = Literal["counts", "words", "ledger", "sample", "correspondents"]
TABLES: tuple[Table, ...] = get_args(Table)
Rows = dict[bytes, bytes]
PRESENT = b"+"

_KEY = np.dtype("<u8")
_COUNTS = np.dtype([("document_frequency", "<u4", 2), ("weighted_count", "<i8", 2)])
_NO_COUNTS = bytes(_COUNTS.itemsize)
_ENTRY_OF = {b"": None} | {bytes([code]): entry for code, entry in enumerate(ENTRIES)}


class Head(NamedTuple):
    """The record of a model's version, metadata and totals."""

    generation: str
    """Random, and new whenever the model is replaced."""
    changes: int
    """The number of changes since the model was last replaced."""
    modified: float
    metadata: Metadata
    totals: Totals
    rows: Mapping[Table, int]

    def version(self) -> bytes:
        """Return a value that differs after every change."""
        return f"{self.generation} {self.changes}".encode()

    def encode(self) -> bytes:
        """Return the bytes that are stored."""
        record = self._asdict() | {"metadata": self.metadata.record(), "totals": [t.tolist() for t in self.totals]}
        return json.dumps({"format_version": VERSION} | record).encode()

    @classmethod
    def decode(cls, stored: bytes, name: str) -> "Head":
        """Read a stored head. Raises DamagedModelError."""
        try:
            record = json.loads(stored)
            refuse_if_newer(name, "format", record["format_version"], VERSION)
            return cls(
                str(record["generation"]),
                int(record["changes"]),
                float(record["modified"]),
                Metadata.from_record(record["metadata"], name),
                totals_from_record(record["totals"]),
                {table: int(record["rows"][table]) for table in TABLES},
            )
        except (KeyError, TypeError, ValueError):
            raise DamagedModelError(name, "its 'head' key cannot be read") from None


def key_fields(keys: Array) -> list[bytes]:
    """Convert feature keys to hash fields."""
    return _split(keys.astype(_KEY, copy=False))


def keys_in(fields: Iterable[bytes]) -> Array:
    """Convert hash fields to feature keys."""
    return np.frombuffer(b"".join(fields), _KEY)


def count_rows(counts: Counts) -> Rows:
    """Convert counts to rows."""
    if counts.document_frequency.max(initial=0) >= 1 << 32:
        raise ModelError("a model in Redis cannot store a feature that is in over 4 billion messages")
    table = np.empty(len(counts.keys), _COUNTS)
    table["document_frequency"], table["weighted_count"] = counts.document_frequency.T, counts.weighted_count.T
    values = (b"" if value == _NO_COUNTS else value for value in _split(table))
    return dict(zip(key_fields(counts.keys), values, strict=True))


def counts_in(keys: Array, values: Iterable[bytes]) -> Counts:
    """Raises ValueError."""
    table = np.frombuffer(b"".join([value or _NO_COUNTS for value in values]), _COUNTS).reshape(len(keys))
    return Counts(keys, *(table[name].T.astype(np.int64, order="C") for name in Counts._fields[1:]))


def word_rows(lexicon: bytes) -> Rows:
    """Convert words to rows, by key."""
    keys, words = words_by_key(lexicon)
    return dict(zip(key_fields(keys), words.lines().split(b"\n"), strict=False))


def ledger_rows(entries: Mapping[bytes, Entry | None]) -> Rows:
    """Convert ledger entries to rows."""
    return {digest: bytes([CODES[entry]]) if entry else b"" for digest, entry in entries.items()}


def entries_in(values: Iterable[bytes]) -> list[Entry | None]:
    """Raises KeyError."""
    return [_ENTRY_OF[value] for value in values]


def rescue_field(sender: Identity) -> bytes:
    """Protected senders share the correspondents' hash, so that hosts of release 0.2.0 can share the model."""
    return digest(b"rescued\n" + json.dumps(sender).encode())


def rescue_rows(changes: RescueChanges) -> Rows:
    """Convert protected senders to rows."""
    return {
        rescue_field(sender): b"" if rescued is None else rescues.encode(sender, rescued)
        for sender, rescued in changes.items()
    }


def is_rescue(value: bytes) -> bool:
    """Whether a value in the correspondents' hash is a protected sender's."""
    return value not in (b"", PRESENT)


def sample_value(keys: Array) -> bytes:
    """A message may have no keys, and is still present."""
    return PRESENT + keys.astype(_KEY).tobytes()


def sampled_keys(value: bytes) -> Array:
    """Return the keys in a sampled message's row."""
    return np.frombuffer(value[len(PRESENT) :], _KEY)


def pieces_of(model: Snapshot) -> Iterator[tuple[Table, Rows]]:
    """All of a model's tables, the counts a part at a time."""
    yield from (("counts", count_rows(piece)) for piece in model.count_pieces())
    yield "words", word_rows(model.lexicon())
    yield "ledger", ledger_rows(model.ledger().as_dict())
    yield "sample", {digest: sample_value(keys) for digest, keys in model.sample().items()}
    yield "correspondents", dict.fromkeys(as_list(model.correspondents()), PRESENT) | rescue_rows(model.rescues())


def undo_key(prefix: str, generation: str, change: int, table: Table) -> str:
    """Return the Redis key of one change's undo record for a table."""
    return f"{prefix}:undo:{generation}:{change}:{table}"


def undo_record(fields: Sequence[bytes], values: Sequence[bytes]) -> bytes:
    """The number of rows, the size of each field and then of each value, and then those."""
    parts = [*fields, *values]
    return np.array([len(fields), *map(len, parts)], "<u4").tobytes() + b"".join(parts)


def undone_rows(record: bytes) -> Rows:
    """Return the earlier values that an undo record holds."""
    rows = int.from_bytes(record[:4], "little")
    sizes = np.frombuffer(record, "<u4", 2 * rows, 4)
    parts = [record[start:end] for start, end in pairwise(accumulate(sizes.tolist(), initial=4 + sizes.nbytes))]
    return dict(zip(parts[:rows], parts[rows:], strict=True))


def _split(rows: Array) -> list[bytes]:
    return list(np.ascontiguousarray(rows).view(f"V{rows.itemsize}").tolist())
