"""What spamnb says of a message."""

import math
from typing import NamedTuple

from spamnb.errors import SpamnbError


class Verdict(NamedTuple):
    label: str
    """'ham', 'spam' or 'unsure'."""
    probability: float
    log_odds: float
    reason: str = ""
    """Why the verdict is 'unsure' whatever the probability, if it is."""

    def header_value(self) -> str:
        reason = f'; reason="{self.reason}"' if self.reason else ""
        return f"{self.label}; probability={self.probability:.4f}{reason}"


class Cutoffs(NamedTuple):
    # At 0.99, one lost ham weighs as much as 99 spam that are left for the reader to judge.
    ham: float = 0.2
    spam: float = 0.99

    def checked(self) -> "Cutoffs":
        if not 0 <= self.ham <= self.spam <= 1:
            raise SpamnbError(
                f"the ham cut-off is {self.ham:g} and the spam cut-off {self.spam:g}: "
                "both must be from 0 to 1, and the ham cut-off no higher than the spam cut-off"
            )
        return self

    def judge(self, log_odds: float, reason: str = "") -> Verdict:
        odds_against_likelier = math.exp(-abs(log_odds))
        probability = (1 if log_odds >= 0 else odds_against_likelier) / (1 + odds_against_likelier)
        # A probability only rounds to 1, so a cut-off of 1 means never.
        if not reason and self.spam <= probability and self.spam < 1:
            return Verdict("spam", probability, log_odds)
        label = "ham" if not reason and probability <= self.ham else "unsure"
        return Verdict(label, probability, log_odds, reason)


class Evidence(NamedTuple):
    feature: str
    contribution: float
    """To the log-odds of spam."""
    ham: int
    """Learned ham messages that hold the feature."""
    spam: int


class Explanation(NamedTuple):
    """`baseline`, `rest` and the contributions add up to the verdict's log-odds."""

    verdict: Verdict
    baseline: float
    evidence: list[Evidence]
    """The strongest each way, from most spam-like to most ham-like."""
    rest: float
    rest_features: int
