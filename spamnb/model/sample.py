"""The features of some learned messages, kept so that the calibration can be fitted again without the mail.

The messages with the lowest digests are chosen. That is a fair sample, and the same one however
the model was put together.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spamnb.arrays import Array
from spamnb.items import LABELS, Label
from spamnb.model.ledger import split_digests
from spamnb.text.matrix import Matrix

_FITTED_A_CLASS = 1_000
# They take the place of sampled messages that are unlearned.
_SPARE_A_CLASS = 50
MOST_FEATURES = 10_000
_BATCH = 256


class Sample(NamedTuple):
    digests: bytes = b""
    sizes: Array = np.zeros(0, np.uint32)
    keys: Array = np.zeros(0, np.uint64)

    @classmethod
    def of(cls, candidates: Mapping[bytes, Array], labels: Mapping[bytes, Label]) -> "Sample":
        digests = sorted(digest for chosen in lowest(candidates, labels) for digest in chosen)
        sizes = np.array([len(candidates[digest]) for digest in digests], np.uint32)
        return cls(b"".join(digests), sizes, np.concatenate([cls().keys, *(candidates[digest] for digest in digests)]))

    def by_digest(self) -> dict[bytes, Array]:
        edges = pairwise([0, *self.sizes.cumsum().tolist()])
        return dict(zip(split_digests(self.digests), (self.keys[start:end] for start, end in edges), strict=True))

    def batches(self, labels: Mapping[bytes, Label]) -> Iterator[tuple[int, Matrix]]:
        """The messages to fit on, as matrices of one class each."""
        keys = self.by_digest()
        for label, digests in enumerate(lowest(keys, labels)):
            fitted = [keys[digest] for digest in digests[:_FITTED_A_CLASS]]
            for start in range(0, len(fitted), _BATCH):
                batch = fitted[start : start + _BATCH]
                placed = [held | np.uint64(row) for row, held in enumerate(batch)]
                yield label, Matrix.of(np.concatenate(placed), len(batch))


def lowest(candidates: Mapping[bytes, Array], labels: Mapping[bytes, Label]) -> list[list[bytes]]:
    """For each class, the digests that belong in the sample."""
    ordered = sorted(candidates)
    return [[d for d in ordered if labels.get(d) == label][: _FITTED_A_CLASS + _SPARE_A_CLASS] for label in LABELS]


def ceiling(chosen: list[bytes]) -> bytes | None:
    """The digest that a newcomer must be under to join one class's sample. None while it has room."""
    return chosen[-1] if len(chosen) == _FITTED_A_CLASS + _SPARE_A_CLASS else None
