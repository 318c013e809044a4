"""What was learned of each feature. All whole numbers, so that any order of lessons gives one result."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spamnb.util.arrays import Array, locate, narrowed, run_starts, unsigned_type

# Adding takes some 150 bytes of scratch for each key, which this keeps in the processor's cache.
_ADDED_AT_ONCE = 1 << 15


class Counts(NamedTuple):
    """Keys are sorted. Row 0 of each table is ham, row 1 spam. As a change to other counts, they may be negative."""

    keys: Array
    document_frequency: Array
    """Messages that hold the feature."""
    weighted_count: Array
    """Its occurrences, or for the weighted model its share of unit-length messages."""

    @classmethod
    def zeros(cls, keys: Array) -> "Counts":
        return cls(keys, *np.zeros((2, 2, len(keys)), np.int64))

    def documents(self) -> Array:
        """The document frequency of both classes together."""
        documents: Array = self.document_frequency.sum(axis=0, dtype=np.int64)
        return documents

    def select(self, chosen: Array) -> "Counts":
        return Counts(self.keys[chosen], *(table.compress(chosen, axis=1) for table in self[1:]))

    def between(self, start: int, end: int) -> "Counts":
        return Counts(self.keys[start:end], self.document_frequency[:, start:end], self.weighted_count[:, start:end])

    def look_up(self, keys: Array) -> "Counts":
        """The counts of these keys; zero for those that are not here."""
        if not len(self.keys):
            return Counts.zeros(keys)
        places, found = locate(self.keys, keys)
        return Counts(keys, *(table.take(places, axis=1, mode="clip").astype(np.int64) * found for table in self[1:]))

    def added(self, change: "Counts") -> "Counts":
        """These counts after a change to the same keys. None goes below zero, as one could after pruning."""
        frequency = self.document_frequency + change.document_frequency
        present = frequency > 0
        return Counts(
            self.keys, frequency * present, np.maximum(self.weighted_count + change.weighted_count, 1) * present
        )

    def plus(self, change: "Counts") -> "Counts":
        """These counts after a change to any keys. A feature that no message holds is dropped."""
        if len(change.keys) <= _ADDED_AT_ONCE:
            return self._plus_few(change)
        if not len(self.keys) and change._only_adds():
            return Counts(change.keys, *map(narrowed, change[1:]))._without_unheld()
        starts = range(0, len(change.keys), _ADDED_AT_ONCE)
        edges = [0, *self.keys.searchsorted(change.keys[starts[1:]]).tolist(), len(self.keys)]
        return joined(
            [
                self.between(*own)._plus_few(change.between(start, start + _ADDED_AT_ONCE))
                for own, start in zip(pairwise(edges), starts, strict=True)
            ]
        )

    def _plus_few(self, change: "Counts") -> "Counts":
        if not len(change.keys):
            return self
        places, found = locate(self.keys, change.keys)
        old, old_places, in_both = Counts.zeros(change.keys), places[found], np.flatnonzero(found)
        for target, row in zip(_rows(old), _rows(self), strict=True):
            target[in_both] = row.take(old_places)
        changed = old.added(change)
        moved = places + np.cumsum(~found) - ~found
        is_old = np.ones(len(self.keys) + len(found) - len(in_both), bool)
        is_old[moved[~found]] = False

        def merged(before: Array, after: Array) -> Array:
            kind = np.promote_types(before.dtype, unsigned_type(after))
            # numpy would make floats of signed and unsigned 64-bit numbers.
            table = np.empty((len(before), len(is_old)), np.int64 if kind.kind == "f" else kind)
            for row, row_before, row_after in zip(table, before, after, strict=True):
                row[is_old] = row_before
                row[moved] = row_after
            return table

        counts = Counts(merged(self.keys[None], change.keys[None])[0], *map(merged, self[1:], changed[1:]))
        return counts if changed.document_frequency.any(axis=0).all() else counts._without_unheld()

    def _only_adds(self) -> bool:
        is_negative = min(table.min() for table in self[1:]) < 0
        return not is_negative and np.array_equal(self.document_frequency > 0, self.weighted_count > 0)

    def _without_unheld(self) -> "Counts":
        is_held = np.logical_or(*self.document_frequency)
        return self if is_held.all() else self.select(is_held)


NO_COUNTS = Counts(np.zeros(0, np.uint64), np.zeros((2, 0), np.uint8), np.zeros((2, 0), np.uint8))


class Totals(NamedTuple):
    """The figures of a whole model that scoring needs. A lesson can keep them current."""

    messages: Array
    """For each class."""
    vocabulary: Array
    """Distinct features in each group."""
    weighted_count: Array
    """For each class and group."""

    def sizes(self) -> tuple[int, int]:
        ham, spam = self.messages.tolist()
        return ham, spam


def summed(changes: Sequence[Counts]) -> Counts:
    """Several changes as one."""
    changes = [change for change in changes if len(change.keys)] or [NO_COUNTS]
    if len(changes) == 1:
        return changes[0]
    keys = np.concatenate([change.keys for change in changes])
    # A stable sort finds the runs that are in order already, and only merges them.
    order = keys.argsort(kind="stable")
    keys = keys.take(order)
    starts = run_starts(keys)
    places = np.zeros(len(keys), np.intp)
    places[starts[1:]] = 1
    places[order] = places.cumsum()
    # The first is often a running sum. The others are often all of one class, with rows of zeros.
    first, others = np.split(places, [len(changes[0].keys)])
    total = Counts.zeros(keys.take(starts))
    for sums, first_table, *tables in zip(total[1:], *(change[1:] for change in changes), strict=True):
        for label, row in enumerate(np.concatenate(tables, axis=1)):
            sums[label][first] = first_table[label].astype(np.int64)
            if row.any():
                np.add.at(sums[label], others, row.astype(np.int64))
    return total


def joined(pieces: Sequence[Counts]) -> Counts:
    """Counts whose keys follow one another, as one."""
    return Counts(*(np.concatenate(tables, axis=-1) for tables in zip(NO_COUNTS, *pieces, strict=True)))


def _rows(counts: Counts) -> tuple[Array, ...]:
    return (*counts.document_frequency, *counts.weighted_count)
