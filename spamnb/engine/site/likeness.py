"""Estimates how much alike messages are, from a small sample of each one's features (a bottom-k MinHash sketch)."""

from collections.abc import Sequence

import numpy as np

from spamnb.text.keys import ATTACHMENTS, CONTENT, SPARE_BITS, groups_of
from spamnb.util.arrays import Array

# With so many, an estimate's standard error is at most 0.045.
_SIZE = 128
_HASH = np.dtype("<u4")
# Two messages that are only a picture or a link have little content, so their headers must agree too.
_FEWEST_FEATURES = 20


def sketch(keys: Array) -> bytes:
    """Return the sketch of a message that has these sorted feature keys."""
    content = keys[np.isin(groups_of(keys), (CONTENT, ATTACHMENTS))]
    hashes = (content if len(content) >= _FEWEST_FEATURES else keys) >> np.uint64(SPARE_BITS)
    return np.unique(hashes.astype(_HASH))[:_SIZE].tobytes()


def similarities(one: bytes, others: Sequence[bytes]) -> Array:
    """Estimate, for each other sketch, the share of the two messages' features that both have."""
    mine, theirs = np.frombuffer(one, _HASH), np.frombuffer(b"".join(others), _HASH)
    owners = np.arange(len(others)).repeat([len(other) // _HASH.itemsize for other in others])
    # Two sketches can be compared only up to the highest hash that both would have kept.
    highest = np.minimum(np.array(list(map(_highest, others)), _HASH), _highest(one))
    shared = np.bincount(owners, np.isin(theirs, mine), len(others))
    sizes = np.bincount(owners, theirs <= highest[owners], len(others)) + mine.searchsorted(highest, side="right")
    return np.asarray(shared / np.maximum(sizes - shared, 1))


def _highest(sketched: bytes) -> int:
    is_full = len(sketched) == _SIZE * _HASH.itemsize
    return int.from_bytes(sketched[-_HASH.itemsize :], "little") if is_full else int(np.iinfo(_HASH).max)
