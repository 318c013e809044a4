"""The work on a batch of messages that needs no model, and so can run in any process."""

from typing import NamedTuple

import numpy as np

from spamnb.bayes.counts import Counts
from spamnb.mail.canonical import canonical
from spamnb.store.metadata import Metadata
from spamnb.store.sample import MOST_FEATURES
from spamnb.text.extractor import Extractor
from spamnb.text.matrix import Matrix
from spamnb.util.arrays import Array


class Assignment(NamedTuple):
    messages: list[bytes]
    """Canonical."""
    membership: Array
    """Classes by messages: 1 to add, -1 to take away."""
    for_sample: Array


class Counted(NamedTuple):
    counts: Counts
    words: bytes
    sample: dict[int, Array]
    refusals: dict[int, str]
    """Why a message could not be read. Like `sample`, by its place in the batch."""


def count(metadata: Metadata, assignment: Assignment) -> Counted:
    features, refusals = metadata.extractor().extract(assignment.messages)
    read = np.array([place for place in range(len(assignment.messages)) if place not in refusals], int)
    words, matrix, algorithm = features.words(), features.matrix(), metadata.algorithm()
    del features
    vectors = matrix.vectors(binary=algorithm.takes_binary_vectors)
    keys, frequency, weighted_count = algorithm.count(vectors, matrix.keys, assignment.membership[:, read])
    wanted = assignment.for_sample[read] & algorithm.needs_calibration
    sample = zip(read[wanted].tolist(), matrix.keys_of(wanted), strict=True)
    return Counted(
        # A batch is small enough for these, and they halve what a worker sends back.
        Counts(keys, frequency.astype(np.int16), weighted_count.astype(np.int32)),
        words,
        {place: keys for place, keys in sample if len(keys) <= MOST_FEATURES},
        refusals,
    )


def vectorise(extractor: Extractor, messages: list[bytes]) -> tuple[Matrix, dict[int, str]]:
    """The matrix of those raw messages that can be read; and by place, why the others cannot."""
    features, refusals = extractor.extract(list(map(canonical, messages)))
    return features.matrix(), refusals
