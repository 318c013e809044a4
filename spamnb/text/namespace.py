"""A feature namespace: the features of one kind that were found in a batch of messages."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from spamnb.text.keys import feature_keys
from spamnb.util.arrays import Array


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


def facts(group: int, by_message: Sequence[Sequence[str]]) -> Namespace:
    """Features that are whole statements, such as 'HTML tag: font'."""
    statements = [statement for statements in by_message for statement in statements]
    hashes = hash_all([statement.encode(errors="replace") for statement in statements])
    rows = np.arange(len(by_message)).repeat(list(map(len, by_message)))
    return Namespace(group, "", hashes, rows, statements.__getitem__)
