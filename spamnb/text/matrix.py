"""A batch's features as a matrix of messages by keys, in compressed sparse column form."""

from typing import Any, NamedTuple

import numpy as np

from spamnb.text.keys import SPARE_BITS
from spamnb.text.vocabulary import sparse_vectors
from spamnb.util.arrays import Array, narrowed, run_lengths, run_starts, where

MOST_MESSAGES = 1 << SPARE_BITS
_PLACE = np.uint64(MOST_MESSAGES - 1)
# Importing scipy takes as long as scoring 200 messages, so a few go into a dense array.
_DENSE_MESSAGES = 16


class Matrix(NamedTuple):
    """Which messages hold which features. Its entries are ordered by key."""

    keys: Array
    """The batch's vocabulary: one a column, sorted."""
    column_starts: Array
    """Where each column's entries begin, and where the last one's end."""
    rows: Array
    """Each entry's message."""
    occurrences: Array
    messages: int

    @classmethod
    def of(cls, found: Array, messages: int) -> "Matrix":
        """From keys that each carry their message's place in the spare bits. Sorts them."""
        found.sort()
        entries = run_starts(found)
        # Narrow types halve what a worker sends back.
        occurrences, keys = narrowed(run_lengths(entries, len(found))), found.take(entries)
        del entries
        rows = keys.astype(np.uint16) & MOST_MESSAGES - 1
        keys &= ~_PLACE
        columns = run_starts(keys)
        return cls(
            keys.take(columns), np.concatenate([columns, [len(rows)]], dtype=np.int32), rows, occurrences, messages
        )

    def vectors(self, *, binary: bool) -> Any:
        """One row a message: how often it holds each key, or whether it does."""
        if self.messages > _DENSE_MESSAGES:
            return sparse_vectors(self.occurrences, self.rows, self.column_starts, self.messages, binary=binary)
        vectors = np.zeros((self.messages, len(self.keys)), np.int64)
        vectors[self.rows, self.spread(np.arange(len(self.keys)))] = 1 if binary else self.occurrences
        return vectors

    def spread(self, by_key: Array) -> Array:
        """One value a key to one value an entry."""
        return by_key.repeat(self.column_starts[1:] - self.column_starts[:-1])

    def keys_of(self, wanted: Array) -> list[Array]:
        """The keys of each message that is wanted."""
        if not wanted.any():
            return []
        entries = where(wanted.take(self.rows))
        rows = self.rows.take(entries)
        keys = self.spread(self.keys).take(entries.take(rows.argsort(kind="stable")))
        ends = np.cumsum(np.bincount(rows, minlength=self.messages)[wanted])
        # Copies, so that one kept message does not hold the whole batch in memory.
        return [piece.copy() for piece in np.split(keys, ends)[:-1]]
