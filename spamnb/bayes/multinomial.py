"""Naive Bayes over how often each feature occurs."""

import numpy as np

from spamnb.bayes.algorithm import Statistics
from spamnb.bayes.counts import Totals
from spamnb.bayes.formulas import log_smoothed
from spamnb.bayes.linear import LinearNB
from spamnb.util.arrays import Array


class MultinomialNB(LinearNB):
    """The multinomial model: P(feature | class) = (count + alpha) / (all the class's counts + features * alpha)."""

    @property
    def feature_count_(self) -> Array:
        """How often each feature occurred in each class."""
        return self._counts

    @property
    def feature_log_prob_(self) -> Array:
        """log P(feature | class), for each class and feature."""
        return self._coefficients(self._counts, self._totals())

    def _stored_count(self, learned: Statistics) -> Array:
        return learned.weighted_count

    def _coefficients(self, feature_count: Array, totals: Totals) -> Array:
        class_totals = totals.weighted_count.sum(axis=1, keepdims=True)
        return log_smoothed(feature_count, class_totals, max(totals.vocabulary.sum(), 1), self.alpha)

    def _check_values(self, values: Array) -> None:
        if values.min(initial=0) < 0:
            raise ValueError("Negative values in data: MultinomialNB takes counts, which are never negative")

    def _reset(self) -> None:
        self._counts = np.zeros((len(self.classes_), self.n_features_in_))
