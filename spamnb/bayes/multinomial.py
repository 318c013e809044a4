"""Naive Bayes over how often each feature occurs."""

from typing import Any

import numpy as np

from spamnb.bayes.algorithm import Algorithm
from spamnb.bayes.counts import Counts, Totals
from spamnb.bayes.estimator import DiscreteEstimator
from spamnb.bayes.formulas import dot, log_smoothed
from spamnb.util.arrays import Array


class MultinomialNB(DiscreteEstimator, Algorithm):
    """P(feature | class) = (count + alpha) / (all the class's counts + features * alpha)."""

    _takes_sparse = True

    @property
    def feature_count_(self) -> Array:
        return self._counts

    @property
    def feature_log_prob_(self) -> Array:
        return self._feature_log_prob(self._counts, self._counts.sum(axis=1), self.n_features_in_)

    def scores(self, vectors: Any, counts: Counts, totals: Totals) -> Array:
        return dot(vectors, self._feature_weights(counts, totals))

    def contributions(self, vector: Array, counts: Counts, totals: Totals) -> Array:
        return np.asarray(vector * self._feature_weights(counts, totals))

    def _feature_weights(self, counts: Counts, totals: Totals) -> Array:
        ham, spam = self._feature_log_prob(
            counts.weighted_count, totals.weighted_count.sum(axis=1), max(totals.vocabulary.sum(), 1)
        )
        return np.where(counts.documents() > 0, spam - ham, 0.0)

    def _feature_log_prob(self, occurrences: Array, class_totals: Array, features: int) -> Array:
        return log_smoothed(occurrences, class_totals[:, None], features, self.alpha)

    def _check_values(self, values: Array) -> None:
        if values.min(initial=0) < 0:
            raise ValueError("Negative values in data: MultinomialNB takes counts, which are never negative")

    def _reset(self) -> None:
        self._counts = np.zeros((len(self.classes_), self.n_features_in_))

    def _count(self, rows: Any, membership: Array) -> None:
        self._counts += self._occurrences(rows, membership)

    def _log_likelihood(self, rows: Any) -> Array:
        return np.asarray(rows @ self.feature_log_prob_.T)
