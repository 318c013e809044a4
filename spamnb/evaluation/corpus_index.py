"""A first pass over the mail: what each message is, when it came, and which are copies."""

from collections.abc import Iterable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

from spamnb.engine import within_one_run
from spamnb.errors import describe
from spamnb.items import Item, Label, Skip, size_of
from spamnb.mail.canonical import digest
from spamnb.mail.charsets import decode_header
from spamnb.mail.email import Email
from spamnb.mail.headers import block_end
from spamnb.mail.message import Message, parse
from spamnb.util import parallel

# These lengths let the sender and the subject share a line.
_SENDER_CHARACTERS, _SUBJECT_CHARACTERS = 60, 80
# Seconds from 1970 to 2200: a date outside them is false, and may not fit in a calendar.
_LAST_DATE = 7_258_118_400


class Case(NamedTuple):
    """What an evaluation remembers of one labelled message."""

    source: str
    label: Label
    digest: bytes
    body_hash: bytes
    """The same for copies that differ only in their headers or encoding."""
    date: float | None
    sender: str = ""
    subject: str = ""
    """Both are cut short, for lists of mistakes. Bare text has its opening for a subject."""


class CorpusIndex(NamedTuple):
    """The distinct messages, the number of repeats, and what could not be read."""

    cases: list[Case]
    repeats: int
    skipped: list[Skip]


def build(items: Iterable[Item | Skip], jobs: int | None) -> CorpusIndex:
    """Index the mail. As in training, a message counts once, and as ham if it has both labels."""
    cases: dict[bytes, Case] = {}
    repeats, skipped = 0, []
    for batch in parallel.run(_describe_batch, parallel.batched(items, size_of), jobs):
        for case in batch:
            if isinstance(case, Skip):
                skipped.append(case)
                continue
            earlier = cases.get(case.digest)
            repeats += earlier is not None
            if earlier is None or within_one_run(earlier.label, case.label) != earlier.label:
                cases[case.digest] = case
    return CorpusIndex(list(cases.values()), repeats, skipped)


def _describe_batch(batch: list[Item | Skip]) -> list[Case | Skip]:
    return [item if isinstance(item, Skip) else _describe(item) for item in batch]


def _describe(item: Item) -> Case | Skip:
    try:
        email = Email(item.raw)
        whole, message = email.canonical, parse(email)
    except Exception as error:
        return Skip(item.source, describe(error), True)
    if not whole.strip() or item.label is None:
        return Skip(item.source, "empty")
    words = " ".join(message.text.lower().split()).encode(errors="replace")
    body = words or message.subject.encode(errors="replace") + whole[block_end(whole) :]
    sender = next((decode_header(value[:1000]) for name, value in message.headers if name == b"from"), "")
    shown = _cut(sender, _SENDER_CHARACTERS), _cut(message.subject or message.text, _SUBJECT_CHARACTERS)
    return Case(item.source, item.label, email.digest, digest(body), _date(message), *shown)


def _cut(text: str, most: int) -> str:
    line = " ".join(text.split(maxsplit=most)[:most])
    return line if len(line) <= most else line[: most - 3] + "..."


def _date(message: Message) -> float | None:
    # The receiving server's clock comes first: spam lies about its Date.
    for wanted in (b"received", b"date"):
        for name, value in message.headers:
            if name == wanted and (parts := parsedate_tz(value[-200:].rpartition(b";")[2].decode("latin-1"))):
                with suppress(OverflowError, ValueError):
                    if 0 <= (seconds := mktime_tz(parts)) < _LAST_DATE:
                        return seconds
    return None
