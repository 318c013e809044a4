"""Adds up the counts and words of many batches."""

from itertools import pairwise

import numpy as np

from spamnb.bayes.counts import NO_COUNTS, Counts, joined, summed
from spamnb.text import lexicon
from spamnb.util.arrays import locate

# Merging takes a pass over the total, so about 20 MB of batches are buffered first. Past the total of some
# 30,000 messages, the buffer grows with the total, so that the time stays in proportion to the mail.
_BUFFERED_KEYS, _LARGE_TOTAL_KEYS = 1_000_000, 3_000_000
# Removing repeated words takes some 15 times their size in memory.
_BUFFERED_WORD_BYTES = 400_000
# The total is kept in ranges of keys, which are merged one at a time. A merge would otherwise hold it three times over.
_RANGE_STARTS = np.arange(64, dtype=np.uint64) << np.uint64(58)


class Accumulator:
    """A running total. It buffers batches, and then merges them into the total together."""

    def __init__(self) -> None:
        self._ranges = [NO_COUNTS] * len(_RANGE_STARTS)
        self._merged_keys = 0
        self._buffer: list[Counts] = []
        self._words, self._buffered_words = b"", b""
        self._word_keys = np.zeros(0, np.uint64)

    def add(self, counts: Counts, words: bytes) -> None:
        """Add one batch's counts, and its words, one on each line."""
        self._buffer.append(counts)
        room = _BUFFERED_KEYS + max(self._merged_keys - _LARGE_TOTAL_KEYS, 0)
        if sum(len(batch.keys) for batch in self._buffer) > room:
            self._merge_counts()
        self._buffered_words += words
        if len(self._buffered_words) > max(_BUFFERED_WORD_BYTES, len(self._word_keys)):
            self._merge_words()

    def total(self) -> tuple[Counts, bytes]:
        """All the counts, and all the words, of which a few may come twice."""
        if self._merged_keys:
            self._merge_counts()
            self._buffer, self._ranges, self._merged_keys = [joined(self._ranges)], [NO_COUNTS] * len(_RANGE_STARTS), 0
        return summed(self._buffer), self._words + self._buffered_words

    def _merge_counts(self) -> None:
        for place, pieces in enumerate(zip(*map(_by_range, self._buffer), strict=True)):
            self._ranges[place] = summed([self._ranges[place], *pieces])
        self._buffer, self._merged_keys = [], sum(len(counts.keys) for counts in self._ranges)

    def _merge_words(self) -> None:
        keys, words = lexicon.words_by_key(self._buffered_words)
        places, is_known = locate(self._word_keys, keys)
        self._word_keys = np.insert(self._word_keys, places[~is_known], keys[~is_known])
        self._words, self._buffered_words = self._words + words.select(~is_known).lines(), b""


def _by_range(counts: Counts) -> list[Counts]:
    edges = [*counts.keys.searchsorted(_RANGE_STARTS).tolist(), len(counts.keys)]
    return [counts.between(start, end) for start, end in pairwise(edges)]
