"""Platt scaling: the logistic curve that turns a score into an honest probability."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from spamnb.arrays import Array
from spamnb.bayes.formulas import logistic

# A curve that falls or lies flat would upset the ranking, which the scores have right.
_LEAST_SLOPE = 0.01
# Platt (1999) uses 1; a quarter calibrated better on splits of the public tasks' training halves.
_LABEL_SMOOTHING = 0.25
# Just enough to keep Newton's method finite when the classes do not overlap.
_RIDGE = 1e-3
_STEPS = 100


class Calibration(NamedTuple):
    """Turns a score into log-odds. A model stores each field under its name, as JSON."""

    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Calibration":
        """Raises ValueError for what no fit could have given."""
        slope, intercept = record["slope"], record["intercept"]
        if not all(type(number) in (int, float) and abs(number) < 1e100 for number in (slope, intercept)):
            raise ValueError("slope and intercept must be finite numbers")
        if slope <= 0:
            raise ValueError("slope must be above 0, or the verdicts would be inverted")
        return cls(float(slope), float(intercept))


def platt_scaling(scores: Array, is_positive: Array, positive_share: float) -> Calibration:
    """The curve that fits these scores, were the classes to come in this proportion."""
    positives = int(is_positive.sum())
    negatives = len(scores) - positives
    # Label smoothing: few examples, however cleanly they separate, cannot prove long odds.
    error_rate = _LABEL_SMOOTHING / (np.where(is_positive, positives, negatives) + 2 * _LABEL_SMOOTHING)
    targets = np.where(is_positive, 1 - error_rate, error_rate)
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
        return Calibration(_LEAST_SLOPE, float(np.log(positive_share / (1 - positive_share))))
    return Calibration(float(curve[0]), float(curve[1]))
