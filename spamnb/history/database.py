"""The history's SQLite file, which lies beside the model."""

import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from spamnb.errors import SpamnbError, describe, refuse_if_newer
from spamnb.history import HistorySettings, Row
from spamnb.history.reader import Reader
from spamnb.items import Envelope, Label, Origin
from spamnb.mail.addresses import addresses
from spamnb.mail.email import Email
from spamnb.verdict import Verdict

# A person's mail stays far below this in 90 days; it is about 30 MB.
MOST_ROWS = 100_000
_TEXT_CHARACTERS = 200
_DAY_SECONDS = 86_400
_UNRECORDED = ("", "", "", "", 0, "its verdict is not on record")
# Each list of statements upgrades the database by one version.
_MIGRATIONS = (
    [
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY, once TEXT UNIQUE, time REAL NOT NULL, event TEXT NOT NULL, digest BLOB, sender TEXT,
            subject TEXT, reason TEXT, via TEXT, user TEXT, source TEXT, label TEXT, probability REAL, origin TEXT,
            folder TEXT)""",
        "CREATE INDEX by_time ON events (time)",
        "CREATE INDEX by_digest ON events (digest)",
    ],
    ["ALTER TABLE events ADD COLUMN from_field TEXT NOT NULL DEFAULT ''"],
)
VERSION = len(_MIGRATIONS)


class History:
    """The history of one model. Threads and processes may write at once.

    Writing never raises an error: `warn` is told instead, once. `note` is told of each write, with its error if it
    failed. `beside_model` names a file beside the model.
    """

    def __init__(
        self,
        beside_model: Callable[[str], Path],
        settings: HistorySettings,
        warn: Callable[[str], None],
        note: Callable[[Exception | None], None],
    ) -> None:
        self._beside_model, self._warn, self._note = beside_model, warn, note
        self._days, self._wait_seconds, self._is_chosen = settings
        self._is_failing = self._has_expired = False

    @property
    def path(self) -> Path:
        """The history's file."""
        return self._beside_model(".history.sqlite")

    def verdict(self, email: Email, verdict: Verdict) -> None:
        """Record a verdict."""
        self._add("verdict", email, verdict.reason, label=verdict.label, probability=verdict.probability)

    def lesson(self, email: Email, label: Label | None, origin: Origin, reason: str = "you said so") -> None:
        """Record that a message was learned or, with no label, unlearned."""
        self._add("lesson", email, reason, label=label, origin=origin)

    def move(self, envelope: Envelope, folder: str, *, is_by_owner: bool = False) -> None:
        """Record that a message was moved for its verdict or its owner's label, which an earlier run may have given."""
        with self._never_failing(), self._writing() as database:
            cause = "lesson" if is_by_owner else "verdict"
            columns = "sender, from_field, subject, label, probability, reason"
            query = f"SELECT {columns} FROM events WHERE digest = ? AND event = ? ORDER BY id DESC"
            judged = database.execute(query, [envelope.copies[0], cause]).fetchone()
            sender, from_field, subject, label, probability, reason = judged or _UNRECORDED
            reason = reason or f"judged {label}, with probability {probability:.4f}"
            row = Row(time.time(), "move", envelope.copies[0], sender, subject, reason, envelope.via)
            self._insert(database, row._replace(folder=folder, from_field=from_field), envelope)

    def rows(self) -> list[Row]:
        """All that is recorded, oldest first."""
        with self.reading() as reader:
            return reader.rows()

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        """Give the queries of the history. Writers wait for each query, and not for the whole of this."""
        self.expire()
        try:
            is_empty = self._days == 0 or not self.path.exists()
            with self._opened(self._wait_seconds, ":memory:" if is_empty else None) as database:
                yield Reader(database, self._oldest() if self._days else 0)
        except sqlite3.Error as error:
            raise SpamnbError(
                f"cannot read {self.path}: {error}. To start a new history, run 'spamnb history --clear'"
            ) from None

    def expire(self) -> None:
        """Delete the rows that are too old, once. Every write does that too, but there may be no more writes."""
        if self._has_expired or self._days is None or not self._is_chosen:
            return
        self._has_expired = True
        if not self.path.exists():
            return
        if self._days == 0:
            with self._never_failing():
                self.clear()
            return
        # Whoever may only read the history still sees no old row, and damage is reported by the reading itself.
        with suppress(sqlite3.Error, SpamnbError), self._opened(0) as database:
            database.execute("DELETE FROM events WHERE time < ?", [self._oldest()])

    def verify(self) -> None:
        """Read the whole history, and raise SpamnbError if it is damaged."""
        try:
            with self._opened(self._wait_seconds, None if self.path.exists() else ":memory:") as database:
                (finding,) = database.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.Error as error:
            finding = str(error)
        if finding != "ok":
            raise SpamnbError(f"{self.path}: {' '.join(finding.split())}")

    def take_back(self, digests: Iterable[bytes], via: str, start: float, end: float) -> None:
        """Delete what one front end recorded of these messages between two times."""
        if self.path.exists():
            with self._never_failing(), self._writing() as database:
                statement = "DELETE FROM events WHERE digest = ? AND via = ? AND +time BETWEEN ? AND ?"
                database.executemany(statement, [(digest, via, start, end) for digest in digests])

    def forget(self, is_theirs: Callable[[str], bool]) -> int:
        """Delete the rows of the users that `is_theirs` accepts, also from .bak files. Returns how many there were."""
        rows = self._forget_in(self.path, is_theirs) if self.path.exists() else 0
        for path in self.path.parent.glob("*.bak*"):
            if re.fullmatch(rf"{re.escape(self.path.name)}\.bak(\.\d+)?", path.name):
                try:
                    rows += self._forget_in(path, is_theirs)
                except SpamnbError as error:
                    # Damage may be the reason that it was replaced.
                    self._warn(f"{error}. It may still hold this user's data, so delete it if you do not need it")
        return rows

    def clear(self) -> None:
        """Delete the whole history."""
        self.path.unlink(missing_ok=True)
        Path(f"{self.path}-journal").unlink(missing_ok=True)

    def _forget_in(self, path: Path, is_theirs: Callable[[str], bool]) -> int:
        try:
            with self._opened(self._wait_seconds, str(path)) as database, _transaction(database):
                users = [row for row in database.execute("SELECT DISTINCT user FROM events") if is_theirs(row[0])]
                return database.executemany("DELETE FROM events WHERE user = ?", users).rowcount if users else 0
        except sqlite3.Error as error:
            raise SpamnbError(f"cannot change {path}: {error}") from None

    def _add(self, event: str, email: Email, reason: str, **details: Any) -> None:
        with self._never_failing():
            envelope = email.envelope
            digest = envelope.copies[0] if envelope.copies else email.digest
            from_field = email.header_text(b"from")
            sender = ", ".join(addresses(email.headers, b"from")) or from_field
            row = Row(time.time(), event, digest, sender, email.header_text(b"subject"), reason, envelope.via)
            with self._writing() as database:
                self._insert(database, row._replace(from_field=from_field, **details), envelope)

    def _insert(self, database: sqlite3.Connection, row: Row, envelope: Envelope) -> None:
        row = row._replace(user=envelope.user, source=envelope.source)
        cells = [_storable(cell) if isinstance(cell, str) else cell for cell in row]
        statement = f"REPLACE INTO events (once, {', '.join(Row._fields)}) VALUES (?{', ?' * len(row)})"
        added = database.execute(statement, [f"{row.event} {envelope.delivery}" if envelope.delivery else None, *cells])
        database.execute("DELETE FROM events WHERE id <= ? - ?", [added.lastrowid, MOST_ROWS])
        database.execute("DELETE FROM events WHERE time < ?", [self._oldest()])

    def _oldest(self) -> float:
        return time.time() - (self._days or 0) * _DAY_SECONDS

    @contextmanager
    def _never_failing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._note(error)
            if not self._is_failing:
                self._warn(f"the history could not be written: {describe(error)}")
            self._is_failing = True
        else:
            self._note(None)
            self._is_failing = False

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            self._create()
        # If another program keeps the lock, only the first message waits for it.
        with self._opened(0 if self._is_failing else self._wait_seconds) as database, _transaction(database):
            yield database

    def _create(self) -> None:
        """The file is private. If root makes it, it is given to the owner of the model, or of its folder."""
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)
            with suppress(OSError):
                model = self._beside_model("")
                owner = (model if model.exists() else self.path.parent).stat()
                os.chown(self.path, owner.st_uid, owner.st_gid, follow_symlinks=False)

    @contextmanager
    def _opened(self, wait_seconds: float, instead: str | None = None) -> Iterator[sqlite3.Connection]:
        # One connection for each use is what makes threads and forks safe.
        with closing(sqlite3.connect(instead or self.path, timeout=wait_seconds, isolation_level=None)) as database:
            # Mail must not wait for the disk; and what has expired must not linger in free pages.
            database.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            refuse_if_newer(self.path, "format", version, VERSION)
            if version < VERSION:
                _upgrade(database)
            yield database


@contextmanager
def _transaction(database: sqlite3.Connection) -> Iterator[None]:
    """After an error, closing the connection rolls it back."""
    database.execute("BEGIN IMMEDIATE")
    yield
    database.execute("COMMIT")


def _upgrade(database: sqlite3.Connection) -> None:
    with _transaction(database):
        # Another process may have done it while this one waited for the lock.
        (version,) = database.execute("PRAGMA user_version").fetchone()
        for statement in chain.from_iterable(_MIGRATIONS[version:]):
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {max(version, VERSION)}")


def _storable(text: str) -> str:
    return text[:_TEXT_CHARACTERS].encode(errors="replace").decode()
