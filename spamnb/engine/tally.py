"""Adds up the counts and words of many batches, in little more memory than their sum takes."""

import mmap
from itertools import pairwise

import numpy as np

from spamnb.bayes.counts import NO_COUNTS, Counts, joined, summed
from spamnb.text import lexicon
from spamnb.util.arrays import locate, signed_type

# Keys are hashes, so their top bits cut them into shards that fit the processor's cache.
_SHARD_STARTS = np.arange(64, dtype=np.uint64) << np.uint64(58)
# Batches wait until they are worth a pass over the sum: about 20 MB of counts. Past the sum of some
# 30,000 messages, the wait grows as the sum does, so that the passes' time grows only as the mail does.
_WAITING_KEYS, _LARGE_SUM_KEYS = 1_000_000, 3_000_000
# Sorting out words takes some 15 times their size.
_WAITING_WORD_BYTES = 400_000
# Linux gives the pages faster all at once than one by one.
_PAGES = mmap.MAP_PRIVATE | getattr(mmap, "MAP_POPULATE", 0)


class Tally:
    def __init__(self) -> None:
        self._shards = [NO_COUNTS] * len(_SHARD_STARTS)
        self._waiting: list[Counts] = []
        self._words, self._waiting_words = b"", b""
        self._word_keys = np.zeros(0, np.uint64)

    def add(self, counts: Counts, words: bytes) -> None:
        self._waiting.append(counts)
        if _size(self._waiting) > _WAITING_KEYS + max(_size(self._shards) - _LARGE_SUM_KEYS, 0):
            self._add_waiting()
        self._waiting_words += words
        if len(self._waiting_words) > max(_WAITING_WORD_BYTES, len(self._word_keys)):
            self._add_waiting_words()

    def total(self) -> tuple[Counts, bytes]:
        """The counts, and the words, of which a few may come twice. The tally is spent."""
        words = self._words + self._waiting_words
        if len(self._waiting) == 1 and not _size(self._shards):
            return self._waiting[0], words
        self._add_waiting()
        shards, self._shards = self._shards, []
        return joined(shards), words

    def _add_waiting(self) -> None:
        for place, pieces in enumerate(zip(*map(_in_shards, self._waiting), strict=True)):
            self._shards[place] = _stored(summed([self._shards[place], *pieces]))
        self._waiting = []

    def _add_waiting_words(self) -> None:
        keys, words = lexicon.words_by_key(self._waiting_words)
        places, is_known = locate(self._word_keys, keys)
        self._word_keys = np.insert(self._word_keys, places[~is_known], keys[~is_known])
        self._words, self._waiting_words = self._words + words.select(~is_known).lines(), b""


def _size(pieces: list[Counts]) -> int:
    return sum(len(piece.keys) for piece in pieces)


def _in_shards(counts: Counts) -> list[Counts]:
    edges = [*counts.keys.searchsorted(_SHARD_STARTS).tolist(), len(counts.keys)]
    return [counts.between(start, end) for start, end in pairwise(edges)]


def _stored(counts: Counts) -> Counts:
    """A copy in the smallest types that hold it, negative or not.

    It has pages of its own. In the heap, shards that keep growing leave holes as large as they are.
    """
    kinds = [counts.keys.dtype, *map(signed_type, counts[1:])]
    copies = []
    for array, kind in zip(counts, kinds, strict=True):
        pages = mmap.mmap(-1, array.size * kind.itemsize + 1, flags=_PAGES)
        copies.append(np.frombuffer(pages, kind, array.size).reshape(array.shape))
        copies[-1][:] = array
    return Counts(*copies)
