"""What was learned of each feature. All whole numbers, so that any order of lessons gives one result."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spamnb.arrays import Array, locate, run_lengths, run_starts
from spamnb.text.keys import GROUPS, group_edges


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
        return Counts(self.keys[start:end], *(table[:, start:end] for table in self[1:]))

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
            table = np.empty((len(before), len(is_old)), np.promote_types(before.dtype, narrowest(after)))
            for row, row_before, row_after in zip(table, before, after, strict=True):
                row[is_old] = row_before
                row[moved] = row_after
            return table

        counts = Counts(merged(self.keys[None], change.keys[None])[0], *map(merged, self[1:], changed[1:]))
        return counts if changed.document_frequency.any(axis=0).all() else counts.select(counts.documents() > 0)


NO_COUNTS = Counts(np.zeros(0, np.uint64), np.zeros((2, 0), np.uint8), np.zeros((2, 0), np.uint8))


class Totals(NamedTuple):
    """The figures of a whole model that scoring needs. A lesson can keep them current."""

    messages: Array
    """For each class."""
    vocabulary: Array
    """Distinct features in each group."""
    weighted_count: Array
    """For each class and group."""

    @classmethod
    def of(cls, counts: Counts, messages: Sequence[int] | Array) -> "Totals":
        is_held = np.logical_or(*counts.document_frequency)
        totals = cls(np.array(messages, np.int64), np.zeros(GROUPS, np.int64), np.zeros((2, GROUPS), np.int64))
        for group, (start, end) in enumerate(pairwise(group_edges(counts.keys).tolist())):
            if start < end:
                totals.vocabulary[group] = np.count_nonzero(is_held[start:end])
                totals.weighted_count[:, group] = counts.weighted_count[:, start:end].sum(axis=1, dtype=np.int64)
        return totals

    def sizes(self) -> tuple[int, int]:
        ham, spam = self.messages.tolist()
        return ham, spam


def narrowest(table: Array) -> np.dtype[np.generic]:
    return np.min_scalar_type(table.max(initial=0))


def summed(changes: Sequence[Counts]) -> Counts:
    """Several changes as one."""
    changes = [change for change in changes if len(change.keys)] or [NO_COUNTS]
    if len(changes) == 1:
        return changes[0]
    keys = np.concatenate([change.keys for change in changes])
    # A stable sort finds the runs that are in order already, and only merges them.
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = run_starts(keys)
    places = np.empty(len(keys), np.intp)
    places[order] = np.repeat(np.arange(len(starts)), run_lengths(starts, len(keys)))
    total = Counts.zeros(keys[starts])
    for change, own_places in zip(changes, np.split(places, np.cumsum([len(c.keys) for c in changes])), strict=False):
        for sums, row in zip(_rows(total), _rows(change), strict=True):
            if row.any():
                sums[own_places] += row
    return total


def joined(pieces: Sequence[Counts]) -> Counts:
    """Counts whose keys follow one another, as one."""
    return Counts(*(np.concatenate(tables, axis=-1) for tables in zip(NO_COUNTS, *pieces, strict=True)))


def _rows(counts: Counts) -> tuple[Array, ...]:
    return (*counts.document_frequency, *counts.weighted_count)
