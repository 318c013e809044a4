"""What a server asks of the engine. Each job runs in a worker or, if it may take long, in a helper."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spamnb.engine import Engine
from spamnb.items import Envelope, Label
from spamnb.mail.bare_text import read_as
from spamnb.mail.email import Email
from spamnb.mail.synchronisers import without_marks
from spamnb.servers.moves import Move
from spamnb.servers.tagging import Finding
from spamnb.util.cpu_limit import CpuTimeout

# A worker serves nobody else while it judges, so after this much processor time it passes the message on.
WORKER_SECONDS = 0.05
# After this much, a helper gives up too, and the message joins the queue for costly mail.
FIRST_TRY_SECONDS = 0.2
# Ordinary mail of this size takes a few milliseconds, to which a helper would add much.
_QUICK_BYTES = 64_000
_QUICK_USERS = 10
# Attachments are read by a further process, which a worker must not wait for.
_OTHER_THAN_TEXT = re.compile(
    rb"content-(?:type\s*+:(?!\s*+(?:text/plain|text/html|multipart/))|disposition\s*+:(?!\s*+inline))"
)


class Question(NamedTuple):
    """A message to judge."""

    raw: bytes
    kind: str
    """How to read it, as for --input."""
    envelope: Envelope
    top: int
    users: Sequence[str]
    """Its recipients, if there are several. It then gets the mildest of their verdicts."""


class Taught(NamedTuple):
    """What came of a lesson."""

    label: Label | None
    is_changed: bool
    reports: int
    site_lessons: int


def looks_quick(raw: bytes, users: Sequence[str] = ()) -> bool:
    """Whether a worker should try the message itself."""
    return len(raw) <= _QUICK_BYTES and len(users) <= _QUICK_USERS and not _OTHER_THAN_TEXT.search(raw.lower())


def judge(engine: Engine, question: Question, seconds: float | None = None) -> Finding | None:
    """Judge a message. Returns None if reading it takes more than this much processor time."""
    email = Email(read_as(question.raw, question.kind), question.envelope)
    try:
        if question.users:
            return Finding.mildest(engine.explain_for_each(email, question.users, cpu_seconds=seconds))
        return Finding.of(engine.explain(email, top=question.top, cpu_seconds=seconds))
    except CpuTimeout:
        return None


def learn(engine: Engine, raw: bytes, kind: str, envelope: Envelope, lesson: Label | Move | None) -> Taught | None:
    """Learn a message with a label or by its move, or with None unlearn it. Returns None if a move means nothing."""
    email = Email(read_as(without_marks(raw) if isinstance(lesson, Move) else raw, kind), envelope)
    if isinstance(lesson, Move) and not (lesson := lesson.label(raw, engine.learned_as([email.digest], envelope.user))):
        return None
    report = engine.learn_one(email, lesson)
    return Taught(lesson, report.changes() > 0, report.reports, report.site_lessons)
