"""A feature's key is the 64-bit number that stands for it in a model.

The top bits name the feature's group, and a hash follows. The lowest twelve bits are zero, which leaves
room for a message's row while a batch is sorted into a matrix.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from spamnb.util.arrays import Array, run_lengths

SPARE_BITS = 12

# The weighted model scores each group by itself. The first three take two bits, as feature version 1
# fixed them; the other four share the remaining quarter of the keys, and take four.
_GROUP_STARTS = np.array([0x0, 0x4, 0x8, 0xC, 0xD, 0xE, 0xF], np.uint64) << np.uint64(60)
GROUPS = len(_GROUP_STARTS)
CONTENT, HEADERS, OPENING, ATTACHMENTS, SENDER, CHARACTERS, LENGTH = range(GROUPS)
# Chosen on splits of the training halves (docs/internals/accuracy.md).
GROUP_WEIGHTS = np.array([1.0, 1.0, 0.5, 0.25, 0.5, 0.4, 0.15])
# The groups that come from a message's text, and so differ between its views.
IS_OF_THE_TEXT = np.array([group in (CONTENT, OPENING, CHARACTERS, LENGTH) for group in range(GROUPS)])
# The kind of feature that a single word of the text is.
WORD = "word"


def feature_keys(group: int, kind: str, hashes: Array) -> Array:
    """The keys of some features of one kind, from their hashes."""
    hash_mask = (1 << (62 if group <= OPENING else 60)) - (1 << SPARE_BITS)
    salt = xxh3_64_intdigest(kind.encode()) & hash_mask | int(_GROUP_STARTS[group])
    return np.asarray(hashes & np.uint64(hash_mask) ^ np.uint64(salt))


def word_keys(hashes: Array) -> Array:
    """The keys of single words, from their hashes."""
    return feature_keys(CONTENT, WORD, hashes)


def groups_of(keys: Array) -> Array:
    """The group of each of these sorted keys."""
    return np.arange(GROUPS).repeat(group_sizes(keys))


def group_sizes(keys: Array) -> Array:
    """How many of these sorted keys each group has."""
    return run_lengths(keys.searchsorted(_GROUP_STARTS), len(keys))


def group_edges(keys: Array) -> list[int]:
    """Where each group begins among sorted keys, and where the last one ends."""
    return [*keys.searchsorted(_GROUP_STARTS).tolist(), len(keys)]


class Namespace(NamedTuple):
    """The features of one kind that were found in a batch, each as a hash and its message's row."""

    group: int
    kind: str
    """Hashed into the key, so a change of its spelling is a change of the model format."""
    hashes: Array
    rows: Array
    """The row index of each hash: the message that it came from."""
    text: Callable[[int], str]
    """Spells out the feature at an index, for people to read."""

    def keys(self) -> Array:
        """The key of each feature."""
        return feature_keys(self.group, self.kind, self.hashes)


def hash_all(texts: Sequence[bytes]) -> Array:
    """A 64-bit hash of each whole text."""
    return np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(texts))


def categorical(group: int, by_message: Sequence[Sequence[str]]) -> Namespace:
    """Categorical features, each of which is a whole statement, such as 'HTML tag: font'."""
    statements = [statement for statements in by_message for statement in statements]
    hashes = hash_all([statement.encode(errors="replace") for statement in statements])
    rows = np.arange(len(by_message)).repeat(list(map(len, by_message)))
    return Namespace(group, "", hashes, rows, statements.__getitem__)
