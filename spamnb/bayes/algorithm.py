"""What the engine asks of a Naive Bayes model: count a matrix of messages, and score one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np

from spamnb.bayes.counts import Totals
from spamnb.util.arrays import Array, Cells


class Groups(NamedTuple):
    """Divides a matrix's columns into consecutive groups, which the weighted model scores separately."""

    sizes: Array
    """The number of columns in each group."""
    weights: Array
    """How much each group's score counts."""

    def of_columns(self) -> Array:
        """The group of each column."""
        return np.arange(len(self.sizes)).repeat(self.sizes)


class Statistics(NamedTuple):
    """What a model has learned about the columns of one matrix. Each table has a row for ham and one for spam."""

    document_frequency: Array
    weighted_count: Array
    totals: Totals
    groups: Groups
    has_prior: Array | bool = False
    """Which columns have counts from other people's mail, and so are known even if no learned message holds them."""

    def documents(self) -> Array:
        """How many learned messages of either class hold each feature. An unknown feature has none."""
        return np.asarray(np.add(self.document_frequency[0], self.document_frequency[1], dtype=np.int64))


class Entries(NamedTuple):
    """The row and the column of each cell of a binary matrix that is not zero."""

    rows: Array
    columns: Array
    height: int
    is_learned: Array
    """Whether each entry was counted when its row was learned."""


class Algorithm(ABC):
    """A model of ham and spam whose counts a store keeps.

    `vectors` has a row for each message and a column for each feature. To be counted, it is a `scipy.sparse`
    array or, for a few messages, a dense one. A score above 0 leans towards spam.
    """

    # Laplace's rule of succession.
    default_alpha: ClassVar[float] = 1.0
    default_prior: ClassVar[str] = "empirical"
    takes_binary_vectors: ClassVar[bool] = False
    needs_calibration: ClassVar[bool] = False
    """If so, it has `leave_one_out_scores`, and its scores are not log-odds until they are calibrated."""
    fewest_messages: ClassVar[int] = 1
    """With fewer learned messages than this in a class, every verdict is 'unsure'."""

    alpha: float
    prior: str

    @abstractmethod
    def __init__(self, alpha: float, *, prior: str) -> None: ...

    @abstractmethod
    def count(self, vectors: Any, membership: Array, groups: Groups) -> tuple[Array, Array]:
        """What some messages add to the document frequencies, and to the weighted counts.

        `membership` has a row for each class and a column for each message: 1 adds it, and -1 takes it away.
        """

    @abstractmethod
    def scores(self, vectors: Cells, learned: Statistics) -> Array:
        """Each message's score without the baseline, in parts that add up to it: a column for each group."""

    @abstractmethod
    def contributions(self, vector: Array, learned: Statistics) -> Array:
        """Each feature's part of one message's score."""

    def baseline(self, totals: Totals, whole_model: Callable[[], Statistics]) -> float:
        """The score of a message with no known feature. Calling `whole_model` reads all of the model."""
        return 0.0

    def leave_one_out_scores(
        self, entries: Entries, views: Sequence[Array], label: int, learned: Statistics, min_df: int
    ) -> list[Array]:
        """The group scores that some learned messages of one class would each get, had it not been learned.

        There is a table of them for each of `views`, which gives the indexes of the entries to be scored.
        """
        raise NotImplementedError


def algorithm_class(name: str) -> type[Algorithm]:
    """The class behind a name in `choices.ALGORITHMS`: MultinomialNB of multinomial.py, and so on."""
    found: type[Algorithm] = getattr(import_module(f"spamnb.bayes.{name}"), f"{name.title()}NB")
    return found
