"""Keeps the model file that a new one replaces."""

import shutil
from collections.abc import Callable
from itertools import chain, count
from pathlib import Path

from spamnb import files
from spamnb.errors import ModelError, describe
from spamnb.store.interface import Snapshot
from spamnb.store.ledger import as_list


def back_up(path: Path, successor: Snapshot, load: Callable[[Path], Snapshot]) -> list[Path]:
    """Copy the file, if there is one, to NAME.bak; the caller holds its lock. Returns the backups made.

    An earlier NAME.bak gets a number, unless the file or its successor has all that it learned.
    """
    if not path.exists():
        return []
    backup = files.beside(path, ".bak")

    def is_covered() -> bool:
        try:
            earlier = load(backup)
            return covers(successor, earlier) or covers(load(path), earlier)
        except ModelError:
            return False

    made = [backup]
    try:
        with open(path, "rb") as original:
            if backup.exists() and not is_covered():
                made.append(backup.rename(_unused(backup)))
            with files.replacing(backup, like=path) as copy:
                shutil.copyfileobj(original, copy)
    except OSError as error:
        raise ModelError(f"cannot back up the model {path}, which is unchanged: {describe(error)}") from None
    return made


def keep_damaged(path: Path) -> Path:
    """Copy the file to NAME.damaged, so that it takes the place of no sound backup."""
    kept = _unused(files.beside(path, ".damaged"))
    try:
        with open(path, "rb") as original, files.replacing(kept, like=path) as copy:
            shutil.copyfileobj(original, copy)
    except OSError as error:
        raise ModelError(f"cannot keep a copy of the model {path}, which is unchanged: {describe(error)}") from None
    return kept


def _unused(path: Path) -> Path:
    return next(name for name in chain([path], (Path(f"{path}.{n}") for n in count(1))) if not name.exists())


def covers(model: Snapshot, other: Snapshot) -> bool:
    """Whether a model holds every lesson and correspondent that the other does, in no less detail."""
    if model.metadata.pruned_features > other.metadata.pruned_features or other.ledger().lost_in(model.ledger()):
        return False
    return set(as_list(other.correspondents())) <= set(as_list(model.correspondents()))
