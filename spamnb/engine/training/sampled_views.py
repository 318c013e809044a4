"""Keeps a message's views in the calibration's sample, and scores them again from there.

A sampled key says in its spare bits which views hold it. The lowest bit is set if the main view does not, so
a plain key is one of the main view alone, as in a model of an earlier feature version. Each other bit is a view.
"""

import numpy as np

from spamnb.bayes.algorithm import Algorithm, Entries, Statistics
from spamnb.text.extractor import Vectors
from spamnb.text.keys import CONTENT, IS_OF_THE_TEXT, SPARE_BITS, groups_of
from spamnb.text.views import MAIN, OPENING, PASSAGE, WHOLE
from spamnb.util.arrays import Array, run_starts

# The kind of view that each bit stands for. Only a message's first nine passages have room.
_KINDS = np.array([MAIN, WHOLE, OPENING] + [PASSAGE] * (SPARE_BITS - 3))
_BITS, _NOT_MAIN = np.uint64((1 << SPARE_BITS) - 1), np.uint64(1)


def pack(batch: Vectors, wanted: Array) -> list[Array]:
    """The sorted keys of each message for which `wanted` is true, marked with the views that hold them."""
    if not wanted.any():
        return []
    matrix, columns = batch.matrix, batch.matrix.columns()
    bits = (_bit_of_each_row(batch) * wanted[batch.owners])[matrix.rows]
    entries = np.flatnonzero((bits == 1) | ((bits > 1) & IS_OF_THE_TEXT[groups_of(matrix.keys)][columns]))
    owners = batch.owners.astype(np.uint16)[matrix.rows[entries]]
    order = owners.argsort(kind="stable")
    entries, owners = entries[order], owners[order]
    starts = run_starts(owners.astype(np.int64) * len(matrix.keys) + columns[entries])
    marks = np.bitwise_or.reduceat(bits[entries], starts).astype(np.uint64)
    keys = matrix.keys[columns[entries[starts]]] | (marks ^ _NOT_MAIN)
    ends = np.cumsum(np.bincount(owners[starts], minlength=len(wanted))[wanted])
    # These are copies, so that one kept message does not hold the whole batch in memory.
    return [piece.copy() for piece in np.split(keys, ends)[:-1]]


class SampledBatch:
    """Some sampled messages of one class, ready to be scored as if each had not been learned."""

    def __init__(self, sampled: list[Array], label: int) -> None:
        marked, messages, self._label = np.concatenate(sampled), len(sampled), label
        rows = np.arange(messages).repeat(list(map(len, sampled)))
        self.keys, columns = np.unique(marked & ~_BITS, return_inverse=True)
        marks = ((marked & _BITS) ^ _NOT_MAIN).astype(np.uint16)
        self._views = [np.flatnonzero(marks & (1 << bit)) for bit in range(SPARE_BITS)]
        self._entries = Entries(rows, columns, messages, is_learned=(marks & 1) > 0)
        is_content = (groups_of(self.keys) == CONTENT)[columns]
        sizes = np.array([np.bincount(rows[view[is_content[view]]], minlength=messages) for view in self._views])
        # Every message has a main view, even if it has no text.
        self._bits, self.owners = ((sizes > 0) | (_KINDS == MAIN)[:, None]).nonzero()
        self.sizes, self.kinds = sizes[self._bits, self.owners], _KINDS[self._bits]

    def group_scores(self, algorithm: Algorithm, learned: Statistics, min_df: int) -> Array:
        """A row for each view, in the order of `owners`, `sizes` and `kinds`."""
        tables = algorithm.leave_one_out_scores(self._entries, self._views, self._label, learned, min_df)
        return np.asarray(np.array(tables)[self._bits, self.owners])


def without_marks(sampled: Array) -> Array:
    """The plain keys of a sampled message."""
    return np.asarray(sampled & ~_BITS)


def _bit_of_each_row(batch: Vectors) -> Array:
    """0 for a view that has no room."""
    places = batch.kinds.astype(np.intp)
    passages = np.flatnonzero(batch.kinds == PASSAGE)
    owners = batch.owners[passages]
    places[passages] += np.arange(len(passages)) - owners.searchsorted(owners)
    return np.where(places < SPARE_BITS, 1 << np.minimum(places, SPARE_BITS), 0).astype(np.uint16)
