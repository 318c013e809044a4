"""What spamnb remembers of one account, in SQLite. It holds digests and numbers, and no mail."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import quote

from spamnb import files
from spamnb.engine.engine import Engine
from spamnb.errors import ModelError, refuse_if_newer
from spamnb.mailboxes.account import Account
from spamnb.mailboxes.mailbox import Folder, Mail

VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE folders (name TEXT PRIMARY KEY, validity INTEGER NOT NULL, first_new INTEGER NOT NULL);
CREATE TABLE examined (folder TEXT, uid INTEGER, digest BLOB NOT NULL, PRIMARY KEY (folder, uid));
CREATE TABLE messages (digest BLOB PRIMARY KEY, fate TEXT NOT NULL, arrived TEXT NOT NULL);
CREATE TABLE moves (validity INTEGER, uid INTEGER, digest BLOB, target TEXT, target_validity INTEGER,
                    target_next_uid INTEGER, PRIMARY KEY (validity, uid));
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Status(StrEnum):
    LEFT = "left"
    """Seen in the inbox, and left there."""
    MOVED = "moved"
    """Moved to Junk by spamnb."""
    SET_ASIDE = "set aside"
    """Moved to the unsure folder by spamnb."""
    JUNKED = "junked"
    """Put in Junk by someone else."""
    RESCUED = "rescued"
    """Brought back by the owner."""


AWAY = (Status.MOVED, Status.SET_ASIDE, Status.JUNKED)


class Move(NamedTuple):
    """Recorded before the server is asked, so that the next run can finish it."""

    validity: int
    uid: int
    digest: bytes
    target: Folder
    """As it was when the move began; until then, with a validity of 0."""


class State:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.commit = database.commit

    def enter(self, folder: Folder) -> int:
        """Forget the folder's UIDs if they were renumbered. Returns the first UID that came after we met it."""
        known = self._database.execute(
            "SELECT validity, first_new FROM folders WHERE name = ?", [folder.name]
        ).fetchone()
        if known and known[0] == folder.validity:
            return int(known[1])
        first_new = 1 if known else folder.next_uid
        self._database.execute("DELETE FROM examined WHERE folder = ?", [folder.name])
        self._database.execute("REPLACE INTO folders VALUES (?, ?, ?)", [folder.name, folder.validity, first_new])
        return first_new

    def examined(self, folder: Folder, present: set[int]) -> dict[int, bytes]:
        """The digests of those of the folder's messages that were fetched before."""
        known = dict(self._database.execute("SELECT uid, digest FROM examined WHERE folder = ?", [folder.name]))
        gone = [(folder.name, uid) for uid in known.keys() - present]
        self._database.executemany("DELETE FROM examined WHERE folder = ? AND uid = ?", gone)
        return {uid: key for uid, key in known.items() if uid in present}

    def note(self, folder: Folder, mail: Mail, status: Status | None) -> None:
        self._database.execute("REPLACE INTO examined VALUES (?, ?, ?)", [folder.name, mail.uid, mail.digest])
        if status and mail.digest:
            self._database.execute("REPLACE INTO messages VALUES (?, ?, ?)", [mail.digest, status.value, mail.arrived])

    def status(self, digest: bytes) -> Status | None:
        row = self._database.execute("SELECT fate FROM messages WHERE digest = ?", [digest]).fetchone()
        return Status(row[0]) if row else None

    def is_same_delivery(self, mail: Mail) -> bool:
        """A copy keeps the time of its arrival; the same text sent again does not."""
        query = "SELECT 1 FROM messages WHERE digest = ? AND arrived = ?"
        return self._database.execute(query, [mail.digest, mail.arrived]).fetchone() is not None

    def plan(self, move: Move) -> None:
        self._database.execute("REPLACE INTO moves VALUES (?, ?, ?, ?, ?, ?)", [*move[:3], *move.target])

    def planned(self) -> list[Move]:
        rows = self._database.execute("SELECT * FROM moves ORDER BY uid")
        return [Move(validity, uid, key, Folder(*target)) for validity, uid, key, *target in rows]

    def finish(self, move: Move, *, was_made: bool = True) -> None:
        self._database.execute("DELETE FROM moves WHERE validity = ? AND uid = ?", move[:2])
        if not was_made:
            self._database.execute("UPDATE messages SET fate = ? WHERE digest = ?", [Status.LEFT.value, move.digest])


@contextmanager
def opened(engine: Engine, account: Account, *, dry_run: bool) -> Iterator[State]:
    """The account's state, for one run at a time. Only what is committed lasts; in a dry run, nothing."""
    path = engine.store.companion(f".imap-{quote(f'{account.user}@{account.host}'.lower(), safe='@+')}.sqlite")
    with nullcontext() if dry_run else files.locked(path):
        if not dry_run and not path.exists():
            with files.replacing(path, like=engine.store.companion("")):
                pass
        try:
            with closing(sqlite3.connect(":memory:" if dry_run else path)) as database:
                if dry_run and os.path.exists(path):
                    with closing(sqlite3.connect(path)) as saved:
                        saved.backup(database)
                (version,) = database.execute("PRAGMA user_version").fetchone()
                refuse_if_newer(path, "format", version, VERSION)
                if not version:
                    database.executescript(_SCHEMA)
                yield State(database)
        except sqlite3.DatabaseError as error:
            raise ModelError(f"cannot use the account's state in {path}: {error}") from None
