"""How short a message is, which tells much where its few words tell little.

This is thermometer encoding: the size is compared with many thresholds, and each comparison is a feature. Messages
of nearly the same size then share nearly all of them, which ranges side by side would not. Many thresholds and a
small weight rank as well as few and a large one, and cap what a size that only spam has had can do to a short ham.
Counts of capitals, links and images ranked a little better, but made spam of unfamiliar receipts.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from spamnb.text.batch import Batch
from spamnb.text.keys import LENGTH, Namespace, hash_all
from spamnb.util.arrays import Array, sums_between

# Chosen on splits of the training halves (docs/internals/accuracy.md). There are eight thresholds for each doubling.
_BYTES = np.array([round(2 ** (step / 8)) for step in range(32, 65)])
_WORDS = np.array(sorted({round(2 ** (step / 8)) for step in range(16, 49)}))
_BEGINS_A_WORD = np.array([byte > 127 or chr(byte).isalnum() for byte in range(256)])


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """For each threshold, a feature that says whether the message reaches it."""
    tokens = batch.tokens.words
    edges = tokens.passages.searchsorted(np.arange(len(batch.passages) + 1))
    lengths = sums_between(tokens.lengths, edges[::2])
    words = sums_between(_BEGINS_A_WORD.take(batch.tokens.first_bytes), edges)[1::2]
    rows = lengths.nonzero()[0]
    reached = np.concatenate([lengths[rows, None] >= _BYTES, words[rows, None] >= _WORDS], axis=1)
    chosen = (2 * np.arange(reached.shape[1]) + reached).ravel()
    names, hashes = _thresholds()
    yield Namespace(LENGTH, "length", hashes[chosen], rows.repeat(reached.shape[1]), lambda index: names[chosen[index]])


def every_feature() -> Namespace:
    """All the features of length that any message can have."""
    names, hashes = _thresholds()
    return Namespace(LENGTH, "length", hashes, np.zeros(len(names), np.intp), names.__getitem__)


@cache
def _thresholds() -> tuple[list[str], Array]:
    """Two names and hashes for each threshold: one for under it, and one for at least it."""
    thresholds = [f"{bound} bytes" for bound in _BYTES] + [f"{bound} words" for bound in _WORDS]
    names = [f"{side} {threshold}" for threshold in thresholds for side in ("under", "at least")]
    return names, hash_all([name.encode() for name in names])
