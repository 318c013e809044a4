"""Small numpy idioms that several layers need."""

from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


def run_starts(values: Array) -> Array:
    """Where each run of equal values begins."""
    begins = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def run_lengths(starts: Array, total: int) -> Array:
    return np.diff(starts, append=total)


def locate(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """Where each wanted value is, or would go, in a sorted array; and whether it is there."""
    places = np.searchsorted(ordered, wanted)
    if not len(ordered):
        return places, np.zeros(len(wanted), bool)
    return places, ordered.take(places, mode="clip") == wanted


def one_of_each(values: Array) -> Array:
    """An index of each distinct hash, in the hashes' order."""
    # Most repeats meet in one slot of a table, which is quicker than sorting them.
    slots = (values >> np.uint64(24)).view(np.int64) & (1 << len(values).bit_length() >> 1) - 1
    indexes = np.arange(len(values))
    holders = np.zeros(len(values), np.intp)
    holders[slots] = indexes
    holders = holders.take(slots)
    left = np.flatnonzero((holders == indexes) | (values.take(holders) != values))
    order = left[np.argsort(values[left])]
    return order[run_starts(values[order])]
