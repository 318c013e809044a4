"""Keeps the model that a new one replaces."""

import shutil
from itertools import count
from pathlib import Path

from spamnb import files
from spamnb.errors import ModelError, describe
from spamnb.model import file
from spamnb.model.model import Model


def replace(model: Model, path: Path) -> list[Path]:
    """Save over whatever is there; the caller holds its lock. Returns the backups made."""
    backups = _back_up(path, model)
    file.save(model, path)
    return backups


def _back_up(path: Path, successor: Model) -> list[Path]:
    """Copy the file, if there is one, to NAME.bak.

    An earlier NAME.bak gets a number, unless the file or its successor has all that it learned.
    """
    if not path.exists():
        return []
    backup = files.beside(path, ".bak")
    made = [backup]
    try:
        with open(path, "rb") as original:
            if backup.exists() and not _is_covered(backup, path, successor):
                numbered = (files.beside(path, f".bak.{number}") for number in count(1))
                made.append(backup.rename(next(name for name in numbered if not name.exists())))
            with files.replacing(backup, like=path) as copy:
                shutil.copyfileobj(original, copy)
    except OSError as error:
        raise ModelError(f"cannot back up the model {path}, which is unchanged: {describe(error)}") from None
    return made


def _is_covered(backup: Path, current: Path, successor: Model) -> bool:
    try:
        earlier = file.load(backup)
        return successor.covers(earlier) or file.load(current).covers(earlier)
    except ModelError:
        return False
