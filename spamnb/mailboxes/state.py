"""What spamnb remembers of one mailbox, in SQLite.

It holds digests, numbers and file names. The only mail in it is the corrections that wait for a missing model.
"""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from spamnb.items import Label
from spamnb.mailboxes.mailbox import Folder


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
    """Why a message waits for its owner to label it."""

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


StateReader = Callable[[], AbstractContextManager["State"]]


class State:
    """The saved state of one mailbox. A message is known by the digest of its first copy (see `copies.py`)."""

    def __init__(
        self,
        database: sqlite3.Connection,
        name: str,
        folder: Path | None,
        other_maildirs: Callable[[], list[StateReader]] = list,
    ) -> None:
        self.name, self.folder = name, folder
        """`folder` is where the state is saved; None in a dry run."""
        self.execute, self.commit = database.execute, database.commit
        self.other_maildirs = other_maildirs
        """Lists the states of the model's other Maildirs, the most recently changed first."""
        self.database, self._execute_many = database, database.executemany

    def is_blank(self) -> bool:
        """Return whether no folder and no message has been recorded yet."""
        return not (self._has("folders") or self._has("messages"))

    def replace_with(self, other: "State") -> None:
        """Make this state a copy of another, and commit it."""
        self.commit()
        other.database.backup(self.database)

    # Folders

    def validity(self, folder: str) -> int | None:
        """Return the UIDVALIDITY that a folder had when it was last scanned, if it ever was."""
        row = self.execute("SELECT validity FROM folders WHERE name = ? AND validity > 0", [folder]).fetchone()
        return row[0] if row else None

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
        unlisted = set(names) - listed
        for name in unlisted:
            self.execute("INSERT INTO listed VALUES (?)", [name])
            if listed:
                # No folder has this validity, so `register` will take it for one that was renumbered.
                self.execute("INSERT OR IGNORE INTO folders VALUES (?, -1, 1, NULL, 0)", [name])
        return unlisted if listed else set()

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

    def has_copy(self, digest: bytes) -> bool:
        """Return whether a message with exactly these bytes has been fetched."""
        return self._has("copies WHERE digest = ?", digest)

    def has_arrival(self, digest: bytes, arrived: str) -> bool:
        """Return whether a message was recorded with this time of arrival."""
        return self._has("messages WHERE digest = ? AND arrived = ?", digest, arrived)

    def doubt(self, digest: bytes, doubt: Doubt) -> None:
        """Record that a message waits for its owner's label."""
        self.execute("REPLACE INTO doubts VALUES (?, ?)", [doubt.value, digest])

    def has_doubt(self, digest: bytes, doubt: Doubt) -> bool:
        """Return whether a message has this doubt."""
        return self._has("doubts WHERE doubt = ? AND digest = ?", doubt.value, digest)

    def settle_doubts(self, digest: bytes, doubts: Iterable[Doubt] = Doubt) -> None:
        """Record that a message no longer waits for its owner's label, for these reasons or for any."""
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

    def examined_files(self) -> set[bytes]:
        """Return the unchanging part of the name of each file that has been fetched, in any folder."""
        query = "SELECT name FROM files JOIN examined USING (folder, uid) WHERE digest != x''"
        return {name for (name,) in self.execute(query)}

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
