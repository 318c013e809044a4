"""Writes the digest as a plain-text mail. A sender's text goes only into the body, on lines that we begin."""

import re
import secrets
import textwrap
from collections.abc import Iterator, Sequence
from datetime import datetime
from email.message import EmailMessage
from email.utils import formatdate

from spamnb.accounts.desk import Entry
from spamnb.accounts.digest.defanging import defanged
from spamnb.accounts.digest.gathering import News
from spamnb.items import DIGEST_DOMAIN
from spamnb.util.display import counted, printable

_PLAIN_ADDRESS = re.compile(r"[\w+-]+(\.[\w+-]+)*@[\w-]+(\.[\w-]+)+", re.ASCII)
_WIDTH, _INDENT, _LABEL_WIDTH = 76, "  ", 9
_VALUE_WIDTH = _WIDTH - len(_INDENT) - _LABEL_WIDTH
_NAME_CHARACTERS, _ADDRESS_CHARACTERS, _REASON_CHARACTERS = 30, 60, 600
_ID_CHARACTERS = 12
_ADVICE = """\
To correct a message, move it into or out of Junk, or give its ID to one of
these commands:

  spamnb learn --ham --id ID
  spamnb learn --spam --id ID

'spamnb review' shows all of this mail. A digest has no links or
attachments, and never asks for a password."""


def digest_of(news: Sequence[News], recipient: str = "") -> bytes:
    """Return the mail that tells the news of these accounts."""
    junked, unsure = sum(one.all_junked for one in news), sum(one.all_unsure for one in news)
    is_empty = all(one.is_empty() for one in news)
    mail = EmailMessage()
    mail["From"] = f"spamnb <digest@{DIGEST_DOMAIN}>"
    mail["To"] = recipient if _PLAIN_ADDRESS.fullmatch(recipient) else "undisclosed-recipients:;"
    mail["Subject"] = f"spamnb digest: {'nothing to report' if is_empty else f'{junked:,} junked, {unsure:,} unsure'}"
    mail["Date"] = formatdate(localtime=True)
    mail["Message-ID"] = f"<{secrets.token_hex(16)}@{DIGEST_DOMAIN}>"
    mail["Auto-Submitted"] = "auto-generated"
    paragraphs = [paragraph for one in news for paragraph in _paragraphs(one)]
    mail.set_content("\n\n".join(paragraphs if is_empty else [*paragraphs, _ADVICE]), cte="8bit")
    return mail.as_bytes()


def _paragraphs(news: News) -> Iterator[str]:
    place = f"the account '{printable(news.account)}' since {_time(news.since)}"
    if news.is_empty():
        yield _filled(f"Nothing was junked or left unsure in {place}.")
    else:
        yield _filled(f"This is what happened in {place}. The likeliest mistakes come first.")
    yield from _section("Junked", "spam", news.junked, news.all_junked)
    yield from _section("Unsure", "unsure", news.unsure, news.all_unsure)
    if news.other_unsure:
        yield f"Still waiting for review: {counted(news.other_unsure, 'other unsure message')}."


def _section(title: str, verdict: str, entries: Sequence[Entry], total: int) -> Iterator[str]:
    if entries:
        heading = f"{title}: {counted(total, 'message')}"
        yield f"{heading}\n{'=' * len(heading)}"
        yield from (_described(entry, verdict) for entry in entries)
        if total > len(entries):
            yield f"{_INDENT}And {total - len(entries):,} more."


def _described(entry: Entry, verdict: str) -> str:
    name, address = defanged(entry.sender_name, _NAME_CHARACTERS), defanged(entry.sender, _ADDRESS_CHARACTERS)
    fields = {
        "Subject:": [defanged(entry.subject, _VALUE_WIDTH) or "(none)"],
        "From:": [f"{name} ({address})" if name and address else name or address or "(nobody)"],
        "Date:": [_time(entry.arrived)] if entry.arrived else [],
        "Why:": textwrap.wrap(defanged(_reason(entry, verdict), _REASON_CHARACTERS), _VALUE_WIDTH),
        "ID:": [entry.id[:_ID_CHARACTERS]],
    }
    return "\n".join(
        f"{_INDENT}{'' if number else label:{_LABEL_WIDTH}}{line}"
        for label, lines in fields.items()
        for number, line in enumerate(lines)
    )


def _reason(entry: Entry, verdict: str) -> str:
    """The summary is of the verdict as it is now. An earlier one, or another filter, may have placed the message."""
    change = ""
    if entry.summary and entry.label != verdict:
        change = "spamnb would not junk it today." if verdict == "spam" else "spamnb is no longer unsure about it."
    return " ".join(filter(None, (entry.note, change, entry.summary)))


def _filled(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_on_hyphens=False)


def _time(unix_time: float) -> str:
    return f"{datetime.fromtimestamp(unix_time):%Y-%m-%d %H:%M}"
