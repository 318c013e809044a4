"""Counts to log-probabilities. The estimators and the command line both run these."""

import numpy as np

from spamnb.arrays import Array


def log_smoothed(count: Array, total: Array, outcomes: int | Array, alpha: float) -> Array:
    """log((count + alpha) / (total + outcomes * alpha)): the estimate behind every discrete model."""
    estimate: Array = np.log((count + alpha) / (total + outcomes * alpha))
    return estimate


def log_prior(class_counts: Array, prior: str, alpha: float) -> Array:
    if prior == "uniform":
        return np.full(len(class_counts), -np.log(len(class_counts)))
    with np.errstate(divide="ignore"):
        return log_smoothed(class_counts, class_counts.sum(), len(class_counts), alpha if prior == "smoothed" else 0.0)


def bernoulli_terms(holding: Array, class_counts: Array, alpha: float) -> tuple[Array, Array]:
    """For each class and feature: log P(absent), and what the feature's presence adds to that."""
    totals = class_counts[:, None]
    absent = log_smoothed(totals - holding, totals, 2, alpha)
    return absent, log_smoothed(holding, totals, 2, alpha) - absent


def logistic(log_odds: Array) -> Array:
    probability: Array = np.exp(-np.logaddexp(0, -log_odds))
    return probability
