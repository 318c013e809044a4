"""What a model knows of its own scores: how they become log-odds, and where its ham and its spam lie."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from spamnb.util.arrays import Array

# The highest ham scores that the tail is fitted to; never more than a quarter of them all. From 10 to
# 50 did equally well on splits of the public tasks' training halves.
_TAIL = 30
# No fit gives a number near this, and products of smaller ones stay finite.
_LARGEST = 1e100


class Calibration(NamedTuple):
    """Turns a model's scores into log-odds, and describes the scores of its learned messages.

    A model stores each field under its name, as JSON. Release 0.1.0 stored only the first two.
    """

    slope: float = 1.0
    intercept: float = 0.0
    damping: float = 1.0
    """Multiplies log-odds above 0. Only a fit by release 0.2.0 has it below 1."""
    spam_share: float = 0.5
    """The share of spam in arriving mail that the probabilities assume."""

    # The rest describes the sample of learned messages, each scored as if it were new.
    ham_edge: float = 0.0
    """Nearly all ham scores lower."""
    spam_edge: float = 0.0
    """A message that scores lower is not like the spam."""
    tail_start: float = 0.0
    tail_scale: float = 0.0
    """The mean excess of the highest ham scores over `tail_start`."""
    sampled_ham: int = 0
    sampled_spam: int = 0
    sampled_ham_lost: int = 0
    """False positives, with the default cut-offs."""
    sampled_spam_seen: int = 0
    """Spam not caught, with the default cut-offs."""

    common_mail_table: int = 0
    """The number of the table of common mail that the scores include; 0 for none."""
    fit_version: int = 0
    """How it was fitted; 0 for releases before the table of common mail."""

    def factor(self, scores: Array) -> Array:
        """The damping that applies to each of these scores."""
        return np.where(self.slope * scores + self.intercept > 0, self.damping, 1.0)

    def log_odds(self, scores: Array) -> Array:
        """The calibrated log-odds of spam."""
        return np.asarray((self.slope * scores + self.intercept) * self.factor(scores))

    def is_unlike_both(self, scores: Array) -> Array:
        """Whether each score lies in the gap between the learned ham and the learned spam."""
        return (self.ham_edge < scores) & (scores < self.spam_edge)

    def score_losing(self, false_positive_rate: float) -> float:
        """The score that this share of ham exceeds, by an exponential tail (peaks over threshold).

        The tail's scale is itself uncertain. Averaging over it gives a Lomax tail, which errs high.
        """
        size = tail_size(self.sampled_ham)
        rarity = math.log(size / self.sampled_ham) - math.log(max(false_positive_rate, 1 / _LARGEST))
        return self.tail_start + self.tail_scale * size * math.expm1(rarity / size)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Calibration":
        """Read a stored calibration. Raises KeyError or ValueError for values that no fit could give."""
        values: dict[str, Any] = {}
        for name, default in cls._field_defaults.items():
            value = record[name] if name in ("slope", "intercept") else record.get(name, default)
            if type(default) is int and (type(value) is not int or not 0 <= value < _LARGEST):
                raise ValueError(f"{name} must be a whole number from 0 up")
            if type(value) not in (int, float) or not abs(value) < _LARGEST:
                raise ValueError(f"{name} must be a finite number")
            values[name] = type(default)(value)
        return cls(**values)._checked()

    def _checked(self) -> "Calibration":
        for holds, rule in (
            (self.slope > 0, "slope must be above 0, or the verdicts would be inverted"),
            (0 < self.damping <= 1, "damping must be above 0 and at most 1"),
            (0 <= self.spam_share <= 1, "spam_share must be from 0 to 1"),
            (self.tail_scale >= 0, "tail_scale must not be below 0"),
            (self.sampled_ham_lost <= self.sampled_ham, "sampled_ham_lost must be at most sampled_ham"),
            (self.sampled_spam_seen <= self.sampled_spam, "sampled_spam_seen must be at most sampled_spam"),
            (bool(self.sampled_ham) == bool(self.sampled_spam), "sampled_ham and sampled_spam must go together"),
        ):
            if not holds:
                raise ValueError(rule)
        return self


def tail_size(ham: int) -> int:
    """How many of the highest ham scores the tail is fitted to."""
    return max(min(_TAIL, ham // 4), 1)
