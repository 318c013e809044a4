"""Fits a calibration to leave-one-out scores: Bayesian Platt scaling, and a guard for unfamiliar ham.

docs/accuracy.md gives the reasons. The constants were chosen by replaying the public tasks' training halves.
"""

import math
from typing import NamedTuple

import numpy as np

from spamnb.bayes.calibration import Calibration, tail_size
from spamnb.bayes.formulas import logistic
from spamnb.util.arrays import Array
from spamnb.verdict import Cutoffs, logit

# A curve that falls or lies flat would upset the ranking, which the scores have right.
_LEAST_SLOPE = 0.01
_NEWTON_STEPS = 100
# This many ham are enough to show where odd ham falls.
_ODD_HAM = 10
# Ham of a kind that was never learned scored up to about this part of the median spam's score.
_UNFAMILIAR_REACH = 0.65
# With this much ham, spam must score half as high as the median spam; with less, nearly as high.
_LITTLE_HAM = 100
# A message is unlike a class if it scores beyond all but this share of it. Spam varies more than ham.
_BEYOND_HAM_EDGE, _BEYOND_SPAM_EDGE = 0.01, 0.05


class Belief(NamedTuple):
    """A normal prior on the line from score to log-likelihood ratio."""

    mean: tuple[float, float]
    """Of the slope and the intercept."""
    deviation: tuple[float, float]
    label_noise: float
    """The share of messages that are not what they seem, however cleanly the classes separate."""


# A score means much the same in every mailbox, which says more than 15 spam can.
USUAL = Belief((3.0, 0.5), (0.25, 0.75), 0.0015)


def vague(smaller_class: int) -> Belief:
    """For scores on another scale. Label smoothing, after Platt (1999), keeps a few messages from being sure."""
    return Belief((0.0, 0.0), (30.0, 30.0), max(USUAL.label_noise, 0.25 / (smaller_class + 0.5)))


def calibrate(ham: Array, spam: Array, spam_share: float, belief: Belief) -> Calibration:
    """From the scores of at least one message of each class, for mail of which this share is spam."""
    ham, spam = np.sort(ham), np.sort(spam)
    slope, intercept = likelihood_ratio_line(ham, spam, belief)
    intercept += logit(spam_share)
    sure = logit(Cutoffs().spam)
    least_for_spam = _above_unfamiliar_ham(ham, spam)
    size = tail_size(len(ham))
    tail_start = float(ham[max(len(ham) - size - 1, 0)])
    fitted = Calibration(
        slope,
        intercept,
        damping=sure / max(sure, slope * least_for_spam + intercept),
        spam_share=spam_share,
        ham_edge=float(np.quantile(ham, 1 - _BEYOND_HAM_EDGE)),
        spam_edge=max(least_for_spam, float(np.quantile(spam, _BEYOND_SPAM_EDGE))),
        tail_start=tail_start,
        tail_scale=float((ham[-size:] - tail_start).mean()),
        sampled_ham=len(ham),
        sampled_spam=len(spam),
    )
    return fitted._replace(
        sampled_ham_lost=int(np.count_nonzero(fitted.log_odds(ham) >= sure)),
        sampled_spam_seen=int(np.count_nonzero(fitted.log_odds(spam) < sure)),
    )


def _above_unfamiliar_ham(ham: Array, spam: Array) -> float:
    """The least score that makes a message like the spam, and not merely unlike the ham. Both are sorted.

    Varied ham holds oddities that score near 0, and they show the line where unfamiliar ham falls.
    Ham of one kind lies far below 0 and shows nothing, so spam must then lie as far above.
    """
    typical_spam, odd_ham = float(np.median(spam)), float(ham[-_ODD_HAM:][0])
    for_one_kind = min(-odd_ham, _UNFAMILIAR_REACH * typical_spam)
    return max(for_one_kind, typical_spam * _LITTLE_HAM / (_LITTLE_HAM + len(ham)))


def likelihood_ratio_line(ham: Array, spam: Array, belief: Belief) -> tuple[float, float]:
    """The most probable slope and intercept of the log-odds, were ham and spam equally common."""
    scores = np.concatenate([ham, spam])
    targets = np.repeat([belief.label_noise, 1 - belief.label_noise], [len(ham), len(spam)])
    inputs = np.stack([scores, np.ones(len(scores))])
    sample_mix, precision = math.log(len(spam) / len(ham)), 1 / np.square(belief.deviation)

    def log_odds(line: Array) -> Array:
        return np.asarray(line[0] * scores + line[1] + sample_mix)

    def loss(line: Array) -> float:
        misfit = np.logaddexp(0, log_odds(line)) - targets * log_odds(line)
        return float(misfit.sum() + (precision * (line - belief.mean) ** 2).sum() / 2)

    line = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        chances = logistic(log_odds(line))
        gradient = (inputs * (chances - targets)).sum(axis=1) + precision * (line - belief.mean)
        hessian = (inputs[:, None] * inputs * chances * (1 - chances)).sum(axis=2) + np.diag(precision)
        step = np.linalg.solve(hessian, gradient)
        while loss(line - step) > loss(line):
            step /= 2
        line -= step
        if np.abs(step).max() < 1e-9:
            break
    return (_LEAST_SLOPE, 0.0) if line[0] < _LEAST_SLOPE else (float(line[0]), float(line[1]))
