"""Naive Bayes over which features are present, and which absent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spamnb.bayes.algorithm import Statistics
from spamnb.bayes.counts import Totals
from spamnb.bayes.formulas import log_smoothed
from spamnb.bayes.linear import LinearNB, binarise
from spamnb.util.arrays import Array


class BernoulliNB(LinearNB):
    """The Bernoulli model: P(present | class) = (rows that hold it + alpha) / (the class's rows + 2 alpha)."""

    @property
    def feature_count_(self) -> Array:
        """How many rows of each class held each feature."""
        return self._holding

    @property
    def feature_log_prob_(self) -> Array:
        """log P(present | class), for each class and feature."""
        return self._log_probabilities(self._holding, self.class_count_)[0]

    def _stored_count(self, learned: Statistics) -> Array:
        return learned.document_frequency

    def _values(self, vectors: Any) -> Any:
        return binarise(vectors)

    def _coefficients(self, feature_count: Array, totals: Totals) -> Array:
        present, absent = self._log_probabilities(feature_count, totals.messages)
        return np.asarray(present - absent)

    def _intercepts(self, feature_count: Callable[[], Array], totals: Totals) -> Array:
        _, absent = self._log_probabilities(feature_count(), totals.messages)
        return np.asarray(absent.sum(axis=1))

    def _log_probabilities(self, document_frequency: Array, class_sizes: Array) -> tuple[Array, Array]:
        """log P(present) and log P(absent), for each class and feature."""
        sizes = class_sizes[:, None]
        # After pruning and unlearning, a feature may outnumber its class.
        present = np.minimum(document_frequency, sizes)
        return log_smoothed(present, sizes, 2, self.alpha), log_smoothed(sizes - present, sizes, 2, self.alpha)

    def _reset(self) -> None:
        # Pickled estimators hold the document frequencies under this name.
        self._holding = np.zeros((len(self.classes_), self.n_features_in_))
