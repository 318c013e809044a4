"""Opens the store for a path or URL, such as the value of --model."""

from pathlib import Path
from typing import TYPE_CHECKING

from spamnb.config import is_url
from spamnb.store.file.store import FileStore
from spamnb.store.interface import Store

if TYPE_CHECKING:
    from spamnb.store.users import UserModels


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
        from spamnb.store.redis.users import address_of

        return address_of(Address.parse(str(folder)), user).private_location()
    return Path(folder, f"{user}.joblib")


def open_user_models(folder: str | Path) -> "UserModels":
    """Return what lists and removes the users' models in a folder or under a URL."""
    if is_url(folder):
        from spamnb.store.redis.address import Address
        from spamnb.store.redis.users import RedisUsers

        return RedisUsers(Address.parse(str(folder)))
    from spamnb.store.file.users import UserFolder

    return UserFolder(Path(folder))
