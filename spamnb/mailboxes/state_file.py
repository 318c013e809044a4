"""The file of a mailbox's state, beside the model: its layout and versions, and how it is opened and locked."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from spamnb.engine import Engine
from spamnb.errors import LostModelError, ModelError, SpamnbError, refuse_if_newer
from spamnb.mailboxes.state import State, StateReader
from spamnb.util import files

# Each script upgrades the database by one version.
_MIGRATIONS = (
    """
    CREATE TABLE folders (name TEXT PRIMARY KEY, validity INTEGER NOT NULL, first_new INTEGER NOT NULL);
    CREATE TABLE examined (folder TEXT, uid INTEGER, digest BLOB NOT NULL, PRIMARY KEY (folder, uid));
    CREATE TABLE messages (digest BLOB PRIMARY KEY, fate TEXT NOT NULL, arrived TEXT NOT NULL);
    CREATE TABLE moves (validity INTEGER, uid INTEGER, digest BLOB, target TEXT, target_validity INTEGER,
                        target_next_uid INTEGER, PRIMARY KEY (validity, uid));
    """,
    """
    ALTER TABLE folders ADD COLUMN signature BLOB;
    ALTER TABLE examined ADD COLUMN awaits TEXT;
    ALTER TABLE examined ADD COLUMN since REAL;
    CREATE INDEX examined_by_digest ON examined (digest);
    CREATE INDEX examined_awaiting ON examined (folder, since) WHERE awaits IS NOT NULL;
    CREATE TABLE copies (digest BLOB PRIMARY KEY, known_as BLOB, fingerprint BLOB, unmarked BLOB, marks TEXT);
    CREATE INDEX copies_by_message ON copies (known_as);
    CREATE INDEX copies_by_fingerprint ON copies (fingerprint);
    CREATE TABLE not_junk (digest BLOB PRIMARY KEY);
    CREATE TABLE files (uid INTEGER PRIMARY KEY AUTOINCREMENT, folder TEXT NOT NULL, name BLOB NOT NULL);
    CREATE INDEX files_by_folder ON files (folder, name);
    """,
    """
    ALTER TABLE folders ADD COLUMN keywords_below INTEGER NOT NULL DEFAULT 0;
    UPDATE folders SET signature = NULL;
    CREATE TABLE keywords (folder TEXT, uid INTEGER, bits INTEGER NOT NULL, PRIMARY KEY (folder, uid));
    CREATE TABLE doubts (doubt TEXT, digest BLOB, PRIMARY KEY (doubt, digest));
    INSERT INTO doubts SELECT 'unsure', digest FROM messages WHERE fate = 'set aside';
    CREATE INDEX messages_waiting ON messages (digest) WHERE fate = 'waiting';
    CREATE TABLE listed (name TEXT PRIMARY KEY);
    CREATE TABLE targets (name TEXT PRIMARY KEY);
    INSERT INTO targets SELECT folder FROM examined JOIN messages USING (digest) WHERE folder != 'INBOX'
        GROUP BY folder HAVING 2 * sum(fate IN ('moved', 'set aside', 'junked')) > count(*);
    """,
    """
    CREATE TABLE refilings (folder TEXT, validity INTEGER, uid INTEGER, digest BLOB, fate_before TEXT, target TEXT,
                            target_next_uid INTEGER, PRIMARY KEY (folder, uid));
    CREATE TABLE noticed (digest BLOB PRIMARY KEY, time REAL NOT NULL);
    CREATE INDEX copies_altered ON copies (unmarked, known_as) WHERE unmarked != known_as;
    """,
    """
    CREATE TABLE held_lessons (digest BLOB PRIMARY KEY, message BLOB NOT NULL, details TEXT NOT NULL);
    """,
)
VERSION = len(_MIGRATIONS)
_MAILDIR_NAME = "maildir-[0-9a-f]{16}"
NAME = f"imap-[A-Za-z0-9_.~%@+-]+|{_MAILDIR_NAME}"
"""Matches the part of a state file's name that identifies its mailbox."""
_FIRST_WITH_DOUBTS = 3
_LOCK_POLL_SECONDS = 0.05


class BusyError(SpamnbError):
    """Another run has the mailbox's state for now."""


def copy(engine: Engine, name: str, new_path: Path) -> None:
    """Copy a mailbox's state to another path, unless that has one that is as new."""
    path = path_of(engine, name)
    with files.locked(new_path):
        if not new_path.exists() or new_path.stat().st_mtime_ns < path.stat().st_mtime_ns:
            # Opening it undoes any write that a crash cut short.
            with opened(engine, name, dry_run=False), files.replacing(new_path, like=path) as stream:
                stream.write(path.read_bytes())


@contextmanager
def opened(engine: Engine, name: str, *, dry_run: bool, wait_seconds: float | None = None) -> Iterator[State]:
    """Open and lock the mailbox's state. Only committed changes are kept, and in a dry run none are.

    If another run keeps the lock for more than `wait_seconds`, it raises BusyError.
    """
    path = path_of(engine, name)
    # If the state has gone together with the model, a new one would treat spamnb's own moves as the owner's.
    if not path.exists() and engine.admin.is_lost():
        raise LostModelError(engine.name)
    with nullcontext() if dry_run else locked(path, wait_seconds):
        if not dry_run and not path.exists():
            with files.replacing(path, like=engine.admin.companion("")):
                pass
        try:
            with closing(sqlite3.connect(":memory:" if dry_run else path)) as database:
                if dry_run and os.path.exists(path):
                    with closing(sqlite3.connect(path)) as saved:
                        saved.backup(database)
                # A held lesson's mail must not stay in free pages, and macOS must flush the drive.
                database.executescript("PRAGMA secure_delete = ON; PRAGMA fullfsync = ON")
                (version,) = database.execute("PRAGMA user_version").fetchone()
                refuse_if_newer(path, "format", version, VERSION)
                if scripts := "".join(_MIGRATIONS[version:]):
                    database.executescript(f"BEGIN; {scripts} PRAGMA user_version = {VERSION};")
                    if 0 < version < _FIRST_WITH_DOUBTS:
                        _doubt_unsure_mail(database, engine)
                    database.commit()
                yield State(database, name, None if dry_run else path.parent, partial(_other_maildirs, engine, name))
        except sqlite3.DatabaseError as error:
            raise ModelError(f"cannot use the mailbox's state in {path}: {error}") from None


@contextmanager
def reading(engine: Engine, name: str) -> Iterator[State]:
    """Give the state as it was last committed, only to be read. It takes no lock, and so holds up no sweep."""
    path = path_of(engine, name)
    if path.exists():
        try:
            with closing(sqlite3.connect(path)) as database:
                if database.execute("PRAGMA user_version").fetchone() == (VERSION,):
                    yield State(database, name, None)
                    return
        except sqlite3.DatabaseError as error:
            raise ModelError(f"cannot use the mailbox's state in {path}: {error}") from None
    with opened(engine, name, dry_run=True) as upgraded:
        yield upgraded


def path_of(engine: Engine, name: str) -> Path:
    """Return the state's file, which may not exist."""
    return engine.admin.companion(f".{name}.sqlite")


def _other_maildirs(engine: Engine, name: str) -> list[StateReader]:
    model, changed = engine.admin.companion(""), {}
    with suppress(OSError):
        for path in model.parent.iterdir():
            if found := re.fullmatch(rf"{re.escape(model.name)}\.({_MAILDIR_NAME})\.sqlite", path.name):
                changed[found[1]] = path.stat().st_mtime_ns
    newest_first = sorted(changed.keys() - {name}, key=changed.__getitem__, reverse=True)
    return [partial(reading, engine, other) for other in newest_first]


def _doubt_unsure_mail(database: sqlite3.Connection, engine: Engine) -> None:
    """Earlier versions kept only in the history which of the inbox's messages were unsure."""
    # A history that cannot be read must not stop the sweeps.
    with suppress(SpamnbError), engine.admin.history() as history:
        last = {row.digest: row.label for row in history.rows() if row.event == "verdict" and not row.user}
        unsure = [(digest,) for digest, label in last.items() if label == "unsure"]
        query = "INSERT OR IGNORE INTO doubts SELECT 'unsure', digest FROM messages WHERE digest = ? AND fate = 'left'"
        database.executemany(query, unsure)


def locked(path: Path, wait_seconds: float | None) -> ExitStack:
    """Take the lock of a state's file, until the result is closed. Raises BusyError after `wait_seconds`."""
    end, held = time.monotonic() + (wait_seconds or 0), ExitStack()
    while True:
        try:
            held.enter_context(files.locked(path, wait=wait_seconds is None))
            return held
        except BlockingIOError:
            if time.monotonic() > end:
                raise BusyError("a sweep or training is running on this mailbox: try again in a moment") from None
            time.sleep(_LOCK_POLL_SECONDS)
