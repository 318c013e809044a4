"""A verdict as SpamAssassin's points and headers, which mail rules know already."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from spamnb import __version__
from spamnb.mail.stamp import HEADER
from spamnb.servers.policy import Cause, Refusal
from spamnb.verdict import Explanation, Verdict, logit

THRESHOLD = 5.0
SPAMASSASSIN_NAMES = r"X-Spam-[\w-]*"
_MOST_POINTS = 99.9
_MOST_STARS = 50
_SEVERITY = {"ham": 0, "unsure": 1, "spam": 2}
# The full text may name the server's files, and goes to the log alone.
_PUBLIC_REASONS = {Cause.NO_MODEL: "the model is unavailable", Cause.FAILED: "it could not be judged"}


class Finding(NamedTuple):
    """The outcome for one message: its label or 'error', its points, and the value of its X-Spamnb header."""

    label: str
    points: float
    header: str
    explanation: Explanation | None = None

    @classmethod
    def of(cls, explanation: Explanation) -> "Finding":
        """Return the finding for a message that was judged."""
        verdict = explanation.verdict
        return cls(verdict.label, _points(verdict, explanation.spam_cutoff), verdict.header_value(), explanation)

    @classmethod
    def mildest(cls, explanations: Sequence[Explanation]) -> "Finding":
        """Return the finding for a message that was judged for each of several recipients."""
        mildest = min(explanations, key=lambda one: (_SEVERITY[one.verdict.label], one.verdict.log_odds))
        if len({one.verdict.reason for one in explanations}) > 1:
            # Every recipient reads the header, and one's reason would tell the others about them.
            mildest = mildest._replace(verdict=mildest.verdict._replace(reason=""))
        return cls.of(mildest)

    @classmethod
    def unjudged(cls, refusal: Refusal) -> "Finding":
        """Return the finding for a message that could not be judged."""
        return cls("error", 0.0, f'error; reason="{_PUBLIC_REASONS.get(refusal.cause, refusal)}"')

    def fields(self) -> list[tuple[str, str]]:
        """Return the headers to add to the message."""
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
        """Describe the finding for the log."""
        return f"{self.header}; score={self.points:.1f}"


def _points(verdict: Verdict, spam_cutoff: float) -> float:
    """Return the log-odds, shifted so that the cut-off is at 5.0.

    Exim compares the rounded figure with 5.0, so that figure is kept on the same side as the verdict.
    """
    cutoff = min(max(spam_cutoff, math.ulp(0)), math.nextafter(1, 0))
    shifted = round(THRESHOLD + verdict.log_odds - logit(cutoff), 1) + 0.0
    low, high = (THRESHOLD, _MOST_POINTS) if verdict.label == "spam" else (-_MOST_POINTS, THRESHOLD - 0.1)
    return min(max(shifted, low), high)
