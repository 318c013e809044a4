"""Small numpy idioms that several layers need.

They keep to array methods: for one message, the checks in numpy's functions cost more than the work.
"""

from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
# Fewer searches than this gain less by stepping together than their steps' calls cost.
_SEARCHED_TOGETHER = 500


def where(chosen: Array) -> Array:
    return chosen.nonzero()[0]


def narrowed(counts: Array) -> Array:
    return counts.astype(unsigned_type(counts), order="C")


def unsigned_type(counts: Array) -> np.dtype[Any]:
    """The smallest unsigned type that holds them."""
    return np.min_scalar_type(counts.max(initial=0))


def signed_type(changes: Array) -> np.dtype[Any]:
    """The smallest signed type that holds them."""
    return np.min_scalar_type(-1 - int(np.abs(changes).max(initial=0)))


def run_starts(values: Array) -> Array:
    """Where each run of equal values begins."""
    begins = np.empty(len(values), bool)
    begins[:1] = True
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return where(begins)


def run_lengths(starts: Array, total: int) -> Array:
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
    places = np.zeros(len(wanted), np.intp)
    if not len(ordered):
        return places, np.zeros(len(wanted), bool)
    if len(wanted) < _SEARCHED_TOGETHER:
        places = ordered.searchsorted(wanted)
        return places, ordered.take(places, mode="clip") == wanted
    # All the binary searches step together, so that their waits for memory overlap; searchsorted's do not.
    span = len(ordered)
    while span > 1:
        half = span // 2
        places += half * (ordered[half:].take(places) < wanted)
        span -= half
    places += ordered.take(places) < wanted
    return places, ordered.take(places, mode="clip") == wanted


def one_of_each(values: Array) -> Array:
    """An index of each distinct hash, in the hashes' order."""
    # Most repeats meet in one slot of a table, which is quicker than sorting them.
    slots = (values >> np.uint64(24)).view(np.int64) & (1 << len(values).bit_length() >> 1) - 1
    indexes = np.arange(len(values))
    holders = np.zeros(len(values), np.intp)
    holders[slots] = indexes
    holders = holders.take(slots)
    left = where((holders == indexes) | (values.take(holders) != values))
    order = left[np.argsort(values[left])]
    return order[run_starts(values[order])]
