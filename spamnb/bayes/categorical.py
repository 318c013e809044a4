"""Naive Bayes over features that each take one of a few values."""

import warnings
from typing import Any

import numpy as np

from spamnb.bayes.estimator import DiscreteEstimator
from spamnb.bayes.formulas import log_smoothed
from spamnb.util.arrays import Array

_MOST_VALUES = 1_000_000


class CategoricalNB(DiscreteEstimator):
    """P(value | class) = (count + alpha) / (the class's rows + the feature's number of values * alpha).

    A feature's values are 0, 1, ... up to the largest seen. A larger one has a count of 0.
    """

    def _check_values(self, values: Array) -> None:
        if (values < 0).any():
            raise ValueError("Negative values in data: CategoricalNB takes values coded as whole numbers from 0")
        if (values >= _MOST_VALUES).any():
            raise ValueError(f"CategoricalNB takes values coded as whole numbers from 0 to {_MOST_VALUES - 1:,}")
        # scikit-learn's checks demand that fractions be taken.
        if (values % 1 != 0).any():
            warnings.warn("CategoricalNB takes whole numbers, and rounds the fractions in X down", stacklevel=2)

    def _reset(self) -> None:
        self._counts = [np.zeros((len(self.classes_), 0)) for _ in range(self.n_features_in_)]

    def _count(self, rows: Any, membership: Array) -> None:
        # A row of no weight must not add a value to those that a feature has.
        counted = membership.any(axis=0)
        classes, weights = membership.argmax(axis=0)[counted], membership.sum(axis=0)[counted]
        for feature, values in enumerate(rows[counted].astype(int).T):
            counts = self._counts[feature]
            counts = np.pad(counts, ((0, 0), (0, max(0, values.max(initial=0) + 1 - counts.shape[1]))))
            np.add.at(counts, (classes, values), weights)
            self._counts[feature] = counts

    def _log_likelihood(self, rows: Any) -> Array:
        total = np.zeros((len(self.classes_), len(rows)))
        for counts, values in zip(self._counts, rows.astype(int).T, strict=True):
            seen = counts.take(values, axis=1, mode="clip") * (values < counts.shape[1])
            total += log_smoothed(seen, self.class_count_[:, None], counts.shape[1], self.alpha)
        return total.T
