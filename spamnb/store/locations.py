"""From what a user gave as --model to its store."""

from pathlib import Path

from spamnb.store.file import FileStore
from spamnb.store.interface import Store


def open_store(location: str | Path) -> Store:
    """Nothing is read until the store is used."""
    return FileStore(Path(location))


def user_location(folder: str | Path, user: str) -> str | Path:
    return Path(folder, f"{user}.joblib")
