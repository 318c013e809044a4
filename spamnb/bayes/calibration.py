"""Fits the logistic curve that turns a score into an honest probability."""

import numpy as np

from spamnb.arrays import Array
from spamnb.bayes.formulas import logistic

# A curve that falls or lies flat would upset the ranking, which the scores have right.
_LEAST_SLOPE = 0.01
_SLIPS = 0.25
_RIDGE = 1e-3
_STEPS = 100


def fit_curve(scores: Array, is_positive: Array, positive_share: float) -> tuple[float, float]:
    """The slope and intercept of the log-odds, were the classes to come in this proportion."""
    positives = int(is_positive.sum())
    negatives = len(scores) - positives
    # Softened targets, after Platt: few examples, however cleanly they separate, cannot prove long odds.
    targets = np.where(is_positive, 1 - _SLIPS / (positives + 2 * _SLIPS), _SLIPS / (negatives + 2 * _SLIPS))
    weights = len(scores) * np.where(is_positive, positive_share / positives, (1 - positive_share) / negatives)
    inputs = np.stack([scores, np.ones(len(scores))])

    def loss(curve: Array) -> float:
        log_odds = curve[0] * scores + curve[1]
        return float((weights * (np.logaddexp(0, log_odds) - targets * log_odds)).sum() + _RIDGE * (curve**2).sum() / 2)

    curve = np.zeros(2)
    for _ in range(_STEPS):
        chances = logistic(curve[0] * scores + curve[1])
        gradient = (inputs * weights * (chances - targets)).sum(axis=1) + _RIDGE * curve
        hessian = (inputs[:, None] * inputs * weights * chances * (1 - chances)).sum(axis=2) + _RIDGE * np.eye(2)
        step = np.linalg.solve(hessian, gradient)
        while loss(curve - step) > loss(curve):
            step /= 2
        curve -= step
        if np.abs(step).max() < 1e-9:
            break
    if curve[0] < _LEAST_SLOPE:
        return _LEAST_SLOPE, float(np.log(positive_share / (1 - positive_share)))
    return float(curve[0]), float(curve[1])
