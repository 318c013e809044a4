"""The users' models in Redis, each under a prefix of its own."""

from collections.abc import Callable, Iterator

from spamnb.store.redis.address import Address
from spamnb.store.redis.admin import set_aside
from spamnb.store.redis.server import server_for, with_login
from spamnb.store.users import UserModels

_KEYS_AT_ONCE = 5_000


def address_of(users: Address, name: str) -> Address:
    """Return where one user's model is."""
    return users.under(f"user:{name}")


class RedisUsers(UserModels):
    """Lists and removes the users' models."""

    def __init__(self, address: Address) -> None:
        self._address, self._server = address, server_for(with_login(address))

    def names(self) -> list[str]:
        """Return the names that have a model, sorted."""
        return sorted({name for name, part in self._keys("*:head") if part == "head"})

    def set_aside(self, name: str, first: Callable[[], None]) -> None:
        """Call `first` while no lesson can reach this model, and then turn the model into a backup."""
        address = address_of(self._address, name)
        with self._server.locked(address.key("lock")):
            if self._server.ask([("EXISTS", address.key("head"))])[0]:
                first()
                set_aside(self._server, address, "merged")

    def remove(self, is_theirs: Callable[[str], bool]) -> int:
        """Delete the models and backups of the names that `is_theirs` accepts. Returns how many names had any."""
        names = {name for name, _ in self._keys("*") if is_theirs(name)}
        for name in names:
            address = address_of(self._address, name)
            with self._server.locked(address.key("lock")):
                if keys := [address.key(part) for _, part in self._keys(f"{name}:*") if part != "lock"]:
                    self._server.ask([("UNLINK", *keys)])
        return len(names)

    def _keys(self, pattern: str) -> Iterator[tuple[str, str]]:
        """Yield the user's name and the rest of each key that matches."""
        start, cursor = address_of(self._address, "").prefix, b"0"
        while True:
            ((cursor, keys),) = self._server.ask([("SCAN", cursor, "MATCH", start + pattern, "COUNT", _KEYS_AT_ONCE)])
            for key in keys:
                name, _, part = key.decode(errors="replace").removeprefix(start).partition(":")
                yield name, part
            if cursor == b"0":
                return
