"""What was judged, moved and learned lately, in an SQLite file beside the model."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from spamnb import limits
from spamnb.errors import SpamnbError, describe, refuse_if_newer
from spamnb.items import Label, Origin
from spamnb.mail.addresses import addresses, fields_of, values
from spamnb.mail.canonical import canonical, digest
from spamnb.mail.charsets import decode_header
from spamnb.verdict import Verdict

if TYPE_CHECKING:
    from spamnb.engine.engine import Engine

VERSION = 1
# A person's mail stays far below this in 90 days; it is about 30 MB.
MOST_ROWS = 100_000
# How long a command waits for another writer. A server, with other mail waiting, gives up sooner.
PATIENT_SECONDS = 2
_TEXT_CHARACTERS = 200
_DAY_SECONDS = 86_400
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY, once TEXT UNIQUE, time REAL NOT NULL, event TEXT NOT NULL, digest BLOB, sender TEXT,
    subject TEXT, reason TEXT, via TEXT, user TEXT, source TEXT, label TEXT, probability REAL, origin TEXT,
    folder TEXT);
CREATE INDEX IF NOT EXISTS by_time ON events (time);
CREATE INDEX IF NOT EXISTS by_digest ON events (digest);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Row(NamedTuple):
    time: float
    event: str
    """'verdict', 'move' or 'lesson'."""
    digest: bytes
    sender: str
    subject: str
    reason: str
    via: str
    """The front end."""
    user: str = ""
    source: str = ""
    label: str | None = None
    probability: float | None = None
    origin: Origin | None = None
    folder: str | None = None


class About(NamedTuple):
    """All that the history keeps of a message."""

    digest: bytes
    sender: str
    subject: str

    @classmethod
    def of(cls, raw: bytes, known_as: bytes = b"") -> "About":
        fields = fields_of(raw)

        def shown(name: bytes) -> str:
            return " ".join(decode_header(b"".join(values(fields, name)[:1])[: limits.HEADER_VALUE_BYTES]).split())

        sender = ", ".join(addresses(fields, b"from")) or shown(b"from")
        return cls(known_as or digest(canonical(raw[: limits.MESSAGE_BYTES])), sender, shown(b"subject"))


class History:
    """Threads and processes may write at once. Writing never raises: the engine's `warn` hears of a failure.

    With `days` of 0, nothing is written. Of the rows that are given the same `once`, the last is kept.
    """

    def __init__(self, engine: "Engine", days: int, *, wait_seconds: float = 0.25) -> None:
        self._engine, self._days, self._wait_seconds = engine, days, wait_seconds
        self._is_failing = False

    @property
    def path(self) -> Path:
        return self._engine.store.companion(".history.sqlite")

    def verdict(
        self, message: bytes | About, verdict: Verdict, *, via: str, user: str = "", source: str = "", once: str = ""
    ) -> None:
        details = {"user": user, "source": source, "label": verdict.label, "probability": verdict.probability}
        self._add("verdict", message, verdict.reason, via, once, details)

    def lesson(
        self,
        message: bytes | About,
        label: Label | None,
        *,
        via: str,
        user: str = "",
        source: str = "",
        origin: Origin = "person",
        reason: str = "you said so",
    ) -> None:
        self._add(
            "lesson", message, reason, via, "", {"user": user, "source": source, "label": label, "origin": origin}
        )

    def move(self, known_as: bytes, folder: str, *, via: str, source: str, once: str) -> None:
        """Of a message whose verdict was recorded, perhaps by an earlier run."""
        if not self._days:
            return
        with self._never_failing(), self._writing() as database:
            query = "SELECT sender, subject, label, probability, reason FROM events WHERE digest = ? AND event = ?"
            judged = database.execute(f"{query} ORDER BY id DESC", [known_as, "verdict"]).fetchone()
            sender, subject, label, probability, reason = judged or ("", "", "", 0, "its verdict is not on record")
            reason = reason or f"judged {label}, with probability {probability:.4f}"
            row = Row(time.time(), "move", known_as, sender, subject, reason, via, source=source, folder=folder)
            self._insert(database, row, once)

    def rows(self) -> list[Row]:
        """Oldest first."""
        if not self.path.exists():
            return []
        query = f"SELECT {', '.join(Row._fields)} FROM events WHERE time >= ? ORDER BY id"
        try:
            with self._opened(self._wait_seconds) as database:
                return list(map(Row._make, database.execute(query, [self._oldest() if self._days else 0])))
        except sqlite3.Error as error:
            raise SpamnbError(f"cannot read {self.path}: {error}; 'spamnb history --clear' starts anew") from None

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)
        Path(f"{self.path}-journal").unlink(missing_ok=True)

    def _add(
        self, event: str, message: bytes | About, reason: str, via: str, once: str, details: dict[str, Any]
    ) -> None:
        if not self._days:
            return
        with self._never_failing():
            about = message if isinstance(message, About) else About.of(message)
            with self._writing() as database:
                self._insert(database, Row(time.time(), event, *about, reason, via, **details), once)

    def _insert(self, database: sqlite3.Connection, row: Row, once: str) -> None:
        cells = [_storable(cell) if isinstance(cell, str) else cell for cell in row]
        statement = f"REPLACE INTO events (once, {', '.join(Row._fields)}) VALUES (?{', ?' * len(row)})"
        added = database.execute(statement, [f"{row.event} {once}" if once else None, *cells])
        database.execute("DELETE FROM events WHERE id <= ? - ?", [added.lastrowid, MOST_ROWS])
        database.execute("DELETE FROM events WHERE time < ?", [self._oldest()])

    def _oldest(self) -> float:
        return time.time() - self._days * _DAY_SECONDS

    @contextmanager
    def _never_failing(self) -> Iterator[None]:
        try:
            yield
            self._is_failing = False
        except Exception as error:
            if not self._is_failing:
                self._engine.warn(f"the history could not be written: {describe(error)}")
            self._is_failing = True

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            self._create()
        # A lock that someone keeps delays one message, not each.
        with self._opened(0 if self._is_failing else self._wait_seconds) as database:
            database.execute("BEGIN IMMEDIATE")
            yield database
            database.execute("COMMIT")

    def _create(self) -> None:
        """Private, whoever may read the model. Made by root, it belongs to the owner of the model, or of its folder."""
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)
            with suppress(OSError):
                model = self._engine.store.companion("")
                owner = (model if model.exists() else self.path.parent).stat()
                os.chown(self.path, owner.st_uid, owner.st_gid, follow_symlinks=False)

    @contextmanager
    def _opened(self, wait_seconds: float) -> Iterator[sqlite3.Connection]:
        # One connection for each use is what makes threads and forks safe.
        with closing(sqlite3.connect(self.path, timeout=wait_seconds, isolation_level=None)) as database:
            # Mail must not wait for the disk; and what has expired must not linger in free pages.
            database.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            refuse_if_newer(self.path, "format", version, VERSION)
            if not version:
                database.executescript(_SCHEMA)
            yield database


def _storable(text: str) -> str:
    return text[:_TEXT_CHARACTERS].encode(errors="replace").decode()
