"""Feature keys: 64 bits that stand for a feature, whatever the feature version.

The top bits name the feature's group, and a hash follows. The lowest twelve bits are zero, which
leaves room for a message's place in its batch: one sort then removes repeats and orders the matrix.
"""

import numpy as np

from spamnb.util.arrays import Array, run_lengths

SPARE_BITS = 12

# The weighted model scores each group by itself. The first three take two bits, as feature version 1
# fixed them; the other four share the remaining quarter of the keys, and take four.
_GROUP_STARTS = np.array([0x0, 0x4, 0x8, 0xC, 0xD, 0xE, 0xF], np.uint64) << np.uint64(60)
GROUPS = len(_GROUP_STARTS)
CONTENT, HEADERS, OPENING, ATTACHMENTS, SENDER, CHARACTERS, LENGTH = range(GROUPS)
# Chosen on splits of the training halves (docs/accuracy.md).
GROUP_WEIGHTS = np.array([1.0, 1.0, 0.5, 0.25, 0.5, 0.4, 0.15])


def group_prefix(group: int) -> int:
    return int(_GROUP_STARTS[group])


def hash_mask(group: int) -> int:
    """The bits of a key that hold its hash."""
    return (1 << (62 if group <= OPENING else 60)) - (1 << SPARE_BITS)


def groups_of(keys: Array) -> Array:
    """Of sorted keys."""
    return np.arange(GROUPS).repeat(group_sizes(keys))


def group_sizes(keys: Array) -> Array:
    """How many of these sorted keys each group has."""
    return run_lengths(keys.searchsorted(_GROUP_STARTS), len(keys))


def group_edges(keys: Array) -> list[int]:
    """Where each group begins among sorted keys, and where the last one ends."""
    return [*keys.searchsorted(_GROUP_STARTS).tolist(), len(keys)]
