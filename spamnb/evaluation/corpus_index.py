"""A first pass over the mail: what each message is, when it came, and which are copies."""

from collections.abc import Iterable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

from spamnb import parallel
from spamnb.errors import describe
from spamnb.items import Item, Label, Skip, size_of
from spamnb.mail.canonical import canonical, digest
from spamnb.mail.headers import block_end
from spamnb.mail.message import Message, parse


class Case(NamedTuple):
    source: str
    label: Label
    digest: bytes
    body_hash: bytes
    """The same for copies that differ only in their headers or encoding."""
    date: float | None


class CorpusIndex(NamedTuple):
    cases: list[Case]
    repeats: int
    skipped: list[Skip]


def build(items: Iterable[Item | Skip], jobs: int | None) -> CorpusIndex:
    """Like training, it counts a message once, and as ham if it has both labels."""
    cases: dict[bytes, Case] = {}
    repeats, skipped = 0, []
    for batch in parallel.run(_describe_batch, parallel.batched(items, size_of), jobs):
        for case in batch:
            if isinstance(case, Skip):
                skipped.append(case)
                continue
            earlier = cases.get(case.digest)
            repeats += earlier is not None
            if earlier is None or (earlier.label, case.label) == ("spam", "ham"):
                cases[case.digest] = case
    return CorpusIndex(list(cases.values()), repeats, skipped)


def _describe_batch(batch: list[Item | Skip]) -> list[Case | Skip]:
    return [item if isinstance(item, Skip) else _describe(item) for item in batch]


def _describe(item: Item) -> Case | Skip:
    try:
        whole = canonical(item.raw)
        message = parse(whole)
    except Exception as error:
        return Skip(item.source, describe(error), True)
    if not whole.strip() or item.label is None:
        return Skip(item.source, "empty")
    words = " ".join(message.text.lower().split()).encode(errors="replace")
    body_hash = words or message.subject.encode(errors="replace") + whole[block_end(whole) :]
    return Case(item.source, item.label, digest(whole), digest(body_hash), _date(message))


def _date(message: Message) -> float | None:
    # The receiving server's clock comes first: spam lies about its Date.
    for wanted in (b"received", b"date"):
        for name, value in message.headers:
            if name == wanted and (parts := parsedate_tz(value[-200:].rpartition(b";")[2].decode("latin-1"))):
                with suppress(OverflowError, ValueError):
                    return mktime_tz(parts)
    return None
