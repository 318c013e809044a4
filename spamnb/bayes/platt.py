"""Fits a calibration to leave-one-out scores, by Bayesian Platt scaling.

docs/internals/accuracy.md gives the reasons. The constants were chosen by replaying the public tasks' training halves.
"""

import math
from typing import NamedTuple

import numpy as np

from spamnb.bayes.calibration import Calibration, tail_size
from spamnb.bayes.formulas import logistic
from spamnb.util.arrays import Array
from spamnb.verdict import logit

# The slope must be positive, so that calibration keeps the order of the scores.
_LEAST_SLOPE = 0.01
_NEWTON_STEPS = 100
# A message is unlike a class if it scores beyond all but this share of it. Spam varies more than ham.
_BEYOND_HAM_EDGE, _BEYOND_SPAM_EDGE = 0.01, 0.05


class GaussianPrior(NamedTuple):
    """A prior on the slope and intercept that turn a score into a log-likelihood ratio."""

    mean: tuple[float, float]
    deviation: tuple[float, float]
    label_noise: float
    """The share of messages that are not what they seem, however cleanly the classes separate."""


# A score means much the same in every mailbox, so a narrow prior fits better than 15 spam alone can.
USUAL_PRIOR = GaussianPrior((3.0, 0.5), (0.25, 0.75), 0.0015)


def vague_prior(smaller_class: int) -> GaussianPrior:
    """The prior for scores on an unusual scale. Its label smoothing (Platt, 1999) keeps a small sample modest."""
    return GaussianPrior((0.0, 0.0), (30.0, 30.0), max(USUAL_PRIOR.label_noise, 0.25 / (smaller_class + 0.5)))


def calibrate(ham: Array, spam: Array, spam_share: float, prior: GaussianPrior) -> Calibration:
    """Fit a calibration for mail with this share of spam. It needs the score of one message of each class."""
    ham = np.sort(ham)
    slope, intercept = platt_scaling(ham, np.sort(spam), prior)
    size = tail_size(len(ham))
    tail_start = float(ham[max(len(ham) - size - 1, 0)])
    return Calibration(
        slope,
        intercept + logit(spam_share),
        spam_share=spam_share,
        ham_edge=float(np.quantile(ham, 1 - _BEYOND_HAM_EDGE)),
        spam_edge=float(np.quantile(spam, _BEYOND_SPAM_EDGE)),
        tail_start=tail_start,
        tail_scale=float((ham[-size:] - tail_start).mean()),
        sampled_ham=len(ham),
        sampled_spam=len(spam),
    )


def platt_scaling(ham: Array, spam: Array, prior: GaussianPrior) -> tuple[float, float]:
    """The most probable slope and intercept of the log-odds, were ham and spam equally common."""
    scores = np.concatenate([ham, spam])
    targets = np.repeat([prior.label_noise, 1 - prior.label_noise], [len(ham), len(spam)])
    inputs = np.stack([scores, np.ones(len(scores))])
    sample_mix, precision = math.log(len(spam) / len(ham)), 1 / np.square(prior.deviation)

    def log_odds(line: Array) -> Array:
        return np.asarray(line[0] * scores + line[1] + sample_mix)

    def loss(line: Array) -> float:
        misfit = np.logaddexp(0, log_odds(line)) - targets * log_odds(line)
        return float(misfit.sum() + (precision * (line - prior.mean) ** 2).sum() / 2)

    line = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        chances = logistic(log_odds(line))
        gradient = (inputs * (chances - targets)).sum(axis=1) + precision * (line - prior.mean)
        hessian = (inputs[:, None] * inputs * chances * (1 - chances)).sum(axis=2) + np.diag(precision)
        step = np.linalg.solve(hessian, gradient)
        while loss(line - step) > loss(line):
            step /= 2
        line -= step
        if np.abs(step).max() < 1e-9:
            break
    return (_LEAST_SLOPE, 0.0) if line[0] < _LEAST_SLOPE else (float(line[0]), float(line[1]))
