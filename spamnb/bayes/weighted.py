"""A two-class multinomial model in which neither a long document nor a heap of weak evidence can dominate.

Training scales each document to unit length. The score is a weighted mean of the features' log
ratios, in place of their sum. docs/internals/accuracy.md gives the formulas and the reasons. The constants
were chosen on splits of the public tasks' training halves.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from spamnb.bayes.algorithm import Algorithm, Entries, Groups, Statistics
from spamnb.bayes.formulas import log_smoothed
from spamnb.choices import ARRIVING, FEWEST_A_CLASS
from spamnb.util.arrays import Array, Cells

# Weighted counts are whole numbers of 1/UNIT, so that learning is exact in any order and can be undone.
UNIT = 1 << 16
# As if every document also held this much evidence for neither side: a few features cannot be sure.
_SHRINKAGE = 12.0


class WeightedNB(Algorithm):
    """The default model. Its scores rank messages, and a calibration adds the prior and makes them log-odds."""

    default_alpha = 0.002
    default_prior = ARRIVING
    takes_binary_vectors = True
    needs_calibration = True
    fewest_messages = FEWEST_A_CLASS
    # A feature that was never seen speaks for neither side, so unfamiliar mail is judged with less confidence.
    _unknown_weight = 0.3

    def __init__(self, alpha: float, *, prior: str) -> None:
        self.alpha, self.prior = alpha, prior

    def count(self, vectors: Any, membership: Array, groups: Groups) -> tuple[Array, Array]:
        document_frequency, weighted_count = np.zeros((2, 2, vectors.shape[1]), np.int64)
        for columns in _columns_by_group(groups):
            part = vectors[:, columns]
            shares = _unit_share(part @ np.ones(part.shape[1], np.int64))
            document_frequency[:, columns], weighted_count[:, columns] = membership @ part, (membership * shares) @ part
        return document_frequency, weighted_count

    def scores(self, vectors: Cells, learned: Statistics) -> Array:
        ratios, weights = self._known_terms(learned)
        shape = vectors.height, len(learned.groups.sizes)
        bins = vectors.rows * shape[1] + learned.groups.of_columns().take(vectors.columns)

        def summed(terms: Array) -> Array:
            return np.bincount(bins, terms.take(vectors.columns), shape[0] * shape[1]).reshape(shape)

        return _means(summed(ratios * weights), summed(weights), learned.groups)

    def contributions(self, vector: Array, learned: Statistics) -> Array:
        ratios, weights = self._known_terms(learned)
        groups, weights = learned.groups.of_columns(), weights * vector
        total_weights = np.bincount(groups, weights, len(learned.groups.sizes))
        return np.asarray(ratios * weights * _means(1.0, total_weights, learned.groups)[groups])

    def leave_one_out_scores(
        self, entries: Entries, views: Sequence[Array], label: int, learned: Statistics, min_df: int
    ) -> list[Array]:
        totals, groups, documents = learned.totals, learned.groups.of_columns(), learned.documents()
        vocabulary, class_totals = totals.vocabulary[groups], totals.weighted_count[:, groups]
        other_class = self._log_likelihood(learned.weighted_count[1 - label], class_totals[1 - label], vocabulary)

        # From here on, arrays have a value for each entry, because each message takes away its own counts.
        rows, columns, height, is_learned = entries
        shape = height, len(learned.groups.sizes)
        cells = rows.astype(np.intp) * shape[1] + groups[columns]
        own = _unit_share(np.bincount(cells, is_learned))[cells] * ((documents > 0)[columns] & is_learned)
        own_class = self._log_likelihood(
            np.maximum(learned.weighted_count[label][columns] - own, 0),
            np.maximum(class_totals[label][columns] - np.bincount(cells, own)[cells], 0),
            vocabulary[columns],
        )
        other_documents = documents[columns] - is_learned
        ratios, weights = self._terms(
            own_class - other_class[columns] if label else other_class[columns] - own_class,
            self._idf(other_documents, totals.messages.sum() - 1),
            (other_documents >= min_df) | np.broadcast_to(learned.has_prior, len(documents))[columns],
        )

        def summed(values: Array, view: Array) -> Array:
            return np.bincount(cells[view], values[view], shape[0] * shape[1]).reshape(shape)

        evidence = ratios * weights
        return [_means(summed(evidence, view), summed(weights, view), learned.groups) for view in views]

    def _known_terms(self, learned: Statistics) -> tuple[Array, Array]:
        totals, sizes, documents = learned.totals, learned.groups.sizes, learned.documents()
        class_totals = totals.weighted_count.repeat(sizes, axis=1)
        ham, spam = self._log_likelihood(learned.weighted_count, class_totals, totals.vocabulary.repeat(sizes))
        return self._terms(spam - ham, self._idf(documents, totals.messages.sum()), (documents > 0) | learned.has_prior)

    def _terms(self, log_ratios: Array, idf: Array, is_known: Array) -> tuple[Array, Array]:
        """Each feature's log ratio, and its weight: more if it is one-sided, and more if few documents hold it."""
        return log_ratios * is_known, np.where(is_known, np.sqrt(np.abs(log_ratios)) * idf, self._unknown_weight)

    def _idf(self, document_frequency: Array, documents: int) -> Array:
        """Inverse document frequency, from near 0 for a feature that every document holds, to 1."""
        return np.asarray(np.log1p(documents / np.maximum(document_frequency, 1)) / np.log1p(max(documents, 1)))

    def _log_likelihood(self, weighted_count: Array, class_totals: Array, vocabulary: Array) -> Array:
        return log_smoothed(weighted_count, class_totals, np.maximum(vocabulary, 1), self.alpha * UNIT)


def _columns_by_group(groups: Groups) -> Iterator[slice]:
    """The columns of each group that has any."""
    edges = pairwise(accumulate(groups.sizes.tolist(), initial=0))
    return (slice(start, end) for start, end in edges if start < end)


def _unit_share(features: Array) -> Array:
    """What each feature adds to its class, in a document with this many."""
    share: Array = np.rint(UNIT / np.sqrt(np.maximum(features, 1))).astype(np.int64)
    return share


def _means(evidence: Array | float, weight: Array, groups: Groups) -> Array:
    """Each group's part of the score, from the sum of its weighted log ratios and the sum of its weights."""
    return np.asarray(groups.weights * evidence / (weight + _SHRINKAGE))
