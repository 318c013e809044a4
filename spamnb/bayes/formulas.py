"""Counts to log-probabilities, and log-odds to probabilities."""

from typing import Any

import numpy as np

from spamnb.util.arrays import Array, Cells

_FEW_ROWS, _FEW_CELLS = 16, 1_000_000


def log_smoothed(count: Array, total: Array, outcomes: int | Array, alpha: float) -> Array:
    """log((count + alpha) / (total + outcomes * alpha)): the estimate behind every discrete model."""
    estimate: Array = np.log((count + alpha) / (total + outcomes * alpha))
    return estimate


def log_prior(class_counts: Array, prior: str, alpha: float) -> Array:
    """log P(class), by the 'empirical', 'smoothed' or 'uniform' rule."""
    if prior == "uniform":
        return np.full(len(class_counts), -np.log(len(class_counts)))
    with np.errstate(divide="ignore"):
        return log_smoothed(class_counts, class_counts.sum(), len(class_counts), alpha if prior == "smoothed" else 0.0)


def dot(vectors: Any, weights: Array) -> Array:
    """`vectors @ weights`. Cells and a few dense rows are added from left to right, as scipy adds sparse ones.

    A message's score is then the same to the last bit, whether it is judged alone or in a batch.
    """
    if isinstance(vectors, np.ndarray) and vectors.size and (len(vectors) <= _FEW_ROWS or vectors.size <= _FEW_CELLS):
        rows, columns = vectors.nonzero()
        vectors = Cells(rows, columns, vectors[rows, columns], len(vectors))
    if isinstance(vectors, Cells):
        products = weights[vectors.columns].T * vectors.values
        sums = [np.bincount(vectors.rows, terms, vectors.height) for terms in np.atleast_2d(products)]
        return np.array(sums, float).T.reshape(vectors.height, *weights.shape[1:])
    return np.asarray(vectors @ weights)


def logistic(log_odds: Array) -> Array:
    """The probabilities that these log-odds stand for."""
    probability: Array = np.exp(-np.logaddexp(0, -log_odds))
    return probability
