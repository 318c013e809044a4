"""What was learned of each feature. The counts are whole numbers, so any order of learning gives one result."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spamnb.util.arrays import Array, locate, narrowed, run_starts, signed_type

# Adding takes some 150 bytes of memory for each key, so large tables are added this many keys at a time.
_ADDED_AT_ONCE = 1 << 15


class Counts(NamedTuple):
    """The counts of some features, in the order of their keys. Row 0 of each table is ham, and row 1 is spam.

    Counts that describe a change to other counts may be negative.
    """

    keys: Array
    document_frequency: Array
    """The number of messages that hold each feature."""
    weighted_count: Array
    """Its occurrences, or for the weighted model its share of unit-length messages."""

    @classmethod
    def zeros(cls, keys: Array) -> "Counts":
        """Counts of zero for these keys."""
        return cls(keys, *np.zeros((2, 2, len(keys)), np.int64))

    def documents(self) -> Array:
        """The document frequency of both classes together."""
        documents: Array = np.add(self.document_frequency[0], self.document_frequency[1], dtype=np.int64)
        return documents

    def select(self, chosen: Array) -> "Counts":
        """The features for which `chosen` is true."""
        return Counts(self.keys[chosen], *(table.compress(chosen, axis=1) for table in self[1:]))

    def between(self, start: int, end: int) -> "Counts":
        """The features from one position up to another."""
        return Counts(self.keys[start:end], self.document_frequency[:, start:end], self.weighted_count[:, start:end])

    def look_up(self, keys: Array) -> "Counts":
        """The counts of these keys, which are zero for those that are not here."""
        if not len(self.keys):
            return Counts.zeros(keys)
        places, found = locate(self.keys, keys)
        return Counts(keys, *(table.take(places, axis=1, mode="clip").astype(np.int64) * found for table in self[1:]))

    def added(self, change: "Counts") -> "Counts":
        """These counts after a change to the same keys."""
        return _clamped(Counts(self.keys, *map(np.add, self[1:], change[1:])))

    def plus(self, change: "Counts") -> "Counts":
        """These counts after a change to any keys. A feature that no message holds any more is dropped."""
        return _sum([self, change], _as_model) if len(change.keys) else self


NO_COUNTS = Counts(np.zeros(0, np.uint64), np.zeros((2, 0), np.uint8), np.zeros((2, 0), np.uint8))


class Totals(NamedTuple):
    """The figures of a whole model that scoring needs. An update keeps them current without a pass over the model."""

    messages: Array
    """The number of messages in each class."""
    vocabulary: Array
    """The number of distinct features in each group."""
    weighted_count: Array
    """The sum of the weighted counts, for each class and group."""

    def sizes(self) -> tuple[int, int]:
        """The numbers of ham and of spam."""
        ham, spam = self.messages.tolist()
        return ham, spam


def summed(changes: Sequence[Counts]) -> Counts:
    """Several changes as one."""
    changes = [change for change in changes if len(change.keys)] or [NO_COUNTS]
    return changes[0] if len(changes) == 1 else _sum(changes, _as_change)


def joined(pieces: Sequence[Counts]) -> Counts:
    """Counts whose keys follow one another, as one."""
    return Counts(*(np.concatenate(tables, axis=-1) for tables in zip(NO_COUNTS, *pieces, strict=True)))


def _sum(terms: Sequence[Counts], finish: Callable[[Counts], Counts]) -> Counts:
    """Add up one range of keys at a time. `finish` gives each range's sum a narrower type."""
    longest = max((term.keys for term in terms), key=len)
    step = max(_ADDED_AT_ONCE * len(longest) // sum(len(term.keys) for term in terms), 1)
    bounds = longest[step::step]
    ranges = [pairwise([0, *term.keys.searchsorted(bounds).tolist(), len(term.keys)]) for term in terms]
    pieces = []
    for edges in zip(*ranges, strict=True):
        pieces.append(finish(_merged([term.between(*edge) for term, edge in zip(terms, edges, strict=True)])))
    return joined(pieces)


def _merged(terms: Sequence[Counts]) -> Counts:
    keys = np.concatenate([term.keys for term in terms])
    # A stable sort finds the runs that are in order already, and only merges them.
    order = keys.argsort(kind="stable")
    starts = run_starts(keys[order])
    tables = (np.concatenate(tables, axis=1, dtype=np.int64) for tables in zip(*(t[1:] for t in terms), strict=True))
    return Counts(keys[order[starts]], *(np.add.reduceat(table.take(order, 1), starts, axis=1) for table in tables))


def _clamped(counts: Counts) -> Counts:
    """Unlearning after pruning can take away more than is left. No count may go below zero."""
    is_held = counts.document_frequency > 0
    return Counts(counts.keys, counts.document_frequency * is_held, np.maximum(counts.weighted_count, 1) * is_held)


def _as_model(counts: Counts) -> Counts:
    counts = _clamped(counts)
    keys, *tables = counts.select(counts.documents() > 0)
    return Counts(keys, *map(narrowed, tables))


def _as_change(counts: Counts) -> Counts:
    return Counts(counts.keys, *(table.astype(signed_type(table)) for table in counts[1:]))
