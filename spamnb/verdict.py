"""Verdicts, their explanations, and the cut-offs between them."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from spamnb.errors import SpamnbError

# A verdict alone does not pay for importing it.
if TYPE_CHECKING:
    from spamnb.summary import Grounds

# Programs read these reasons in headers and JSON, so their wording is fixed.
UNLIKE_BOTH = "unlike both the learned ham and the learned spam"
NOTHING_KNOWN = "nothing in the message is known"
TOO_COSTLY = "it was too costly to read whole"
TEST_SPAM = "it holds the GTUBE test string"
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
"""By convention, every spam filter calls a message with this text spam, so that a set-up can be tested."""
_ON_LIST = " is on the {} list"


def list_reason(entry: str, name: str) -> str:
    """The reason of a verdict that this entry on the 'allow' or 'block' list decided."""
    return entry + _ON_LIST.format(name)


def _list_in(reason: str) -> str:
    return next((name for name in ("allow", "block") if reason.endswith(_ON_LIST.format(name))), "")


class Verdict(NamedTuple):
    """What spamnb says of a message: a label, and the probability that the message is spam."""

    label: str
    """'ham', 'spam' or 'unsure'."""
    probability: float
    log_odds: float
    reason: str = ""
    """Why, if there is more to say than the probability."""

    def header_value(self) -> str:
        """The value of the X-Spamnb header."""
        reason = f'; reason="{self.reason}"' if self.reason else ""
        return f"{self.label}; probability={self.probability:.4f}{reason}"


class Cutoffs(NamedTuple):
    """The probabilities up to which a message is ham, and from which it is spam."""

    # At 0.99, one false positive costs as much as 99 spam that are left for the reader to judge.
    ham: float = 0.2
    spam: float = 0.99
    false_positive_rate: float | None = None
    """If given, the model finds the spam cut-off that gives this share of false positives among ham."""

    def checked(self) -> "Cutoffs":
        """The same cut-offs, or a SpamnbError if they make no sense."""
        if not 0 <= self.ham <= self.spam <= 1:
            raise SpamnbError(
                f"the ham threshold (--ham-cutoff) is {self.ham:g} and the spam threshold (--spam-cutoff) is "
                f"{self.spam:g}: both must be from 0 to 1, and the ham threshold must not be the higher one"
            )
        if self.false_positive_rate is not None and not 0 < self.false_positive_rate < 1:
            raise SpamnbError(
                f"the false-positive rate is {self.false_positive_rate:g}: "
                "it must be a share above 0 and below 1, such as 0.001 for one ham in a thousand"
            )
        return self

    def judge(self, log_odds: float, reason: str = "") -> Verdict:
        """The verdict for these log-odds. With a `reason` for doubt, it is always 'unsure'."""
        odds_against_likelier = math.exp(-abs(log_odds))
        probability = (1 if log_odds >= 0 else odds_against_likelier) / (1 + odds_against_likelier)
        # A probability only rounds to 1, so a cut-off of 1 means never.
        if not reason and self.spam <= probability and self.spam < 1:
            return Verdict("spam", probability, log_odds)
        label = "ham" if not reason and probability <= self.ham else "unsure"
        return Verdict(label, probability, log_odds, reason)


class Evidence(NamedTuple):
    """One feature of a message, and how far it moved the verdict."""

    feature: str
    contribution: float
    """What it adds to the log-odds of spam."""
    ham: int
    """Learned ham messages that hold the feature."""
    spam: int
    own_ham: int = 0
    """For a personal model over a base: those of them that are the user's own lessons."""
    own_spam: int = 0


class Explanation(NamedTuple):
    """A verdict with its evidence. `baseline`, `rest` and the contributions add up to its log-odds."""

    verdict: Verdict
    baseline: float
    evidence: list[Evidence]
    """The strongest each way, from most spam-like to most ham-like."""
    rest: float
    rest_features: int
    base_log_odds: float | None = None
    """For a personal model over a base: what the base alone says."""
    excesses: tuple[str, ...] = ()
    """The limits of structure that the message is past."""
    spam_cutoff: float = Cutoffs().spam
    """The cut-off that was applied, which the model may have found for a false-positive rate."""
    decided_by: str = ""
    """The part of the message that the evidence comes from, if it is not the text that seems to be shown."""
    common_mail: float | None = None
    """What the table of common mail adds to the log-odds, if the model uses it. `baseline` includes this."""
    telling_words: tuple[tuple[str, float], ...] = ()
    """The words that counted most each way, in lower case, with their contributions. The most spam-like is first."""
    grounds: "Grounds | None" = None
    """What `summary` is told from. Its contents may change in any release."""

    @property
    def summary(self) -> str:
        """The verdict and its reasons in two or three plain sentences; '' if no evidence was asked for."""
        if self.grounds is None:
            return ""
        from spamnb.summary import summarise

        return summarise(self.verdict.label, self.verdict.reason, _list_in(self.verdict.reason), self.grounds)


def logit(probability: float) -> float:
    """The log-odds of a probability."""
    return math.log(probability / (1 - probability))


def as_record(source: str, verdict: Verdict) -> dict[str, Any]:
    """The JSON of `classify`."""
    record = {
        "source": source,
        "verdict": verdict.label,
        "probability": verdict.probability,
        "log_odds": verdict.log_odds,
    }
    return record | {"reason": verdict.reason} if verdict.reason else record


def explanation_record(source: str, explanation: Explanation) -> dict[str, Any]:
    """The JSON of `explain`."""
    record = as_record(source, explanation.verdict)
    record |= {name: getattr(explanation, name) for name in ("summary", "baseline", "rest", "rest_features")}
    record["evidence"] = [piece._asdict() for piece in explanation.evidence]
    if explanation.decided_by:
        record["decided_by"] = explanation.decided_by
    if explanation.common_mail is not None:
        record["common_mail"] = explanation.common_mail
    if explanation.excesses:
        record["excesses"] = list(explanation.excesses)
    if (base := explanation.base_log_odds) is None:
        for piece in record["evidence"]:
            del piece["own_ham"], piece["own_spam"]
        return record
    return record | {"layers": {"base": base, "own": explanation.verdict.log_odds - base}}
