"""Keeps records in Redis, in one hash for each table."""

import secrets
from contextlib import AbstractContextManager

from spamnb.store.records import Changes, Records
from spamnb.store.redis.address import Address
from spamnb.store.redis.server import Command, Server


class RedisRecords(Records):
    """The records under one prefix."""

    def __init__(self, server: Server, address: Address) -> None:
        self._server, self._key = server, address.key

    def locked(self) -> AbstractContextManager[object]:
        """Be the only writer."""
        return self._server.locked(self._key("lock"))

    def table(self, name: str) -> dict[bytes, bytes]:
        """Return all the records of a table."""
        (flat,) = self._server.ask([("HGETALL", self._key(name))])
        return dict(zip(flat[::2], flat[1::2], strict=True))

    def version(self) -> object:
        """Return a value that differs after each write, or None if nothing was ever written."""
        return self._server.ask([("GET", self._key("version"))])[0]

    def write(self, changes: Changes) -> None:
        """Make all the changes or none. The caller holds the lock."""
        commands: list[Command] = [
            ("HDEL", self._key(table), key) if value is None else ("HSET", self._key(table), key, value)
            for (table, key), value in changes.items()
        ]
        self._server.commit({}, [*commands, ("SET", self._key("version"), secrets.token_hex(8))])
