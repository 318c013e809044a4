"""Keeps records in an SQLite file beside a model file."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from spamnb.errors import ModelError, refuse_if_newer
from spamnb.store.records import Changes, Records
from spamnb.util import files

_VERSION = 1
_CLOCK_TICK_NANOSECONDS = 20_000_000
_TABLE = "CREATE TABLE IF NOT EXISTS records (name TEXT, key BLOB, value BLOB NOT NULL, PRIMARY KEY (name, key))"


class FileRecords(Records):
    """The file is made by the first write, with the owner and mode of the `model`."""

    def __init__(self, path: Path, model: Path) -> None:
        self._path, self._model = path, model

    def locked(self) -> AbstractContextManager[object]:
        """Be the only writer."""
        return files.locked(self._path)

    def table(self, name: str) -> dict[bytes, bytes]:
        """Return all the records of a table."""
        with self._opened() as database:
            return dict(database.execute("SELECT key, value FROM records WHERE name = ?", [name]))

    def version(self) -> object:
        """Return a value that differs after each write, or None if nothing was ever written."""
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return None
        # The clock may not have moved between two writes, so a file that has just changed is never taken as known.
        is_settled = time.time_ns() - status.st_mtime_ns > _CLOCK_TICK_NANOSECONDS
        return (status.st_ino, status.st_mtime_ns) if is_settled else object()

    def write(self, changes: Changes) -> None:
        """Make all the changes or none. The caller holds the lock."""
        if not self._path.exists():
            with files.replacing(self._path, like=self._model):
                pass
        with self._opened() as database, database:
            for (table, key), value in changes.items():
                if value is None:
                    database.execute("DELETE FROM records WHERE name = ? AND key = ?", [table, key])
                else:
                    database.execute("REPLACE INTO records VALUES (?, ?, ?)", [table, key, value])

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path if self._path.exists() else ":memory:")) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                refuse_if_newer(self._path, "format", version, _VERSION)
                if not version:
                    database.executescript(f"{_TABLE}; PRAGMA user_version = {_VERSION}")
                # What is deleted must not stay in free pages, and macOS must flush the drive.
                database.executescript("PRAGMA secure_delete = ON; PRAGMA fullfsync = ON")
                yield database
        except sqlite3.Error as error:
            raise ModelError(f"cannot use {self._path}: {error}") from None
