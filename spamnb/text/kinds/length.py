"""How short a message is, which tells much where its few words tell little.

Its size is compared with a ladder of powers of two, and each comparison is a feature. Messages of nearly
the same size then share nearly all of them, which ranges side by side would not. Counts of capitals, links
and images ranked a little better, but made spam of any ham that was richer than the ham a model knew.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from spamnb.arrays import Array
from spamnb.text.batch import Batch
from spamnb.text.keys import LENGTH
from spamnb.text.namespace import Namespace, hash_all

# Chosen on splits of the training halves (docs/accuracy.md). Past the last rungs, all mail is alike.
_BYTES, _WORDS = 1 << np.arange(9), 1 << np.arange(7)
_BEGINS_A_WORD = np.array([byte > 127 or chr(byte).isalnum() for byte in range(256)])


def namespaces(batch: Batch) -> Iterator[Namespace]:
    tokens, size = batch.tokens.words, len(batch.messages)
    lengths = np.bincount(batch.rows, tokens.lengths, size)
    words = np.bincount(tokens.passages, _BEGINS_A_WORD.take(tokens.byte(0)), 2 * size)[1::2]
    rows = lengths.nonzero()[0]
    reached = np.concatenate([lengths[rows, None] >= _BYTES, words[rows, None] >= _WORDS], axis=1)
    chosen = (2 * np.arange(reached.shape[1]) + reached).ravel()
    names, hashes = _rungs()
    yield Namespace(LENGTH, "length", hashes[chosen], rows.repeat(reached.shape[1]), lambda index: names[chosen[index]])


def every_feature() -> Namespace:
    names, hashes = _rungs()
    return Namespace(LENGTH, "length", hashes, np.zeros(len(names), np.intp), names.__getitem__)


@cache
def _rungs() -> tuple[list[str], Array]:
    """Two names and hashes a rung: for below it, and for not."""
    rungs = [f"{bound} bytes" for bound in _BYTES] + [f"{bound} words" for bound in _WORDS]
    names = [f"{side} {rung}" for rung in rungs for side in ("under", "at least")]
    return names, hash_all([name.encode() for name in names])
