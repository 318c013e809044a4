"""Adds up the counts and words of many batches, in little more memory than their sum takes."""

from itertools import pairwise

import numpy as np

from spamnb.arrays import Array, locate
from spamnb.bayes.counts import NO_COUNTS, Counts, joined, summed
from spamnb.text import lexicon

# Keys are hashes, so their top bits cut them into shards that fit the processor's cache.
_SHARD_STARTS = np.arange(64, dtype=np.uint64) << np.uint64(58)
# Batches wait until they are worth a pass over the sum: about 25 MB of counts, or more for a large sum.
_WAITING_KEYS, _WAITING_SHARE = 1_200_000, 0.4


class Tally:
    def __init__(self) -> None:
        self._shards = [NO_COUNTS] * len(_SHARD_STARTS)
        self._words: list[bytes] = []
        self._word_keys = np.zeros(0, np.uint64)
        self._waiting: list[tuple[Counts, bytes]] = []

    def add(self, counts: Counts, words: bytes) -> None:
        self._waiting.append((counts, words))
        summed_keys = sum(len(shard.keys) for shard in self._shards)
        if sum(len(batch.keys) for batch, _ in self._waiting) > max(_WAITING_KEYS, _WAITING_SHARE * summed_keys):
            self._add_waiting()

    def total(self) -> tuple[Counts, bytes]:
        """The counts and the words. The tally is spent."""
        if len(self._waiting) == 1 and not self._words:
            return self._waiting[0]
        self._add_waiting()
        shards, self._shards = self._shards, []
        return joined(shards), b"".join(self._words)

    def _add_waiting(self) -> None:
        self._add_words(b"".join(words for _, words in self._waiting))
        by_batch = [_in_shards(counts) for counts, _ in self._waiting]
        for place, pieces in enumerate(zip(*by_batch, strict=True)):
            keys, frequency, weighted_count = summed([self._shards[place], *pieces])
            self._shards[place] = Counts(keys.copy(), _narrowed(frequency), _narrowed(weighted_count))
        self._waiting = []

    def _add_words(self, lines: bytes) -> None:
        keys, words = lexicon.words_by_key(lines)
        places, is_known = locate(self._word_keys, keys)
        self._words.append(words.select(~is_known).lines())
        self._word_keys = np.insert(self._word_keys, places[~is_known], keys[~is_known])


def _in_shards(counts: Counts) -> list[Counts]:
    edges = [*counts.keys.searchsorted(_SHARD_STARTS).tolist(), len(counts.keys)]
    return [counts.between(start, end) for start, end in pairwise(edges)]


def _narrowed(table: Array) -> Array:
    """A copy in the smallest type that holds it. A change may be negative."""
    return table.astype(np.min_scalar_type(-1 - int(np.abs(table).max(initial=0))))
