"""A two-class multinomial model in which neither a long document nor a heap of weak evidence can dominate.

Training scales each document to unit length. The score is a weighted mean of the features' log
ratios, in place of their sum. docs/accuracy.md gives the formulas and the reasons. The constants
were chosen on splits of the public tasks' training halves.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from spamnb.bayes.algorithm import Algorithm
from spamnb.bayes.counts import Counts, Totals
from spamnb.bayes.formulas import dot, log_smoothed
from spamnb.choices import ARRIVING
from spamnb.text.keys import GROUP_WEIGHTS, GROUPS, group_edges, group_sizes, groups_of
from spamnb.text.matrix import Matrix
from spamnb.text.vocabulary import columns_of
from spamnb.util.arrays import Array
from spamnb.verdict import FEWEST_A_CLASS

# Weighted counts are whole numbers of 1/UNIT, so that learning is exact in any order and can be undone.
UNIT = 1 << 16
# As if every document also held this much evidence for neither side: a few features cannot be sure.
_SHRINKAGE = 12.0
# A feature that was never seen speaks for neither side, so unfamiliar mail is judged with less confidence.
_UNKNOWN_WEIGHT = 0.3


class WeightedNB(Algorithm):
    default_alpha = 0.002
    default_prior = ARRIVING
    takes_binary_vectors = True
    needs_calibration = True
    fewest_messages = FEWEST_A_CLASS

    def __init__(self, alpha: float, *, prior: str) -> None:
        self.alpha, self.prior = alpha, prior

    def count(self, vectors: Any, keys: Array, membership: Array) -> Counts:
        counts = Counts.zeros(keys)
        for _, columns in _groups(keys):
            part = columns_of(vectors, columns)
            shares = _unit_share(part @ np.ones(part.shape[1], np.int64))
            # Most batches are all of one class.
            for label in np.flatnonzero(membership.any(axis=1)):
                sums = part.T @ np.stack([membership[label], membership[label] * shares], axis=1)
                counts.document_frequency[label, columns], counts.weighted_count[label, columns] = sums.T
        return counts

    def scores(self, vectors: Any, counts: Counts, totals: Totals) -> Array:
        ratios, weights = self._known_terms(counts, totals)
        terms, scores = np.stack([ratios * weights, weights], axis=1), np.zeros(vectors.shape[0])
        for group, columns in _groups(counts.keys):
            evidence, weight = dot(columns_of(vectors, columns), terms[columns]).T
            scores += GROUP_WEIGHTS[group] * evidence / (weight + _SHRINKAGE)
        return scores

    def contributions(self, vector: Array, counts: Counts, totals: Totals) -> Array:
        ratios, weights = self._known_terms(counts, totals)
        return _parts_of_means(ratios, weights * vector, groups_of(counts.keys))

    def baseline(self, totals: Totals, all_counts: Callable[[], Counts]) -> float:
        # The prior enters through the calibration.
        return 0.0

    def leave_one_out_scores(self, matrix: Matrix, label: int, counts: Counts, totals: Totals, min_df: int) -> Array:
        groups, documents = groups_of(matrix.keys), counts.documents()
        vocabulary = totals.vocabulary.take(groups)
        class_totals = totals.weighted_count.take(groups, axis=1)
        other_class = self._log_likelihood(counts.weighted_count[1 - label], class_totals[1 - label], vocabulary)
        others = np.where(documents > min_df, documents - 1, 0)
        idf = _idf(others, totals.messages.sum() - 1)
        # From here on, arrays have a value for each entry of the matrix: each message sees other counts of its class.
        spread = matrix.spread
        cells = matrix.rows * GROUPS + spread(groups)
        own = _unit_share(np.bincount(cells)).take(cells) * spread(documents > 0)
        own_class = self._log_likelihood(
            np.maximum(spread(counts.weighted_count[label]) - own, 0),
            np.maximum(spread(class_totals[label]) - np.bincount(cells, own).take(cells), 0),
            spread(vocabulary),
        )
        ratios = own_class - spread(other_class) if label else spread(other_class) - own_class
        parts = _parts_of_means(*_terms(ratios, spread(idf), spread(others > 0)), cells)
        return np.bincount(matrix.rows, parts, matrix.messages)

    def _known_terms(self, counts: Counts, totals: Totals) -> tuple[Array, Array]:
        sizes, documents = group_sizes(counts.keys), counts.documents()
        class_totals = totals.weighted_count.repeat(sizes, axis=1)
        ham, spam = self._log_likelihood(counts.weighted_count, class_totals, totals.vocabulary.repeat(sizes))
        return _terms(spam - ham, _idf(documents, totals.messages.sum()), documents > 0)

    def _log_likelihood(self, weighted_count: Array, class_totals: Array, vocabulary: Array) -> Array:
        return log_smoothed(weighted_count, class_totals, np.maximum(vocabulary, 1), self.alpha * UNIT)


def _groups(keys: Array) -> Iterator[tuple[int, slice]]:
    """The columns of each group that has any."""
    edges = pairwise(group_edges(keys))
    return ((group, slice(start, end)) for group, (start, end) in enumerate(edges) if start < end)


def _unit_share(features: Array) -> Array:
    """What each feature adds to its class, in a document with this many."""
    share: Array = np.rint(UNIT / np.sqrt(np.maximum(features, 1))).astype(np.int64)
    return share


def _idf(document_frequency: Array, documents: int) -> Array:
    """From near 0, for a feature that every document holds, to 1."""
    return np.asarray(np.log1p(documents / np.maximum(document_frequency, 1)) / np.log1p(max(documents, 1)))


def _terms(log_ratios: Array, idf: Array, is_known: Array) -> tuple[Array, Array]:
    """Each feature's log ratio, and its weight: more if it is one-sided, and more if few documents hold it."""
    return log_ratios * is_known, np.where(is_known, np.sqrt(np.abs(log_ratios)) * idf, _UNKNOWN_WEIGHT)


def _parts_of_means(ratios: Array, weights: Array, cells: Array) -> Array:
    """Each feature's part of its message's score. `cells` is the message's number times GROUPS, plus the group."""
    total_weight = np.bincount(cells, weights)
    scale = np.resize(GROUP_WEIGHTS, len(total_weight)) / (total_weight + _SHRINKAGE)
    return np.asarray(ratios * weights * scale.take(cells))
