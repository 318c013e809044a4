"""A kind of feature, as found in a batch of messages."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from spamnb.arrays import Array

# The weighted model scores each group by itself.
CONTENT, SENDING, OPENING = GROUPS = range(3)


class Family(NamedTuple):
    group: int
    kind: str
    """Hashed into the key, so a change of its spelling is a change of the model format."""
    hashes: Array
    owners: Array
    """The message that each hash came from."""
    text: Callable[[int], str]


def hash_all(texts: Sequence[bytes]) -> Array:
    return np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(texts))


def owners_of(lists: Sequence[Sequence[object]]) -> Array:
    """For the items of one list a message, taken in a row, whose they are."""
    return np.arange(len(lists)).repeat([len(items) for items in lists])


def facts(group: int, by_message: Sequence[Sequence[str]]) -> Family:
    """Features that are whole statements, such as 'HTML tag: font'."""
    statements = [statement for statements in by_message for statement in statements]
    hashes = hash_all([statement.encode(errors="replace") for statement in statements])
    return Family(group, "", hashes, owners_of(by_message), statements.__getitem__)
