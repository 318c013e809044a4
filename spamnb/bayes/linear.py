"""The one way to count and to score that the multinomial and Bernoulli models share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from spamnb.bayes.algorithm import Algorithm, Groups, Statistics
from spamnb.bayes.counts import Totals
from spamnb.bayes.estimator import DiscreteEstimator
from spamnb.bayes.formulas import dot, log_prior
from spamnb.util.arrays import Array, Cells


class LinearNB(DiscreteEstimator, Algorithm):
    """A model whose log-likelihood is an intercept, plus a coefficient times the value of each feature.

    As an estimator it keeps its own counts. For the engine, a store keeps them and passes them in.
    Both count with `count_by_class`, and score with `_weighted_sums`.
    """

    _takes_sparse = True

    @property
    @abstractmethod
    def feature_count_(self) -> Array:
        """The sum of each feature's values in each class, as `fit` has counted them."""

    @abstractmethod
    def _stored_count(self, learned: Statistics) -> Array:
        """The one of a store's tables that corresponds to `feature_count_`."""

    @abstractmethod
    def _coefficients(self, feature_count: Array, totals: Totals) -> Array:
        """What a value of 1 adds to the log-likelihood, for each class and feature."""

    def _intercepts(self, feature_count: Callable[[], Array], totals: Totals) -> Array:
        """Each class's log-likelihood of a row of zeros."""
        return np.zeros(len(totals.messages))

    def _values(self, vectors: Any) -> Any:
        """The vectors as this model sees them."""
        return vectors

    def _weighted_sums(self, vectors: Any, coefficients: Array) -> Array:
        return dot(self._values(vectors), coefficients.T)

    # For the engine

    def count(self, vectors: Any, membership: Array, groups: Groups) -> tuple[Array, Array]:
        return count_by_class(binarise(vectors), membership), count_by_class(vectors, membership)

    def scores(self, vectors: Cells, learned: Statistics) -> Array:
        ham, spam = self._weighted_sums(vectors, self._known_coefficients(learned)).T
        # These models treat all features alike, so the whole score stands in the first group.
        return np.pad((spam - ham)[:, None], ((0, 0), (0, len(learned.groups.sizes) - 1)))

    def contributions(self, vector: Array, learned: Statistics) -> Array:
        ham, spam = self._known_coefficients(learned) * self._values(vector)
        return np.asarray(spam - ham)

    def baseline(self, totals: Totals, whole_model: Callable[[], Statistics]) -> float:
        intercepts = self._intercepts(lambda: self._stored_count(whole_model()), totals)
        ham, spam = intercepts + log_prior(totals.messages, self.prior, self.alpha)
        return float(spam - ham)

    def _known_coefficients(self, learned: Statistics) -> Array:
        """A feature outside the vocabulary is ignored."""
        return np.where(learned.documents() > 0, self._coefficients(self._stored_count(learned), learned.totals), 0.0)

    # As an estimator

    def _count(self, rows: Any, membership: Array) -> None:
        self.feature_count_[:] += count_by_class(self._values(rows), membership)

    def _log_likelihood(self, rows: Any) -> Array:
        totals = self._totals()
        sums = self._weighted_sums(rows, self._coefficients(self.feature_count_, totals))
        return np.asarray(sums + self._intercepts(lambda: self.feature_count_, totals))

    def _totals(self) -> Totals:
        class_totals = self.feature_count_.sum(axis=1, keepdims=True)
        return Totals(self.class_count_, np.array([self.n_features_in_]), class_totals)


def count_by_class(vectors: Any, membership: Array) -> Array:
    """The sum of each column over the rows of each class."""
    return np.asarray(membership @ vectors)


def binarise(vectors: Any) -> Any:
    """Whether each cell is above 0. scipy sorts a sparse matrix in place to compare it, so it gets a copy."""
    if isinstance(vectors, Cells):
        return vectors._replace(values=vectors.values > 0)
    return (vectors if isinstance(vectors, np.ndarray) else vectors.copy()) > 0
