"""Replaces, checks and measures a model in Redis."""

import secrets
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from itertools import chain, count

from spamnb.errors import DamagedModelError, ModelError, SpamnbError, UnreachableError
from spamnb.store.file.backup import is_spare
from spamnb.store.interface import Findings, Snapshot, Store, StoreAdmin
from spamnb.store.records import Records
from spamnb.store.redis import edits, layout
from spamnb.store.redis.address import Address
from spamnb.store.redis.layout import TABLES, Head
from spamnb.store.redis.records import RedisRecords
from spamnb.store.redis.server import Command, Server
from spamnb.store.redis.snapshot import FIELDS_AT_ONCE, SAMPLE_ROWS_AT_ONCE, RedisSnapshot

_PARTS = ("head", "version", *TABLES)


class RedisAdmin(StoreAdmin):
    """Replaces, checks and measures a model in Redis."""

    def __init__(
        self, store: Store, server: Server, address: Address, load: Callable[[Address], RedisSnapshot]
    ) -> None:
        super().__init__(store)
        self._server, self._address = server, address
        self._load = load

    def replace(self, make: Callable[[], Snapshot | None]) -> list[str]:
        """Store the model that `make` returns, if any, and return the names of the backups made."""
        # What a killed upload has left may fill Redis so far that not even the lock can be taken.
        if self._server.ask([("EXISTS", self._address.key("lock"))]) == [0]:
            _drop_upload(self._server, self._address)
        with self._server.locked(self._address.key("lock")):
            (version,) = self._server.ask([("GET", self._address.key("version"))])
            if (model := make()) is None:
                return []
            return _replace(self._server, self._address, version, model, self._load)

    def records(self, name: str) -> Records:
        """Return the records of this name that go with the model."""
        return RedisRecords(self._server, self._address.under(name))

    def try_lock(self) -> AbstractContextManager[bool]:
        """Try for the maintenance lock without waiting, and yield whether it was taken."""
        return self._server.locked(self._address.key("maintenance-lock"), wait=False)

    def check(self) -> Findings:
        """Read the whole model, and report any damage."""
        try:
            return super().check()
        except DamagedModelError as error:
            return Findings([error.damage], [], self.warnings())

    def warnings(self) -> list[str]:
        """Return the settings of the store that could lose training."""
        return _warnings(self._server)

    def size(self) -> int:
        """Return the model's size in bytes."""
        # Some hosted services forbid the command.
        with suppress(ModelError):
            usages = self._server.ask(
                [("MEMORY", "USAGE", self._address.key(table), "SAMPLES", 200) for table in TABLES]
            )
            return sum(filter(None, usages))
        return 0

    def modified(self) -> float:
        """Return the Unix time of the last change."""
        return self._load(self._address).head.modified


def _replace(
    server: Server, address: Address, version: bytes | None, model: Snapshot, load: Callable[[Address], Snapshot]
) -> list[str]:
    """The caller holds the lock, and saw this version. Returns the backups made, by the rules for a file's."""
    upload, backup = address.under("new"), address.under("bak")
    # All uploads use the same keys, and a later one takes them over, so crashes cannot pile up unused keys.
    owner_key, generation = f"{upload.prefix}:owner", secrets.token_hex(8)
    owned = {owner_key: generation.encode()}

    def commit(expected: dict[str, bytes | None], commands: list[Command]) -> None:
        if not server.commit(owned | expected, commands):
            raise ModelError(
                f"another process changed {address.name()} at the same time, so it was not replaced: try again"
            )

    server.ask([("SET", owner_key, generation)])
    try:
        commit({}, [_dropping(upload)])
        sizes = dict.fromkeys(TABLES, 0)
        for table, rows in layout.pieces_of(model):
            sizes[table] += len(rows)
            at_once = SAMPLE_ROWS_AT_ONCE if table == "sample" else FIELDS_AT_ONCE
            for command in edits.writing(f"{upload.prefix}:{table}", rows, at_once):
                commit({}, [command])
        head = Head(generation, 1, time.time(), model.metadata, model.totals, sizes)
        commit({}, [edits.writing_head(upload.prefix, head)])
        if server.ask([("HLEN", f"{upload.prefix}:{table}") for table in TABLES]) != list(sizes.values()):
            raise ModelError(
                f"Redis dropped part of the new model, so {address.name()} is unchanged: give Redis more memory"
            )

        made, commands = [], []
        if _parts_of(server, address):
            made.append(backup)
            if _parts_of(server, backup) and not is_spare(backup, address, model, load):
                made.append(next(at for n in count(1) if not _parts_of(server, at := address.under(f"bak.{n}"))))
                commands += _renaming(server, backup, made[1])
            commands += [_dropping(backup), *_renaming(server, address, backup)]
        commands += [*_renaming(server, upload, address), ("UNLINK", owner_key)]
        commit({f"{address.prefix}:version": version}, commands)
    except BaseException as error:
        try:
            _drop_upload(server, address, owned[owner_key])
        except SpamnbError:
            if isinstance(error, UnreachableError):
                left = f"the keys {upload.prefix}:* may be left in Redis. The next import, train or merge removes them"
                raise type(error)(f"{error}; {left}") from None
        raise
    return [at.name() for at in made]


def _drop_upload(server: Server, address: Address, owner: bytes | None = None) -> None:
    """Remove an unfinished upload: this owner's, or else anybody's."""
    upload = address.under("new")
    (found,) = server.ask([("GET", upload.key("owner"))])
    if found and owner in (None, found):
        # A full Redis 7.0 refuses even a deletion inside MULTI. The owner's key goes in the same command, so a
        # writer that has taken over meanwhile fails, and cannot swap in half a model.
        server.ask([(*_dropping(upload), upload.key("owner"))])


def set_aside(server: Server, model: Address, name: str) -> None:
    """Turn a model into a backup of this name, with a number if that is taken. The caller holds the lock."""
    places = map(model.under, chain([name], (f"{name}.{number}" for number in count(1))))
    server.commit({}, _renaming(server, model, next(place for place in places if not _parts_of(server, place))))


def _parts_of(server: Server, model: Address) -> list[str]:
    """Those that exist: Redis keeps no empty hash."""
    found = server.ask([("EXISTS", f"{model.prefix}:{part}") for part in _PARTS])
    return [part for part, exists in zip(_PARTS, found, strict=True) if exists]


def _renaming(server: Server, model: Address, to: Address) -> list[Command]:
    return [("RENAME", f"{model.prefix}:{part}", f"{to.prefix}:{part}") for part in _parts_of(server, model)]


def _dropping(model: Address) -> Command:
    # Unlike DEL, it frees the memory in the background.
    return "UNLINK", *(f"{model.prefix}:{part}" for part in _PARTS)


def _warnings(server: Server) -> list[str]:
    try:
        info = server.info()
    except ModelError:
        return [
            "Redis does not tell spamnb its settings: check that it never evicts keys, and that it saves them to disk"
        ]
    found = []
    # The volatile policies evict only keys that expire, as none of a model's tables does.
    if info.get("maxmemory") and str(policy := info.get("maxmemory_policy")).startswith("allkeys"):
        found.append(f"Redis may evict the model when its memory is full ({policy}): set maxmemory-policy noeviction")
    if not info.get("aof_enabled"):
        return [
            *found,
            "a crash of Redis loses all training since its last snapshot: set appendonly yes",
        ]
    # Hosted services often forbid CONFIG.
    with suppress(ModelError):
        if b"always" not in server.ask([("CONFIG", "GET", "appendfsync")])[0]:
            found.append("a crash of Redis's machine loses the latest training: set appendfsync always")
    return found
