"""Describes a message for a list: from the message itself if it is at hand, and else from the history."""

from email.utils import parseaddr
from functools import cached_property, lru_cache
from typing import NamedTuple

from spamnb import limits
from spamnb.accounts.desk.account import DeskAccount
from spamnb.accounts.desk.listing import time_of
from spamnb.accounts.desk.results import Entry
from spamnb.engine import Engine
from spamnb.errors import LimitError
from spamnb.history.search import Search
from spamnb.items import Envelope
from spamnb.mail.addresses import addresses, values
from spamnb.mail.charsets import decode_header
from spamnb.mail.email import Email
from spamnb.mail.message import parse
from spamnb.mailboxes import copies
from spamnb.mailboxes.state import IN_JUNK, State, Status
from spamnb.util.cpu_limit import CpuTimeout

GONE = "It is no longer in any folder that spamnb looks at, so it has probably been deleted."
UNREACHED = "Its account cannot be reached, so these details come from the history."
NO_ACCOUNT = "It was not found in any saved account."
_FIRST_CHARACTERS, _SUBJECT_CHARACTERS, _MOST_KEPT = 240, 60, 1_000
# Features take many times the memory of their text, so only those of a few pages are kept.
_MOST_FEATURES_KEPT = 75
# A sender can make a message costly to read, and a page has many.
_CPU_SECONDS = 1.0


class _Read(NamedTuple):
    """The fields of an entry that come from the message and the model."""

    sender: str
    sender_name: str
    subject: str
    first_lines: str
    label: str
    probability: float
    summary: str


class _Message:
    """Keeps what training does not change: a message's features, and the fields that come from it alone."""

    def __init__(self, engine: Engine, raw: bytes, known: tuple[bytes, ...]) -> None:
        self._email = Email(raw, Envelope(copies=known))
        self._explain = engine.explainer(self._email, top=1, cpu_seconds=_CPU_SECONDS)

    def read(self) -> _Read:
        """Explain first, because only that step has a limit on processor time."""
        explanation = self._explain()
        return _Read(*self._fields, explanation.verdict.label, explanation.verdict.probability, explanation.summary)

    @cached_property
    def _fields(self) -> tuple[str, str, str, str]:
        return _fields_of(self._email)


class Entries:
    """Makes entries, and explains each message once for each version of its model."""

    def __init__(self) -> None:
        self._read: dict[tuple[str, bytes], tuple[object, _Read]] = {}
        self._message = lru_cache(_MOST_FEATURES_KEPT)(_Message)

    def of(self, account: DeskAccount, digests: list[bytes], *, is_reached: bool) -> list[Entry]:
        """Describe some of an account's messages. Fetch them first."""
        entries = []
        with account.reading() as state:
            for digest in digests:
                known, folder = copies.digests(state, digest), account.folder(state, digest)
                learned, entry = account.engine.learned_as(known), on_record(account.engine, digest)
                arrived = time_of(state.arrival(digest)) or entry.time
                read = self._reading(account, digest, known)
                entries.append(
                    entry._replace(
                        account=account.name,
                        folder=folder,
                        time=entry.time if entry.label else arrived,
                        arrived=arrived,
                        learned_as=learned.label if learned else None,
                        junked_by=_junked_by(state, digest, folder, entry.label),
                        note=GONE if not folder else "" if is_reached or read else UNREACHED,
                    )._replace(**read._asdict() if read else {})
                )
        return entries

    def _reading(self, account: DeskAccount, digest: bytes, known: list[bytes]) -> _Read | None:
        if not (raw := account.raw(digest)):
            return None
        key, version = (account.name, digest), account.engine.admin.version()
        if (kept := self._read.get(key)) and kept[0] == version:
            return kept[1]
        try:
            read = self._message(account.engine, raw, tuple(known)).read()
        except (LimitError, CpuTimeout):
            return None
        # An old version of the model must not be kept alive.
        if len(self._read) >= _MOST_KEPT or kept:
            self._read = {}
        self._read[key] = version, read
        return read


def on_record(engine: Engine, digest: bytes) -> Entry:
    """Describe a message by its rows in the history alone."""
    with engine.admin.history() as history:
        rows = history.rows_of(digest)
    time = rows[0].time if rows else 0.0
    entry = Entry(digest.hex(), "", "", "", "", "", time, "", None, None, "", "", NO_ACCOUNT, arrived=time)
    for row in rows:
        entry = entry._replace(sender=row.sender or entry.sender, subject=row.subject or entry.subject)
        if row.event == "verdict":
            entry = entry._replace(label=row.label or "", probability=row.probability)
    return entry


def matches(digest: bytes, raw: bytes, search: Search) -> bool:
    """Return whether a search finds a message that is at hand."""
    email = Email(raw)
    text = f"{email.header_text(b'from')} {email.header_text(b'subject')}"
    return bool(raw) and (search.names(digest) or search.finds(text))


def name_of(engine: Engine, digest: bytes, raw: bytes = b"") -> str:
    """Return the words for a message at the start of a sentence."""
    subject = Email(raw).header_text(b"subject") if raw else on_record(engine, digest).subject
    return f"The message '{subject[:_SUBJECT_CHARACTERS]}'" if subject else f"The message {digest.hex()[:8]}"


def _junked_by(state: State, digest: bytes, folder: str, verdict_on_record: str) -> str:
    if folder not in state.targets() or (status := state.status(digest)) not in IN_JUNK:
        return ""
    # A delivery rule may have filed it by the verdict of 'spamnb filter'.
    return "spamnb" if status is Status.MOVED or verdict_on_record == "spam" else "other"


def _fields_of(email: Email) -> tuple[str, str, str, str]:
    written = b" ".join(values(email.headers, b"from")[:1])[: limits.HEADER_VALUE_BYTES]
    try:
        # The name is decoded only after it is parted from the address, since it may hold what looks like one.
        name = decode_header(parseaddr(written.decode("latin-1"))[0].encode("latin-1"))
    except RecursionError:  # Comments and groups nest.
        name = ""
    return (
        ", ".join(addresses(email.headers, b"from")) or email.header_text(b"from"),
        " ".join(name.split()),
        email.header_text(b"subject"),
        " ".join(parse(email).text.split(maxsplit=_FIRST_CHARACTERS))[:_FIRST_CHARACTERS],
    )
