"""A folder with a model file for each user."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from spamnb.items import USER_NAME
from spamnb.store.file.backup import unused
from spamnb.store.users import UserModels
from spamnb.util import files

# A model, or one of its backups or unfinished writes.
_FILE = re.compile(rf"({USER_NAME.pattern})\.joblib((?:\.(?:bak|damaged|merged|folding|tmp|work|json|\d+))*)")


class UserFolder(UserModels):
    """Lists and removes the users' model files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        """Return the names that have a model, sorted."""
        return sorted(file[1] for file in self._files() if not file[2])

    def set_aside(self, name: str, first: Callable[[], None]) -> None:
        """Call `first` while no lesson can reach this model, and then turn the model into a backup."""
        with files.locked(path := self._folder / f"{name}.joblib"):
            if path.exists():
                first()
                path.rename(unused(Path(f"{path}.merged")))

    def remove(self, is_theirs: Callable[[str], bool]) -> int:
        """Delete the models and backups of the names that `is_theirs` accepts. Returns how many names had any."""
        names = {file[1] for file in self._files() if is_theirs(file[1])}
        for name in names:
            with files.locked(self._folder / f"{name}.joblib"):
                for file in self._files():
                    if file[1] == name:
                        (self._folder / file[0]).unlink(missing_ok=True)
        return len(names)

    def _files(self) -> list[re.Match[str]]:
        return list(filter(None, map(_FILE.fullmatch, os.listdir(self._folder))))
