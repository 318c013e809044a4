"""Orders unsure messages so that their labels settle many of the others. benchmarks/review_order.py measures it."""

from collections.abc import Sequence

import numpy as np

from spamnb.util.arrays import Array


def order(features: Sequence[Array]) -> list[int]:
    """Return the messages' positions, given each one's feature keys.

    Each comes next for being most like the messages that no earlier one is like (greedy facility location).
    So a large cluster gives the first message, and then waits until the other clusters have given theirs.
    """
    if not features:
        return []
    similarity, chosen = _similarities(features), list[int]()
    np.fill_diagonal(similarity, 0)
    covered = np.zeros(len(features))
    for _ in features:
        gains = np.maximum(similarity - covered, 0).sum(axis=1)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covered = np.maximum(covered, similarity[best])
        covered[best] = 1
    return chosen


def _similarities(features: Sequence[Array]) -> Array:
    """Return the cosine of each pair of messages, with features weighted by inverse document frequency."""
    from scipy.sparse import csr_array

    _, columns, frequencies = np.unique(np.concatenate(features), return_inverse=True, return_counts=True)
    rows = np.arange(len(features)).repeat([len(keys) for keys in features])
    weights = np.log((1 + len(features)) / frequencies)[columns]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    vectors = csr_array((weights, (rows, columns)), shape=(len(features), len(frequencies)))
    return np.asarray((vectors @ vectors.T).toarray())
