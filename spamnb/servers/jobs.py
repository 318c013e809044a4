"""What a server asks of the engine. Each job runs in a worker or, if it may take long, in a helper."""

import re

from spamnb.engine import Engine
from spamnb.items import Envelope, Label
from spamnb.mail.bare_text import read_as
from spamnb.mail.email import Email
from spamnb.servers.tagging import Finding
from spamnb.util.cpu_limit import CpuTimeout

# A worker serves nobody else while it judges, so after this much processor time it passes the message on.
WORKER_SECONDS = 0.05
# After this much, a helper gives up too, and the message joins the queue for costly mail.
FIRST_TRY_SECONDS = 0.2
# Ordinary mail of this size takes a few milliseconds, to which a helper would add much.
_QUICK_BYTES = 64_000
# Attachments are read by a further process, which a worker must not wait for.
_OTHER_THAN_TEXT = re.compile(
    rb"content-(?:type\s*+:(?!\s*+(?:text/plain|text/html|multipart/))|disposition\s*+:(?!\s*+inline))"
)


def looks_quick(raw: bytes) -> bool:
    """Whether a worker should try the message itself."""
    return len(raw) <= _QUICK_BYTES and not _OTHER_THAN_TEXT.search(raw.lower())


def judge(engine: Engine, raw: bytes, kind: str, envelope: Envelope, top: int) -> Finding:
    """Judge a message. `kind` says how to read it, as --input does."""
    return Finding.of(engine.explain(Email(read_as(raw, kind), envelope), top=top))


def try_to_judge(engine: Engine, raw: bytes, kind: str, envelope: Envelope, top: int, seconds: float) -> Finding | None:
    """Like `judge`, but returns None if reading the message takes more than this much processor time."""
    try:
        return Finding.of(engine.explain(Email(read_as(raw, kind), envelope), top=top, cpu_seconds=seconds))
    except CpuTimeout:
        return None


def learn(engine: Engine, raw: bytes, kind: str, envelope: Envelope, label: Label | None) -> bool:
    """Learn or unlearn a message. Returns whether its label changed."""
    return engine.learn(Email(read_as(raw, kind), envelope), label)
