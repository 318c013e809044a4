"""Naive Bayes over how often each feature occurs."""

from typing import Any

import numpy as np

from spamnb.arrays import Array
from spamnb.bayes.estimator import DiscreteEstimator
from spamnb.bayes.formulas import log_smoothed


class MultinomialNB(DiscreteEstimator):
    """P(feature | class) = (count + alpha) / (all the class's counts + features * alpha)."""

    _takes_sparse = True

    def _check_values(self, values: Array) -> None:
        if (values < 0).any():
            raise ValueError("MultinomialNB takes counts, but X holds a negative number")

    def _reset(self) -> None:
        self._counts = np.zeros((len(self.classes_), self.n_features_in_))

    def _count(self, rows: Any, membership: Array) -> None:
        self._counts += membership @ rows

    def _log_likelihood(self, rows: Any) -> Array:
        totals = self._counts.sum(axis=1, keepdims=True)
        return np.asarray(rows @ log_smoothed(self._counts, totals, self.n_features_in_, self.alpha).T)
