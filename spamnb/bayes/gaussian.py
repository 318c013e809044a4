"""Naive Bayes over measurements that follow a normal curve in each class."""

from typing import Any

import numpy as np

from spamnb.arrays import Array
from spamnb.bayes.estimator import Estimator

# Added to every variance, as a share of the widest feature's, so that none is zero.
_VARIANCE_FLOOR = 1e-9


class GaussianNB(Estimator):
    """P(value | class) is the normal density with the class's mean and variance for that feature."""

    def _reset(self) -> None:
        self._means = np.zeros((len(self.classes_), self.n_features_in_))
        self._squares = np.zeros_like(self._means)

    def _count(self, rows: Any, membership: Array) -> None:
        # Squared deviations merge without the cancellation that a sum of squares suffers.
        for index in np.flatnonzero(membership.any(axis=1)):
            new = rows[membership[index] > 0]
            share = len(new) / (len(new) + self.class_count_[index])
            shift = new.mean(axis=0) - self._means[index]
            self._squares[index] += new.var(axis=0) * len(new) + shift**2 * self.class_count_[index] * share
            self._means[index] += shift * share

    def _log_likelihood(self, rows: Any) -> Array:
        sizes = self.class_count_[:, None]
        between = sizes * (self._means - np.average(self._means, axis=0, weights=self.class_count_)) ** 2
        widest = (self._squares + between).sum(axis=0).max() / sizes.sum()
        # With no variance anywhere, any floor gives the same posterior: the prior.
        variances = self._squares / np.maximum(sizes, 1) + (_VARIANCE_FLOOR * widest or 1.0)
        distances = [
            ((rows - mean) ** 2 / spread).sum(axis=1) for mean, spread in zip(self._means, variances, strict=True)
        ]
        return np.asarray(-0.5 * (np.log(2 * np.pi * variances).sum(axis=1) + np.transpose(distances)))
