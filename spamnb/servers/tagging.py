"""A verdict as SpamAssassin's points and headers, which mail rules know already."""

import math
from typing import NamedTuple

from spamnb import __version__
from spamnb.mail.stamp import HEADER
from spamnb.servers.policy import Cause, Refusal
from spamnb.verdict import Explanation, Verdict, logit

THRESHOLD = 5.0
SPAMASSASSIN_NAMES = r"X-Spam-[\w-]*"
_MOST_POINTS = 99.9
_MOST_STARS = 50
# The full text may name the server's files, and goes to the log alone.
_PUBLIC_REASONS = {Cause.NO_MODEL: "the model is unavailable", Cause.FAILED: "it could not be judged"}


class Finding(NamedTuple):
    label: str
    points: float
    header: str
    explanation: Explanation | None = None

    @classmethod
    def of(cls, explanation: Explanation) -> "Finding":
        verdict = explanation.verdict
        return cls(verdict.label, _points(verdict, explanation.spam_cutoff), verdict.header_value(), explanation)

    @classmethod
    def unjudged(cls, refusal: Refusal) -> "Finding":
        return cls("error", 0.0, f'error; reason="{_PUBLIC_REASONS.get(refusal.cause, refusal)}"')

    def fields(self) -> list[tuple[str, str]]:
        is_spam = self.label == "spam"
        status = f"{'Yes' if is_spam else 'No'}, score={self.points:.1f} required={THRESHOLD}"
        return [
            ("X-Spam-Checker-Version", f"spamnb {__version__}"),
            # spamass-milter takes any X-Spam-Flag, even NO, for spam.
            *[("X-Spam-Flag", "YES")] * is_spam,
            ("X-Spam-Level", "*" * min(int(self.points), _MOST_STARS)),
            ("X-Spam-Status", f"{status} tests=SPAMNB_{self.label.upper()}"),
            (HEADER, self.header),
        ]

    def outcome(self) -> str:
        return f"{self.header}; score={self.points:.1f}"


def _points(verdict: Verdict, spam_cutoff: float) -> float:
    """The log-odds, shifted so that the cut-off is at 5.0. Exim compares the rounded figure, so it never misleads."""
    cutoff = min(max(spam_cutoff, math.ulp(0)), math.nextafter(1, 0))
    shifted = round(THRESHOLD + verdict.log_odds - logit(cutoff), 1) + 0.0
    low, high = (THRESHOLD, _MOST_POINTS) if verdict.label == "spam" else (-_MOST_POINTS, THRESHOLD - 0.1)
    return min(max(shifted, low), high)
