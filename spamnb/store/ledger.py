"""The ledger is the index of learned messages, with their labels. It keeps a message from being counted twice."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spamnb.items import LABELS, ORIGINS, Label, Origin
from spamnb.mail.canonical import DIGEST_BYTES
from spamnb.util.arrays import Array, locate


class Entry(NamedTuple):
    """A learned message's label, and who gave it."""

    label: Label
    origin: Origin = "training"


# An entry is stored as its place in this list.
ENTRIES = [Entry(label, origin) for origin in ORIGINS for label in LABELS]
CODES = {entry: code for code, entry in enumerate(ENTRIES)}
# Strings compare and sort in numpy, which raw bytes do not.
DIGEST = np.dtype(f"S{DIGEST_BYTES}")
ROW = np.dtype([("key", DIGEST), ("code", "u1")])


class Ledger(NamedTuple):
    """The digest and entry of every learned message."""

    rows: Array = np.zeros(0, ROW)
    """In the digests' order."""

    @classmethod
    def of(cls, entries: Mapping[bytes, Entry | None]) -> "Ledger":
        """Return the ledger that has these entries."""
        codes = {key: CODES[entry] for key, entry in entries.items() if entry}
        rows = np.empty(len(codes), ROW)
        rows["key"], rows["code"] = as_array(codes), list(codes.values())
        return cls(rows[rows["key"].argsort()])

    def sizes(self) -> list[int]:
        """Return the numbers of ham and spam."""
        return list(np.bincount(self.rows["code"] % len(LABELS), minlength=len(LABELS)).tolist())

    def entries(self, digests: Sequence[bytes]) -> list[Entry | None]:
        """Return each message's ledger entry, or None if it was not learned."""
        places, found = locate(self.rows["key"], as_array(digests))
        return entries_in(self.rows[places[found]], found)

    def as_dict(self) -> dict[bytes, Entry]:
        """Return the entries by digest."""
        return dict(zip(as_list(self.rows["key"]), map(ENTRIES.__getitem__, self.rows["code"].tolist()), strict=True))

    def lost_in(self, other: "Ledger") -> list[Entry]:
        """The entries whose message the other ledger lacks, or has under another label."""
        mine = self.as_dict()
        pairs = zip(mine.values(), other.entries(list(mine)), strict=True)
        return [entry for entry, theirs in pairs if theirs is None or theirs.label != entry.label]

    def updated(self, entries: Mapping[bytes, Entry | None]) -> "Ledger":
        """Return a ledger with these entries set. None removes a message."""
        if not entries:
            return self
        places, found = locate(self.rows["key"], as_array(entries))
        kept, added = np.delete(self.rows, places[found]), Ledger.of(entries).rows
        return Ledger(np.insert(kept, kept["key"].searchsorted(added["key"]), added))


def entries_in(rows: Array, found: Array) -> list[Entry | None]:
    """The rows' entries, with None wherever a digest was not found."""
    codes = iter(rows["code"].tolist())
    return [ENTRIES[next(codes)] if is_found else None for is_found in found.tolist()]


def as_array(digests: Iterable[bytes]) -> Array:
    """Convert digests to an array."""
    return np.frombuffer(b"".join(digests), DIGEST)


def as_list(digests: Array) -> list[bytes]:
    """Convert an array of digests to a list."""
    # As strings they would lose their trailing zero bytes.
    return list(np.frombuffer(digests.tobytes(), f"V{DIGEST_BYTES}").tolist())
