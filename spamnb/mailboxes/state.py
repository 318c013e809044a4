"""What spamnb remembers of one mailbox, in SQLite. It holds digests, numbers and names of files, and no mail."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from spamnb.engine import Engine
from spamnb.errors import ModelError, SpamnbError, refuse_if_newer
from spamnb.items import Label
from spamnb.mailboxes.mailbox import Folder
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
)
VERSION = len(_MIGRATIONS)
_FIRST_WITH_DOUBTS = 3
_LOCK_POLL_SECONDS = 0.05


class BusyError(SpamnbError):
    """Another run has the mailbox's state for now."""


class Status(StrEnum):
    """What has happened to a message so far."""

    LEFT = "left"
    """Seen in the inbox, and left there."""
    WAITING = "waiting"
    """Seen unread in the inbox, when the model had learned too little to judge it."""
    FILED = "filed"
    """Seen only in a ham folder other than the inbox."""
    MOVED = "moved"
    """Moved to Junk by spamnb."""
    SET_ASIDE = "set aside"
    """Moved to the unsure folder by spamnb."""
    JUNKED = "junked"
    """Put in Junk by someone else."""
    RESCUED = "rescued"
    """Brought back by the owner."""
    OWN = "own"
    """Written by spamnb, as a digest is. It is never judged or learned."""


AWAY = (Status.MOVED, Status.SET_ASIDE, Status.JUNKED)
IN_JUNK = (Status.MOVED, Status.JUNKED)


class Doubt(StrEnum):
    """Why a message waits for its owner's word."""

    UNSURE = "unsure"
    NOT_SPAM = "not spam"
    """It was found in Junk, and looks like ham."""
    NOT_HAM = "not ham"
    """It was found in a ham folder, and looks like spam."""

    @classmethod
    def about(cls, label: Label) -> "Doubt":
        """Return the doubt that keeps a message from being learned with this label."""
        return cls.NOT_SPAM if label == "spam" else cls.NOT_HAM


class Move(NamedTuple):
    """A planned move. It is saved before the mailbox is changed, so that the next run can finish it."""

    validity: int
    uid: int
    digest: bytes
    target: Folder
    """The target folder as it was when the move began. Its validity is 0 until then."""


class State:
    """The saved state of one mailbox. A message is known by the digest of its first copy (see `copies.py`)."""

    def __init__(self, database: sqlite3.Connection, name: str, folder: Path | None) -> None:
        self.name, self.folder = name, folder
        """`folder` is where the state is saved; None in a dry run."""
        self.execute, self.commit = database.execute, database.commit
        self._execute_many = database.executemany

    # Folders

    def register(self, folder: Folder) -> int:
        """Record a folder, and forget its UIDs if it was renumbered.

        Return the first UID that counts as a new arrival.
        """
        known = self.execute("SELECT validity, first_new FROM folders WHERE name = ?", [folder.name]).fetchone()
        if known and known[0] == folder.validity:
            self.mark_up_to_date(folder.name, b"")
            return int(known[1])
        first_new = 1 if known else folder.next_uid
        self.execute("DELETE FROM examined WHERE folder = ?", [folder.name])
        self.execute("DELETE FROM keywords WHERE folder = ?", [folder.name])
        self.execute("REPLACE INTO folders VALUES (?, ?, ?, NULL, 0)", [folder.name, folder.validity, first_new])
        return first_new

    def note_listing(self, names: Collection[str]) -> set[str]:
        """Record which folders exist, and return those made since an earlier listing, whose mail is all new."""
        listed = {name for (name,) in self.execute("SELECT name FROM listed")}
        for name in set(names) - listed:
            self.execute("INSERT INTO listed VALUES (?)", [name])
            if listed:
                # No folder has this validity, so `register` will take it for one that was renumbered.
                self.execute("INSERT OR IGNORE INTO folders VALUES (?, -1, 1, NULL, 0)", [name])
        return set(names) - listed if listed else set()

    def targets(self) -> set[str]:
        """Return the folders that have been used as Junk or for unsure mail."""
        return {name for (name,) in self.execute("SELECT name FROM targets")}

    def note_target(self, name: str) -> None:
        """Record that a folder is used as Junk or for unsure mail."""
        self.execute("INSERT OR IGNORE INTO targets VALUES (?)", [name])

    def mark_up_to_date(self, name: str, signature: bytes) -> None:
        """Record that the folder needs no work for as long as it has this signature."""
        query = "UPDATE folders SET signature = ?1 WHERE name = ?2 AND signature IS NOT ?1"
        self.execute(query, [signature or None, name])

    def is_up_to_date(self, name: str, signature: bytes) -> bool:
        """Return whether the folder was marked up to date with this signature."""
        return self._has("folders WHERE name = ? AND signature = ?", name, signature)

    def examined(self, folder: Folder, present: set[int]) -> dict[int, bytes]:
        """Return the digest of each message that was fetched before, by UID, and forget those that have gone."""
        known = dict(self.execute("SELECT uid, digest FROM examined WHERE folder = ?", [folder.name]))
        gone = [(folder.name, uid) for uid in known.keys() - present]
        self._execute_many("DELETE FROM examined WHERE folder = ? AND uid = ?", gone)
        return {uid: key for uid, key in known.items() if uid in present}

    def digests_in(self, folder: str) -> set[bytes]:
        """Return the digests of the messages that a folder held when it was last scanned."""
        return {
            digest for (digest,) in self.execute("SELECT digest FROM examined WHERE folder = ?", [folder]) if digest
        }

    def mark_examined(self, folder: str, uid: int, digest: bytes) -> None:
        """Record that a message has been fetched. An empty digest means that there is nothing to learn from it."""
        self.execute("REPLACE INTO examined (folder, uid, digest) VALUES (?, ?, ?)", [folder, uid, digest])

    def is_in_or_bound_for(self, folders: Iterable[str], digest: bytes) -> bool:
        """Return whether a message is in one of these folders, or has a move planned."""
        # The plus makes SQLite use the index of digests.
        is_there = any(self._has("examined WHERE digest = ? AND +folder = ?", digest, name) for name in folders)
        return is_there or self._has("moves WHERE digest = ?", digest)

    # Messages

    def status(self, digest: bytes) -> Status | None:
        """Return a message's status, or None if it has none yet."""
        row = self.execute("SELECT fate FROM messages WHERE digest = ?", [digest]).fetchone()
        return Status(row[0]) if row else None

    def set_status(self, digest: bytes, status: Status, arrived: str) -> None:
        """Record a message's status and its time of arrival."""
        self.execute("REPLACE INTO messages VALUES (?, ?, ?)", [digest, status.value, arrived])

    def arrival(self, digest: bytes) -> str:
        """Return a message's time of arrival, as its mailbox gave it; '' if it has none on record."""
        row = self.execute("SELECT arrived FROM messages WHERE digest = ?", [digest]).fetchone()
        return str(row[0]) if row else ""

    def notice(self, digest: bytes) -> None:
        """Record when a sweep found a message that another filter junked. It may have arrived long before."""
        self.execute("INSERT OR IGNORE INTO noticed VALUES (?, ?)", [digest, time.time()])

    def noticed(self) -> dict[bytes, float]:
        """Return those times, by digest."""
        return dict(self.execute("SELECT digest, time FROM noticed"))

    def digests_between(self, lowest: bytes, highest: bytes, most: int) -> list[bytes]:
        """Return up to `most` of the known digests in a range, other than those of spamnb's own messages."""
        query = "SELECT digest FROM messages WHERE digest BETWEEN ? AND ? AND fate != ? LIMIT ?"
        return [digest for (digest,) in self.execute(query, [lowest, highest, Status.OWN.value, most])]

    def has_arrival(self, digest: bytes, arrived: str) -> bool:
        """Return whether a message was recorded with this time of arrival."""
        return self._has("messages WHERE digest = ? AND arrived = ?", digest, arrived)

    def doubt(self, digest: bytes, doubt: Doubt) -> None:
        """Record that a message waits for its owner's word."""
        self.execute("REPLACE INTO doubts VALUES (?, ?)", [doubt.value, digest])

    def has_doubt(self, digest: bytes, doubt: Doubt) -> bool:
        """Return whether a message has this doubt."""
        return self._has("doubts WHERE doubt = ? AND digest = ?", doubt.value, digest)

    def settle_doubts(self, digest: bytes, doubts: Iterable[Doubt] = Doubt) -> None:
        """Record that a message no longer waits for its owner's word, for these reasons or for any."""
        self._execute_many("DELETE FROM doubts WHERE doubt = ? AND digest = ?", [(one.value, digest) for one in doubts])

    def doubted_in(self, folder: str, doubt: Doubt) -> list[bytes]:
        """Return the digests of a folder's messages that have this doubt."""
        # CROSS and the plus make SQLite start from the doubts, which are few.
        query = "SELECT digest FROM doubts CROSS JOIN examined USING (digest) WHERE doubt = ? AND +folder = ?"
        return [digest for (digest,) in self.execute(query, [doubt.value, folder])]

    def waiting(self, folder: str) -> set[int]:
        """Return the UIDs of a folder's messages that wait to be judged."""
        query = "SELECT uid FROM messages CROSS JOIN examined USING (digest) WHERE fate = 'waiting' AND +folder = ?"
        return {uid for (uid,) in self.execute(query, [folder])}

    # Junk keywords

    def keywords(self, folder: str) -> dict[int, int]:
        """Return the keywords that are on record for a folder's messages, by UID."""
        return dict(self.execute("SELECT uid, bits FROM keywords WHERE folder = ?", [folder]))

    def set_keywords(self, folder: str, keywords: Mapping[int, int]) -> None:
        """Put the keywords of these messages on record."""
        rows = [(folder, uid, bits) for uid, bits in keywords.items()]
        self._execute_many("REPLACE INTO keywords VALUES (?, ?, ?)", [row for row in rows if row[2]])
        self._execute_many("DELETE FROM keywords WHERE folder = ? AND uid = ?", [row[:2] for row in rows if not row[2]])

    def advance_keywords(self, folder: str, next_uid: int) -> int:
        """Record that the keywords of all UIDs below this one have been seen. Return the UID that it replaces."""
        (before,) = self.execute("SELECT keywords_below FROM folders WHERE name = ?", [folder]).fetchone()
        if next_uid != before:
            self.execute("UPDATE folders SET keywords_below = ? WHERE name = ?", [next_uid, folder])
        return int(before)

    def was_called_not_junk(self, digest: bytes) -> bool:
        """Return whether a message has been seen to gain $NotJunk."""
        return self._has("not_junk WHERE digest = ?", digest)

    def mark_not_junk(self, digest: bytes) -> None:
        """Record that a message has gained $NotJunk."""
        self.execute("REPLACE INTO not_junk VALUES (?)", [digest])

    # Moves

    def plan(self, move: Move) -> None:
        """Record a move that is still to be made."""
        self.execute(
            "REPLACE INTO moves VALUES (?, ?, ?, ?, ?, ?)", [move.validity, move.uid, move.digest, *move.target]
        )

    def planned(self) -> list[Move]:
        """Return the moves that are still to be made."""
        rows = self.execute("SELECT * FROM moves ORDER BY uid")
        return [Move(validity, uid, key, Folder(*target)) for validity, uid, key, *target in rows]

    def finish(self, move: Move, *, was_made: bool = True) -> None:
        """Remove a move from the plan. If it was not made, the message counts as left in the inbox."""
        self.execute("DELETE FROM moves WHERE validity = ? AND uid = ?", [move.validity, move.uid])
        if not was_made:
            self.execute("UPDATE messages SET fate = ? WHERE digest = ?", [Status.LEFT.value, move.digest])

    def has_gained(self, move: Move) -> bool:
        """Return whether the target folder was seen to gain this message after the move began."""
        return self._has(
            "examined JOIN folders ON name = folder WHERE digest = ? AND name = ? AND validity = ? AND uid >= ?",
            move.digest,
            *move.target,
        )

    # The UIDs of a Maildir's files

    def file_uids(self, folder: str) -> dict[bytes, int]:
        """Return the UID of each known file in a folder, by the part of its name that never changes."""
        return dict(self.execute("SELECT name, uid FROM files WHERE folder = ?", [folder]))

    def next_file_uid(self) -> int:
        """Return the UID that the next new file will get."""
        return int(self.execute("SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence").fetchone()[0])

    def number_files(self, folder: str, new: Sequence[bytes], gone: Iterable[int]) -> dict[bytes, int]:
        """Give UIDs to the `new` files and return them, and forget the UIDs that are `gone`."""
        uids = {name: uid for uid, name in enumerate(new, self.next_file_uid())}
        self._execute_many("DELETE FROM files WHERE uid = ?", ((uid,) for uid in gone))
        self._execute_many("INSERT INTO files VALUES (?, ?, ?)", ((uid, folder, name) for name, uid in uids.items()))
        return uids

    def _has(self, rows: str, *values: object) -> bool:
        return self.execute(f"SELECT 1 FROM {rows}", values).fetchone() is not None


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
    with nullcontext() if dry_run else _locked(path, wait_seconds):
        if not dry_run and not path.exists():
            with files.replacing(path, like=engine.admin.companion("")):
                pass
        try:
            with closing(sqlite3.connect(":memory:" if dry_run else path)) as database:
                if dry_run and os.path.exists(path):
                    with closing(sqlite3.connect(path)) as saved:
                        saved.backup(database)
                (version,) = database.execute("PRAGMA user_version").fetchone()
                refuse_if_newer(path, "format", version, VERSION)
                if scripts := "".join(_MIGRATIONS[version:]):
                    database.executescript(f"BEGIN; {scripts} PRAGMA user_version = {VERSION};")
                    if 0 < version < _FIRST_WITH_DOUBTS:
                        _doubt_unsure_mail(database, engine)
                    database.commit()
                yield State(database, name, None if dry_run else path.parent)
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


def _doubt_unsure_mail(database: sqlite3.Connection, engine: Engine) -> None:
    """Earlier versions kept only in the history which of the inbox's messages were unsure."""
    # A history that cannot be read must not stop the sweeps.
    with suppress(SpamnbError), engine.admin.history() as history:
        last = {row.digest: row.label for row in history.rows() if row.event == "verdict" and not row.user}
        unsure = [(digest,) for digest, label in last.items() if label == "unsure"]
        query = "INSERT OR IGNORE INTO doubts SELECT 'unsure', digest FROM messages WHERE digest = ? AND fate = 'left'"
        database.executemany(query, unsure)


def _locked(path: Path, wait_seconds: float | None) -> ExitStack:
    end, held = time.monotonic() + (wait_seconds or 0), ExitStack()
    while True:
        try:
            held.enter_context(files.locked(path, wait=wait_seconds is None))
            return held
        except BlockingIOError:
            if time.monotonic() > end:
                raise BusyError("a sweep or training is at work on the mailbox: try again in a moment") from None
            time.sleep(_LOCK_POLL_SECONDS)
