"""Small numpy idioms that several layers need."""

from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]


class Cells(NamedTuple):
    """A sparse matrix that needs no scipy: the cells that are not zero, with each row's from left to right."""

    rows: Array
    columns: Array
    values: Array
    height: int


def narrowed(counts: Array) -> Array:
    """A copy in the smallest unsigned type that holds the counts."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)), order="C")


def signed_type(changes: Array) -> np.dtype[Any]:
    """The smallest signed type that holds these numbers."""
    return np.min_scalar_type(-1 - int(np.abs(changes).max(initial=0)))


def run_starts(values: Array) -> Array:
    """Where each run of equal values begins."""
    begins = np.empty(len(values), bool)
    begins[:1] = True
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def run_lengths(starts: Array, total: int) -> Array:
    """The length of each run, given where each one starts and where the last one ends."""
    lengths = np.empty_like(starts)
    np.subtract(starts[1:], starts[:-1], out=lengths[:-1])
    lengths[-1:] = total - starts[-1:]
    return lengths


def sums_between(values: Array, edges: Array) -> Array:
    """The sum of the whole numbers from each edge up to the next."""
    running = np.zeros(len(values) + 1, np.int64)
    values.cumsum(out=running[1:])
    running = running.take(edges)
    sums: Array = running[1:] - running[:-1]
    return sums


def locate(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """Where each wanted value is, or would go, in a sorted array; and whether it is there."""
    places = ordered.searchsorted(wanted)
    if not len(ordered):
        return places, np.zeros(len(wanted), bool)
    return places, ordered.take(places, mode="clip") == wanted


def one_of_each(values: Array) -> Array:
    """An index of each distinct hash, in the hashes' order."""
    # Most repeats meet in one slot of a table. Sorting them all, as `np.unique` does, would add about 5% to `train`.
    slots = (values >> np.uint64(24)).view(np.int64) & (1 << len(values).bit_length() >> 1) - 1
    indexes = np.arange(len(values))
    holders = np.zeros(len(values), np.intp)
    holders[slots] = indexes
    holders = holders.take(slots)
    left = np.flatnonzero((holders == indexes) | (values.take(holders) != values))
    order = left[np.argsort(values[left])]
    return order[run_starts(values[order])]
