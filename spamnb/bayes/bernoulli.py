"""Naive Bayes over which features are present, and which absent."""

from typing import Any

import numpy as np

from spamnb.arrays import Array
from spamnb.bayes.estimator import DiscreteEstimator
from spamnb.bayes.formulas import bernoulli_terms


class BernoulliNB(DiscreteEstimator):
    """P(present | class) = (rows holding it + alpha) / (the class's rows + 2 alpha). Above 0 is present."""

    _takes_sparse = True

    def _reset(self) -> None:
        self._holding = np.zeros((len(self.classes_), self.n_features_in_))

    def _count(self, rows: Any, membership: Array) -> None:
        self._holding += membership @ (rows > 0)

    def _log_likelihood(self, rows: Any) -> Array:
        absent, presence = bernoulli_terms(self._holding, self.class_count_, self.alpha)
        return np.asarray((rows > 0) @ presence.T + absent.sum(axis=1))
