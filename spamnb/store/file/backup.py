"""Keeps the model file that a new one replaces."""

import shutil
from collections.abc import Callable
from itertools import chain, count
from pathlib import Path
from typing import TypeVar

from spamnb.errors import ModelError, describe
from spamnb.store.interface import Snapshot
from spamnb.store.ledger import as_list
from spamnb.util import files

Place = TypeVar("Place")


def back_up(path: Path, successor: Snapshot, load: Callable[[Path], Snapshot]) -> list[Path]:
    """Copy the file, if there is one, to NAME.bak; the caller holds its lock. Returns the backups made.

    An earlier NAME.bak gets a number, unless the file or its successor has all that it learned.
    """
    if not path.exists():
        return []
    backup = files.beside(path, ".bak")
    made = [backup]
    try:
        with open(path, "rb") as original:
            if backup.exists() and not is_spare(backup, path, successor, load):
                made.append(backup.rename(unused(backup)))
            with files.replacing(backup, like=path) as copy:
                shutil.copyfileobj(original, copy)
    except OSError as error:
        raise ModelError(f"cannot back up the model {path}, which is unchanged: {describe(error)}") from None
    return made


def keep_damaged(path: Path) -> Path:
    """Copy the file to NAME.damaged, so that it takes the place of no sound backup."""
    kept = unused(files.beside(path, ".damaged"))
    try:
        with open(path, "rb") as original, files.replacing(kept, like=path) as copy:
            shutil.copyfileobj(original, copy)
    except OSError as error:
        raise ModelError(f"cannot keep a copy of the model {path}, which is unchanged: {describe(error)}") from None
    return kept


def unused(path: Path) -> Path:
    """Return the path, with a number after it if a file has that name already."""
    return next(name for name in chain([path], (Path(f"{path}.{n}") for n in count(1))) if not name.exists())


def is_spare(backup: Place, current: Place, successor: Snapshot, load: Callable[[Place], Snapshot]) -> bool:
    """Whether a backup can go, since the current model or its successor has all that it learned."""
    try:
        earlier = load(backup)
        return _covers(successor, earlier) or _covers(load(current), earlier)
    except ModelError:
        return False


def _covers(model: Snapshot, other: Snapshot) -> bool:
    """Whether a model holds every lesson, correspondent and protected sender that the other does, in no less detail."""
    if model.metadata.pruned_features > other.metadata.pruned_features or other.ledger().lost_in(model.ledger()):
        return False
    if not other.rescues().keys() <= model.rescues().keys():
        return False
    return set(as_list(other.correspondents())) <= set(as_list(model.correspondents()))
