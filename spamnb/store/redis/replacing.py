"""Puts a whole new model in Redis: uploaded beside the old one, piece by piece, and then renamed in one step."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from spamnb.errors import ModelError, SpamnbError
from spamnb.store.file.backup import is_spare
from spamnb.store.interface import Snapshot
from spamnb.store.redis import edits, layout
from spamnb.store.redis.address import Address
from spamnb.store.redis.layout import TABLES, Head
from spamnb.store.redis.server import Command, Server
from spamnb.store.redis.snapshot import FIELDS_AT_ONCE, SAMPLE_ROWS_AT_ONCE

_PARTS = ("head", "version", *TABLES)


def replace(
    server: Server, address: Address, version: bytes | None, model: Snapshot, load: Callable[[Address], Snapshot]
) -> list[str]:
    """The caller holds the lock, and saw this version. Returns the backups made, by the rules for a file's."""
    upload, backup = address.under("new"), address.under("bak")
    # Whoever uploads later takes over the one place for it, so crashes cannot pile up litter.
    owner_key, generation = f"{upload.prefix}:owner", secrets.token_hex(8)
    owned = {owner_key: generation.encode()}

    def commit(expected: dict[str, bytes | None], commands: list[Command]) -> None:
        if not server.commit(owned | expected, commands):
            raise ModelError(f"another writer came between, so {address.name()} was not replaced: try again")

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
            raise ModelError(f"Redis dropped part of the new model, so {address.name()} is unchanged: give it memory")

        made, commands = [], []
        if _parts_of(server, address):
            made.append(backup)
            if _parts_of(server, backup) and not is_spare(backup, address, model, load):
                made.append(next(at for n in count(1) if not _parts_of(server, at := address.under(f"bak.{n}"))))
                commands += _renaming(server, backup, made[1])
            commands += [_dropping(backup), *_renaming(server, address, backup)]
        commands += [*_renaming(server, upload, address), ("UNLINK", owner_key)]
        commit({f"{address.prefix}:version": version}, commands)
    except BaseException:
        with suppress(SpamnbError):
            server.commit(owned, [_dropping(upload), ("UNLINK", owner_key)])
        raise
    return [at.name() for at in made]


def _parts_of(server: Server, model: Address) -> list[str]:
    """Those that exist: Redis keeps no empty hash."""
    found = server.ask([("EXISTS", f"{model.prefix}:{part}") for part in _PARTS])
    return [part for part, exists in zip(_PARTS, found, strict=True) if exists]


def _renaming(server: Server, model: Address, to: Address) -> list[Command]:
    return [("RENAME", f"{model.prefix}:{part}", f"{to.prefix}:{part}") for part in _parts_of(server, model)]


def _dropping(model: Address) -> Command:
    # Unlike DEL, it frees the memory in the background.
    return "UNLINK", *(f"{model.prefix}:{part}" for part in _PARTS)
