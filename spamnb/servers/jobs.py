"""What a server asks of the engine. Each job runs in a worker or, if it may take long, in a helper."""

from typing import NamedTuple

from spamnb.engine.engine import Engine
from spamnb.engine.history import History
from spamnb.items import Envelope, Label
from spamnb.mail.bare_text import read_as
from spamnb.servers.tagging import Finding


class Books(NamedTuple):
    """Each process opens its own."""

    engine: Engine
    history: History


def judge(books: Books, raw: bytes, kind: str, envelope: Envelope, top: int, protocol: str, queue_id: str) -> Finding:
    raw = read_as(raw, kind)
    with books.engine.models.pinned(envelope.user):
        explanation = books.engine.explain(raw, envelope, top=top)
        cutoffs = books.engine.cutoffs_in_force(envelope.user)
    books.history.verdict(raw, explanation.verdict, via=protocol, user=envelope.user, source=queue_id)
    return Finding.of(explanation, cutoffs)


def learn(books: Books, raw: bytes, kind: str, label: Label | None, user: str, protocol: str) -> bool:
    raw = read_as(raw, kind)
    if changed := books.engine.learn(raw, label, user=user):
        books.history.lesson(raw, label, via=protocol, user=user)
    return changed
