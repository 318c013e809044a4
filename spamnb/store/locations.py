"""From what a user gave as --model to its store."""

from pathlib import Path

from spamnb.config import is_url
from spamnb.store.file.store import FileStore
from spamnb.store.interface import Store


def open_store(location: str | Path) -> Store:
    """Nothing is read until the store is used."""
    if is_url(location):
        from spamnb.store.redis.address import Address
        from spamnb.store.redis.store import RedisStore

        return RedisStore(Address.parse(str(location)))
    return FileStore(Path(location))


def user_location(folder: str | Path, user: str) -> str | Path:
    """Return where a user's own model is kept."""
    if is_url(folder):
        from spamnb.store.redis.address import Address

        return Address.parse(str(folder)).under(f"user:{user}").private_location()
    return Path(folder, f"{user}.joblib")
