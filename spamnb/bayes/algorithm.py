"""What the engine asks of a Naive Bayes model: count a batch, derive each feature's weight, and score."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from spamnb.bayes.counts import Counts, Totals
from spamnb.bayes.formulas import log_prior
from spamnb.text.matrix import Matrix
from spamnb.util.arrays import Array


class Algorithm(ABC):
    """A model of ham and spam whose counts a store keeps.

    `vectors` has a row for each message and a column for each key of `counts`. It is a `scipy.sparse`
    array, or for a few messages a dense one.
    """

    # Laplace's rule of succession.
    default_alpha: ClassVar[float] = 1.0
    default_prior: ClassVar[str] = "empirical"
    takes_binary_vectors: ClassVar[bool] = False
    needs_calibration: ClassVar[bool] = False
    """If so, it has `leave_one_out_scores`, and its scores are not log-odds until they are calibrated."""
    fewest_messages: ClassVar[int] = 1
    """In each class, for any verdict but 'unsure'."""

    alpha: float
    prior: str

    @abstractmethod
    def __init__(self, alpha: float, *, prior: str) -> None: ...

    def count(self, vectors: Any, keys: Array, membership: Array) -> Counts:
        """The change that a batch makes. `membership` is classes by messages: 1 to add, -1 to take away."""
        return Counts(keys, self._document_frequency(vectors, membership), self._occurrences(vectors, membership))

    @abstractmethod
    def scores(self, vectors: Any, counts: Counts, totals: Totals) -> Array:
        """Each message's score, without the baseline. A feature with no counts is unknown."""

    @abstractmethod
    def contributions(self, vector: Array, counts: Counts, totals: Totals) -> Array:
        """Each feature's part of one message's score."""

    def baseline(self, totals: Totals, all_counts: Callable[[], Counts]) -> float:
        """The score of a message with no known feature. `all_counts` reads the whole model."""
        ham, spam = log_prior(totals.messages, self.prior, self.alpha)
        return float(spam - ham)

    def leave_one_out_scores(self, matrix: Matrix, label: int, counts: Counts, totals: Totals, min_df: int) -> Array:
        """The scores that learned messages of one class would get, had each not been learned."""
        raise NotImplementedError

    @staticmethod
    def _occurrences(vectors: Any, membership: Array) -> Array:
        return np.asarray(membership @ vectors)

    @staticmethod
    def _document_frequency(vectors: Any, membership: Array) -> Array:
        return np.asarray(membership @ (vectors > 0))


def algorithm_class(name: str) -> type[Algorithm]:
    """The class behind a name in `choices.ALGORITHMS`: MultinomialNB of multinomial.py, and so on."""
    found: type[Algorithm] = getattr(import_module(f"spamnb.bayes.{name}"), f"{name.title()}NB")
    return found
