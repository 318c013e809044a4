"""The list of users who have had a model. It tells a user model that has gone missing from one that was never made."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spamnb.errors import ModelError, UnreachableError, describe
from spamnb.store.interface import Store
from spamnb.store.locations import open_store, open_user_models, user_location

_TABLE = "names"


class Roster:
    """The list is kept with the main model, so every process sees it, and it outlives the users' folder."""

    def __init__(self, main: Store, user_folder: str | Path, warn: Callable[[str], None]) -> None:
        self._main, self._user_folder, self._warn = main, user_folder, warn
        self._records = main.admin.records("users")
        # Each key names the users' folder too, so that choosing another folder raises no alarm.
        self._suffix = b" " + open_store(user_location(user_folder, "_")).location.encode(errors="surrogateescape")
        self._last_read: tuple[object, frozenset[str]] = None, frozenset()

    def listed(self) -> frozenset[str]:
        """Return the users who should have a model. A damaged list must not stop verdicts or corrections."""
        try:
            return self._read()
        except (ModelError, OSError) as error:
            self._warn_of(error)
            return frozenset()

    def all_users(self) -> list[str]:
        """Return the users who have a model, or had one that has gone missing."""
        return sorted({*open_user_models(self._user_folder).names(), *self.listed()})

    def add(self, users: Iterable[str]) -> None:
        """List those of these users who have a model, so that its loss is noticed."""
        try:
            self._write(users)
        except (ModelError, UnreachableError, OSError) as error:
            self._warn_of(error)

    @contextmanager
    def removing(self, is_unwanted: Callable[[str], bool]) -> Iterator[int]:
        """Take users off the list, and yield how many. Nobody is added while the block removes their models."""
        with self._records.locked():
            if keys := [key for key in self._records.table(_TABLE) if is_unwanted(_name(key))]:
                self._records.write({(_TABLE, key): None for key in keys})
            yield len(keys)

    def _read(self) -> frozenset[str]:
        if (version := self._records.version()) != self._last_read[0]:
            keys = self._records.table(_TABLE)
            self._last_read = version, frozenset(_name(key) for key in keys if key.endswith(self._suffix))
        return self._last_read[1]

    def _write(self, users: Iterable[str]) -> None:
        # Taking the lock would make the main model's folder, which may be missing for a reason.
        if (new := set(users) - self._read()) and (self._main.is_remote or self._main.companion("").parent.is_dir()):
            with self._records.locked():
                # A user may have been forgotten while we waited for the lock.
                present = new.intersection(open_user_models(self._user_folder).names())
                self._records.write({(_TABLE, user.encode() + self._suffix): b"" for user in present})

    def _warn_of(self, error: Exception) -> None:
        self._warn(f"the list of users cannot be used, so a missing user model may not be noticed: {describe(error)}")


def _name(key: bytes) -> str:
    return key.partition(b" ")[0].decode(errors="replace")
