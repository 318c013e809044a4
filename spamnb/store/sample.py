"""The features of some learned messages, kept so that the calibration can be fitted again without the mail.

The messages with the lowest digests are chosen. That is a fair sample, and the same one however
the model was put together.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from spamnb.items import LABELS
from spamnb.store.ledger import DIGEST, Entry, as_list
from spamnb.util.arrays import Array

Sample = Mapping[bytes, Array]
"""Each message's sorted keys, by its digest."""

# Enough to place a threshold that junks one ham in a thousand, and few enough to calibrate in a fifth of a second.
FITTED_A_CLASS = 1_000
# They take the place of sampled messages that are unlearned.
SPARE_A_CLASS = 50
# Some ten times an ordinary message's: a few huge ones would fill the file.
MOST_FEATURES = 10_000

LookUp = Callable[[Sequence[bytes]], list[Entry | None]]


def by_class(candidates: Sample, entries: LookUp) -> list[list[bytes]]:
    """For each class, the digests that belong in the sample, lowest first."""
    digests = sorted(candidates)
    learned = [(digest, entry.label) for digest, entry in zip(digests, entries(digests), strict=True) if entry]
    return [[digest for digest, has in learned if has == label][: FITTED_A_CLASS + SPARE_A_CLASS] for label in LABELS]


def trimmed(candidates: Sample, entries: LookUp) -> Sample:
    """Return only the candidates that belong in the sample."""
    chosen = sorted(digest for digests in by_class(candidates, entries) for digest in digests)
    return {digest: candidates[digest] for digest in chosen}


def packed(sample: Sample) -> tuple[bytes, bytes, bytes]:
    """The digests, the 32-bit number of each one's keys, and the keys."""
    sizes = np.array([len(keys) for keys in sample.values()], "<u4")
    return b"".join(sample), sizes.tobytes(), b"".join(keys.astype("<u8").tobytes() for keys in sample.values())


def unpacked(digests: bytes, sizes: bytes, keys: bytes) -> Sample:
    """Return the sample that `packed` gave. Raises ValueError."""
    all_keys, edges = np.frombuffer(keys, "<u8"), [0, *np.frombuffer(sizes, "<u4").cumsum().tolist()]
    if edges[-1] != len(all_keys):
        raise ValueError("the sample's sizes do not match its keys")
    pieces = (all_keys[start:end] for start, end in pairwise(edges))
    return dict(zip(as_list(np.frombuffer(digests, DIGEST)), pieces, strict=True))
