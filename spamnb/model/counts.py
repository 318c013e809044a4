"""What was learned of each feature. All whole numbers, so that any order of lessons gives one result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamnb.arrays import Array, locate, run_lengths, run_starts
from spamnb.bayes.weighted import unit_mass
from spamnb.text.keys import GROUPS, groups_of
from spamnb.text.matrix import Matrix


class Counts(NamedTuple):
    """Row 0 of each table is ham, row 1 spam. As a change to other counts, they may be negative."""

    keys: Array
    holding: Array
    """Messages that hold the feature."""
    mass: Array
    """Its occurrences, or for the weighted model its share of unit-length messages."""

    def documents(self) -> Array:
        documents: Array = self.holding.sum(axis=0, dtype=np.int64)
        return documents

    def select(self, chosen: Array) -> "Counts":
        return Counts(self.keys[chosen], self.holding.compress(chosen, axis=1), self.mass.compress(chosen, axis=1))

    def at(self, places: Array) -> "Counts":
        holding, mass = (table.take(places, axis=1).astype(np.int64) for table in (self.holding, self.mass))
        return Counts(self.keys[places], holding, mass)

    def plus(self, change: "Counts") -> "Counts":
        """These counts after a change. None goes below zero, as one could after pruning."""
        places, found = locate(self.keys, change.keys)
        old_places, in_both = places[found], np.flatnonzero(found)
        holding, mass = change.holding.astype(np.int64), change.mass.astype(np.int64)
        for sums, row in zip((*holding, *mass), (*self.holding, *self.mass), strict=True):
            sums[in_both] += row.take(old_places).astype(np.int64)
        present = holding > 0
        new = ~found
        moved = places + np.cumsum(new) - new
        is_old = np.ones(len(self.keys) + np.count_nonzero(new), bool)
        is_old[moved[new]] = False

        def merged(old: Array, changed: Array) -> Array:
            table = np.empty((len(old), len(is_old)), np.promote_types(old.dtype, narrowest(changed)))
            for row, old_row, changed_row in zip(table, old, changed, strict=True):
                row[is_old] = old_row
                row[moved] = changed_row
            return table

        counts = Counts(
            merged(self.keys[None], change.keys[None])[0],
            merged(self.holding, holding * present),
            merged(self.mass, np.maximum(mass, 1) * present),
        )
        return counts if present.any(axis=0).all() else counts.select(counts.documents() > 0)


NOTHING = Counts(np.zeros(0, np.uint64), np.zeros((2, 0), np.uint8), np.zeros((2, 0), np.uint8))


def narrowest(table: Array) -> np.dtype[np.generic]:
    return np.min_scalar_type(table.max(initial=0))


def cells_of(matrix: Matrix) -> Array:
    cells: Array = matrix.rows * GROUPS + matrix.spread(groups_of(matrix.keys))
    return cells


def entry_masses(matrix: Matrix) -> Array:
    """What each entry adds to its feature's mass in the weighted model."""
    cells = cells_of(matrix)
    return unit_mass(np.bincount(cells)).take(cells)


def tally(matrix: Matrix, signs: Array, *, weighted: bool) -> Counts:
    """The change that a batch makes. `signs` is classes by messages: 1 to add, -1 to take away."""
    if not len(matrix.keys):
        return NOTHING
    masses = entry_masses(matrix) if weighted else matrix.occurrences
    holding = np.zeros((2, len(matrix.keys)), np.int16)
    mass = np.zeros(holding.shape, np.int32)
    for label in np.flatnonzero(signs.any(axis=1)):
        entry_signs = signs[label].take(matrix.rows)
        holding[label] = np.add.reduceat(entry_signs, matrix.column_starts[:-1])
        mass[label] = np.add.reduceat(entry_signs * masses, matrix.column_starts[:-1])
    return Counts(matrix.keys, holding, mass)


def total(changes: Sequence[Counts]) -> Counts:
    keys = np.concatenate([change.keys for change in changes])
    if len(changes) == 1 or not len(keys):
        return changes[0]
    # A stable sort finds the runs that are in order already, and only merges them.
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = run_starts(keys)
    places = np.empty(len(keys), np.intp)
    places[order] = np.repeat(np.arange(len(starts)), run_lengths(starts, len(keys)))
    summed = Counts(keys[starts], *np.zeros((2, 2, len(starts)), np.int64))
    for change, own_places in zip(changes, np.split(places, np.cumsum([len(c.keys) for c in changes])), strict=False):
        for sums, row in zip((*summed.holding, *summed.mass), (*change.holding, *change.mass), strict=True):
            if row.any():
                sums[own_places] += row
    return summed
