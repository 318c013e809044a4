"""A verdict, as SpamAssassin's clients expect to hear it."""

import math
import re
from typing import NamedTuple

from spamnb import __version__
from spamnb.display import printable
from spamnb.engine.engine import Engine
from spamnb.errors import LimitError, ModelError
from spamnb.items import Envelope
from spamnb.mail.stamp import HEADER, stamp
from spamnb.servers.spamd.protocol import Refusal, Request, Status
from spamnb.verdict import Explanation, Verdict

THRESHOLD = 5.0
_MOST_POINTS = 99.9
_EVIDENCE_EACH_WAY = 5
_NAME_CHARACTERS = 48
# Where spamc takes the body to begin, when it puts it back under the headers that we return.
_BODY_START = re.compile(rb"\r\n\r\n|\n\n")


class _Finding(NamedTuple):
    label: str
    points: float
    header: str
    explanation: Explanation | None = None


def answer(request: Request, raw: bytes, engine: Engine) -> tuple[bytes, str]:
    """The reply, and the outcome for the log."""
    top = _EVIDENCE_EACH_WAY if request.verb.startswith(("REPORT", "SYMBOLS")) else 0
    finding = _find(raw, Envelope(request.headers.get("user", "")), engine, top)
    is_spam = finding.label == "spam"
    body = None
    if request.verb == "SYMBOLS":
        body = ",".join(_symbols(finding)).encode()
    elif request.verb.startswith("REPORT"):
        body = _report(finding) if is_spam or request.verb == "REPORT" else b""
    elif request.verb in ("PROCESS", "HEADERS"):
        body = _stamped(raw, finding)
        if request.verb == "HEADERS" and (start := _BODY_START.search(raw)):
            body = body[: len(body) - len(raw) + start.end()]
    reply = request.reply([f"Spam: {is_spam} ; {finding.points:.1f} / {THRESHOLD}"], body)
    return reply, f"{finding.header}; score={finding.points:.1f}"


def points(verdict: Verdict, spam_cutoff: float) -> float:
    """The log-odds, shifted so that the cut-off is at 5.0. Exim compares the rounded figure, so it never misleads."""
    cutoff = min(max(spam_cutoff, 1e-9), 1 - 1e-9)
    shifted = round(THRESHOLD + verdict.log_odds - math.log(cutoff / (1 - cutoff)), 1) + 0.0
    low, high = (THRESHOLD, _MOST_POINTS) if verdict.label == "spam" else (-_MOST_POINTS, THRESHOLD - 0.1)
    return min(max(shifted, low), high)


def _find(raw: bytes, envelope: Envelope, engine: Engine, top: int) -> _Finding:
    try:
        explanation = engine.explain(raw, envelope, top=top)
    except ModelError as error:
        raise Refusal(Status.EX_UNAVAILABLE, str(error)) from None
    except Exception as error:
        # An error status would make the sender retry for days, to the same end.
        cause = str(error) if isinstance(error, LimitError) else type(error).__name__
        return _Finding("error", 0.0, f'error; reason="{cause}"')
    verdict = explanation.verdict
    return _Finding(verdict.label, points(verdict, engine.cutoffs.spam), verdict.header_value(), explanation)


def _symbols(finding: _Finding) -> list[str]:
    symbols = [f"SPAMNB_{finding.label.upper()}"]
    for piece in finding.explanation.evidence if finding.explanation else ():
        name = re.sub(r"[^A-Z0-9]+", "_", piece.feature.upper())[:_NAME_CHARACTERS].strip("_")
        symbols.append(f"{'SPAM' if piece.contribution > 0 else 'HAM'}_{name}")
    return list(dict.fromkeys(symbols))


def _report(finding: _Finding) -> bytes:
    lines = [f"spamnb: {finding.header} ({finding.points:.1f} points, {THRESHOLD} required)"]
    if finding.explanation:
        lines.append("  pts    ham   spam  evidence")
        lines += [
            f"{contribution:+5.2f}{ham:7}{spam:7}  {printable(feature[:_NAME_CHARACTERS])}"
            for feature, contribution, ham, spam, *_ in finding.explanation.evidence
        ]
    # Exim copies the report into a header.
    return "".join(f"{line}\n" for line in lines).encode("ascii", "backslashreplace")


def _stamped(raw: bytes, finding: _Finding) -> bytes:
    is_spam = finding.label == "spam"
    status = f"{'Yes' if is_spam else 'No'}, score={finding.points:.1f} required={THRESHOLD}"
    fields = [
        ("X-Spam-Checker-Version", f"spamnb {__version__}"),
        # spamass-milter takes any X-Spam-Flag, even NO, for spam.
        *[("X-Spam-Flag", "YES")] * is_spam,
        ("X-Spam-Level", "*" * min(int(finding.points), 50)),
        ("X-Spam-Status", f"{status} tests=SPAMNB_{finding.label.upper()}"),
        (HEADER, finding.header),
    ]
    return stamp(raw, fields, remove=[r"X-Spam-[\w-]*"])
