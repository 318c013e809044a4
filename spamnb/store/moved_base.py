"""Finds a layer's base after both were moved. A layer records only the whole path that its base had."""

from contextlib import suppress
from pathlib import Path

from spamnb.errors import ModelError
from spamnb.store.file.store import FileStore
from spamnb.store.interface import Store

# As between users/ada.joblib and model.joblib, or between ada/mine.joblib and shared/base.joblib.
_MOST_LEVELS = 3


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
