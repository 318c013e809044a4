"""Naive Bayes over which features are present, and which absent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spamnb.bayes.algorithm import Algorithm
from spamnb.bayes.counts import Counts, Totals
from spamnb.bayes.estimator import DiscreteEstimator
from spamnb.bayes.formulas import dot, log_smoothed
from spamnb.util.arrays import Array


class BernoulliNB(DiscreteEstimator, Algorithm):
    """P(present | class) = (rows holding it + alpha) / (the class's rows + 2 alpha). Above 0 is present."""

    _takes_sparse = True

    @property
    def feature_count_(self) -> Array:
        return self._holding

    @property
    def feature_log_prob_(self) -> Array:
        absent, presence = self._feature_log_prob(self._holding, self.class_count_)
        return np.asarray(absent + presence)

    def scores(self, vectors: Any, counts: Counts, totals: Totals) -> Array:
        return dot(vectors > 0, self._feature_weights(counts, totals))

    def contributions(self, vector: Array, counts: Counts, totals: Totals) -> Array:
        return np.asarray((vector > 0) * self._feature_weights(counts, totals))

    def baseline(self, totals: Totals, all_counts: Callable[[], Counts]) -> float:
        ham, spam = self._feature_log_prob(all_counts().document_frequency, totals.messages)[0].sum(axis=1)
        return super().baseline(totals, all_counts) + float(spam - ham)

    def _feature_weights(self, counts: Counts, totals: Totals) -> Array:
        ham, spam = self._feature_log_prob(counts.document_frequency, totals.messages)[1]
        return np.where(counts.documents() > 0, spam - ham, 0.0)

    def _feature_log_prob(self, document_frequency: Array, class_sizes: Array) -> tuple[Array, Array]:
        """For each class and feature: log P(absent), and what the feature's presence adds to that."""
        sizes = class_sizes[:, None]
        # After pruning and unlearning, a feature may outnumber its class.
        present = np.minimum(document_frequency, sizes)
        absent = log_smoothed(sizes - present, sizes, 2, self.alpha)
        return absent, log_smoothed(present, sizes, 2, self.alpha) - absent

    def _reset(self) -> None:
        # Pickles of 0.1.0 hold the document frequencies under this name.
        self._holding = np.zeros((len(self.classes_), self.n_features_in_))

    def _count(self, rows: Any, membership: Array) -> None:
        self._holding += self._occurrences(_present(rows), membership)

    def _log_likelihood(self, rows: Any) -> Array:
        absent, presence = self._feature_log_prob(self._holding, self.class_count_)
        return np.asarray(_present(rows) @ presence.T + absent.sum(axis=1))


def _present(rows: Any) -> Any:
    """`rows > 0`. On a sparse matrix that would be several times slower, and would sort the caller's own indices."""
    if isinstance(rows, np.ndarray):
        return rows > 0
    if not rows.has_canonical_format:
        # A cell may be stored in several pieces. Comparing with a matrix of zeros adds them up without a sort.
        return rows > type(rows)(rows.shape, dtype=rows.dtype)
    return type(rows)(((rows.data > 0).astype(float), rows.indices, rows.indptr), rows.shape)
