"""Writes a verdict in the forms that SpamAssassin's clients expect."""

import re

from spamnb.mail.stamp import stamp
from spamnb.servers.spamd.protocol import Request
from spamnb.servers.tagging import SPAMASSASSIN_NAMES, THRESHOLD, Finding
from spamnb.util.display import printable

_EVIDENCE_EACH_WAY = 5
_NAME_CHARACTERS = 48
# Where spamc takes the body to begin, when it puts it back under the headers that we return.
_BODY_START = re.compile(rb"\r\n\r\n|\n\n")


def evidence_wanted(request: Request) -> int:
    """Return how many of the strongest features each way the reply will name."""
    return _EVIDENCE_EACH_WAY if request.verb.startswith(("REPORT", "SYMBOLS")) else 0


def answer(request: Request, raw: bytes, finding: Finding, fingerprint: str) -> bytes:
    """Return the reply that the request's verb calls for. `fingerprint` is that of the server's settings."""
    is_spam = finding.label == "spam"
    body = None
    if request.verb == "SYMBOLS":
        body = ",".join(_symbols(finding)).encode()
    elif request.verb.startswith("REPORT"):
        body = _report(finding) if is_spam or request.verb == "REPORT" else b""
    elif request.verb in ("PROCESS", "HEADERS"):
        body = stamp(raw, finding.fields(), remove=[SPAMASSASSIN_NAMES])
        if request.verb == "HEADERS" and (start := _BODY_START.search(raw)):
            body = body[: len(body) - len(raw) + start.end()]
    headers = [f"Spam: {is_spam} ; {finding.points:.1f} / {THRESHOLD}"]
    # Only `doctor` asks this. The fingerprint is not given out, since the settings may hold a password.
    if asked := request.headers.get("spamnb-settings"):
        headers.append(f"Spamnb-Settings: {'same' if asked == fingerprint else 'other'}")
    return request.reply(headers, body)


def _symbols(finding: Finding) -> list[str]:
    symbols = [f"SPAMNB_{finding.label.upper()}"]
    for piece in finding.explanation.evidence if finding.explanation else ():
        name = re.sub(r"[^A-Z0-9]+", "_", piece.feature.upper())[:_NAME_CHARACTERS].strip("_")
        symbols.append(f"{'SPAM' if piece.contribution > 0 else 'HAM'}_{name}")
    return list(dict.fromkeys(symbols))


def _report(finding: Finding) -> bytes:
    lines = [f"spamnb: {finding.header} ({finding.points:.1f} points, {THRESHOLD} required)"]
    if finding.explanation:
        lines.append("  pts    ham   spam  evidence")
        lines += [
            f"{piece.contribution:+5.2f}{piece.ham:7}{piece.spam:7}  {printable(piece.feature[:_NAME_CHARACTERS])}"
            for piece in finding.explanation.evidence
        ]
    # Exim copies the report into a header.
    return "".join(f"{line}\n" for line in lines).encode("ascii", "backslashreplace")
