"""Naive Bayes over features that each take one of a few values."""

from typing import Any

import numpy as np

from spamnb.arrays import Array
from spamnb.bayes.estimator import DiscreteEstimator
from spamnb.bayes.formulas import log_smoothed

_MOST_VALUES = 1_000_000


class CategoricalNB(DiscreteEstimator):
    """P(value | class) = (count + alpha) / (the class's rows + the feature's number of values * alpha).

    A feature's values are 0, 1, ... up to the largest seen. A larger one has a count of 0.
    """

    def _check_values(self, values: Array) -> None:
        if ((values < 0) | (values >= _MOST_VALUES) | (values % 1 != 0)).any():
            raise ValueError(f"CategoricalNB takes values coded as whole numbers from 0 to {_MOST_VALUES - 1:,}")

    def _reset(self) -> None:
        self._counts = [np.zeros((len(self.classes_), 0)) for _ in range(self.n_features_in_)]

    def _count(self, rows: Any, membership: Array) -> None:
        classes = membership.argmax(axis=0)
        for feature, values in enumerate(rows.astype(int).T):
            counts = self._counts[feature]
            counts = np.pad(counts, ((0, 0), (0, max(0, values.max() + 1 - counts.shape[1]))))
            np.add.at(counts, (classes, values), 1)
            self._counts[feature] = counts

    def _log_likelihood(self, rows: Any) -> Array:
        total = np.zeros((len(self.classes_), len(rows)))
        for counts, values in zip(self._counts, rows.astype(int).T, strict=True):
            seen = counts.take(values, axis=1, mode="clip") * (values < counts.shape[1])
            total += log_smoothed(seen, self.class_count_[:, None], counts.shape[1], self.alpha)
        return total.T
