"""Carries the paths of a backup over to the folders of the user who restores it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spamnb.backups import settings
from spamnb.backups.manifest import Folders
from spamnb.config import Config, data_folder

_PATH_KEYS = ("path", "ca_file", "token_file", "aliases", "socket", "milter", "http")
# A Maildir's folders may be given by their paths.
_FOLDER_KEYS = ("junk", "unsure_folder", "sent_folder", "ham_folders", "skip_folders")


def present_folders(config: Config) -> Folders:
    """Return this user's folders."""
    home = Path.home()
    return Folders(*map(os.path.abspath, (home, home.resolve(), config.path.parent, data_folder())))


class Relocation:
    """The move from one set of folders to another. A path outside them stays as it is."""

    def __init__(self, old: Folders, new: Folders) -> None:
        self._old, self._new = old, new
        self._homes = [(old.home, new.home), (old.real_home, new.real_home)]

    def of_file(self, path: str) -> str:
        """Return the new path of something that moves only with the home folder, such as mail."""
        return _moved(path, self._homes)

    def of_model(self, location: str) -> str:
        """Return the new place of a model, which also moves with the settings and with the data folder."""
        old, new = self._old, self._new
        return _moved(location, [(old.data, new.data), (old.settings, new.settings), *self._homes])

    def apply(self, values: settings.Values) -> None:
        """Change the paths in the settings."""
        for name, table in settings.tables(values):
            is_maildir = name.startswith("maildir.")
            for key, value in table.items():
                if key in settings.LOCATION_KEYS:
                    table[key] = self.of_model(value)
                elif key == "path" and is_maildir and not os.path.isabs(os.path.expanduser(value)):
                    table[key] = self._of_relative_maildir(value)
                elif key in _PATH_KEYS or (is_maildir and key in _FOLDER_KEYS):
                    table[key] = self._of_value(value)

    def is_inside(self, location: str) -> bool:
        """Return whether a place is in one of the new folders."""
        path = Path(os.path.normpath(location))
        return any(path.is_relative_to(folder) for folder in self._new if folder != os.sep)

    def _of_value(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._of_value, value))
        return self.of_file(value) if isinstance(value, str) else value

    def _of_relative_maildir(self, written: str) -> str:
        """The path starts from the settings file, which may have moved without the mail."""
        unmoved = self.of_file(settings.resolved(written, Path(self._old.settings)))
        is_left_behind = os.path.isdir(unmoved) and not os.path.isdir(os.path.join(self._new.settings, written))
        return unmoved if is_left_behind else written


def _moved(path: str, moves: Iterable[tuple[str, str]]) -> str:
    # The innermost folder counts. A service's home may be /, with which nothing moves.
    for old, new in sorted(moves, key=lambda move: -len(move[0])):
        if old != os.sep and os.path.isabs(path) and Path(path).is_relative_to(old):
            return path if old == new else str(new / Path(path).relative_to(old))
    return path
