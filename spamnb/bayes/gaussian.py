"""Naive Bayes over measurements that follow a normal curve in each class."""

import math
from numbers import Real
from typing import Any

import numpy as np

from spamnb.bayes.estimator import Estimator
from spamnb.util.arrays import Array


class GaussianNB(Estimator):
    """P(value | class) is the normal density with the class's mean and variance for that feature."""

    # Added to every variance, as a share of the widest feature's, so that none is zero. The figure is
    # scikit-learn's. It stands on the class for the pickles of 0.1.0, which lack it.
    var_smoothing = 1e-9

    def __init__(self, *, var_smoothing: float = var_smoothing) -> None:
        self.var_smoothing = var_smoothing

    @property
    def theta_(self) -> Array:
        """The mean of each feature in each class."""
        return self._means

    @property
    def var_(self) -> Array:
        """The smoothed variance of each feature in each class."""
        sizes = self.class_count_[:, None]
        between = sizes * (self._means - np.average(self._means, axis=0, weights=self.class_count_)) ** 2
        widest = (self._squares + between).sum(axis=0).max() / sizes.sum()
        # With no variance anywhere, any floor gives the same posterior: the prior.
        return np.asarray(self._squares / np.where(sizes > 0, sizes, 1) + (self.var_smoothing * widest or 1.0))

    def _check_parameters(self) -> None:
        if not (isinstance(self.var_smoothing, Real) and 0 < self.var_smoothing < math.inf):
            raise ValueError(f"var_smoothing must be a number above 0, not {self.var_smoothing!r}")

    def _reset(self) -> None:
        self._means = np.zeros((len(self.classes_), self.n_features_in_))
        self._squares = np.zeros_like(self._means)

    def _count(self, rows: Any, membership: Array) -> None:
        # Squared deviations merge without the cancellation that a sum of squares suffers.
        for index in np.flatnonzero(membership.any(axis=1)):
            belongs = membership[index] > 0
            new, weights = rows[belongs], membership[index, belongs]
            mean = np.average(new, axis=0, weights=weights)
            share = weights.sum() / (weights.sum() + self.class_count_[index])
            shift = mean - self._means[index]
            self._squares[index] += weights @ (new - mean) ** 2 + shift**2 * self.class_count_[index] * share
            self._means[index] += shift * share

    def _log_likelihood(self, rows: Any) -> Array:
        variances = self.var_
        distances = [
            ((rows - mean) ** 2 / spread).sum(axis=1) for mean, spread in zip(self._means, variances, strict=True)
        ]
        return np.asarray(-0.5 * (np.log(2 * np.pi * variances).sum(axis=1) + np.transpose(distances)))
