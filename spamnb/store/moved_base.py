"""Finds a user model's base after both were moved. A user model records only the absolute path of its base."""

import os
from contextlib import suppress
from pathlib import Path

from spamnb.config import is_url
from spamnb.errors import ModelError
from spamnb.store.file.store import FileStore
from spamnb.store.interface import Store

# As between users/ada.joblib and model.joblib, or between ada/mine.joblib and shared/base.joblib.
_MOST_LEVELS = 3


def is_gone(recorded: str) -> bool:
    """Return whether a recorded base is a file that no longer exists."""
    return bool(recorded) and not is_url(recorded) and not os.path.exists(recorded)


def present_location(layer: Store, recorded: str) -> str:
    """Return where the layer's base is now. If it cannot be found, return the recorded location."""
    moved = find(layer, recorded) if is_gone(recorded) and not layer.is_remote else None
    return moved.location if moved else recorded


def find(layer: Store, recorded: str) -> Store | None:
    """Return the model near the layer whose path ends most like the recorded one, and that has the layer's settings."""
    wanted = layer.snapshot().metadata.settings
    for levels in range(_MOST_LEVELS, 0, -1):
        for folder in Path(layer.location).parents[:_MOST_LEVELS]:
            candidate = FileStore(folder.joinpath(*Path(recorded).parts[1:][-levels:]))
            with suppress(ModelError):
                if (found := candidate.snapshot().metadata).settings == wanted and not found.base:
                    return candidate
    return None
