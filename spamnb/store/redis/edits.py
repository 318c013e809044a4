"""From a change to the commands that make it in Redis. All sums are done here, so Redis needs no script for them."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from spamnb.bayes.counts import NO_COUNTS, Totals
from spamnb.store import sample as samples
from spamnb.store.interface import Change, Snapshot
from spamnb.store.ledger import Entry
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model, has_leftovers
from spamnb.store.overlay import Delta
from spamnb.store.redis import layout
from spamnb.store.redis.layout import TABLES, Head, Rows, Table
from spamnb.store.redis.server import Command
from spamnb.store.redis.snapshot import FIELDS_AT_ONCE, RedisSnapshot

# How long a reader may pause while others learn. Bulk learning's large records would fill the memory in that time.
_UNDO_SECONDS, _LARGE_UNDO_SECONDS, _LARGE_UNDO_BYTES = 600, 30, 1 << 18


class Edit(NamedTuple):
    """The rows that one change writes to Redis."""

    metadata: Metadata
    totals: Totals
    rows: dict[Table, Rows]
    """The new values."""

    @classmethod
    def of_change(cls, change: Change, model: RedisSnapshot) -> "Edit":
        """Work out the rows that a change writes."""
        model.hold("counts", layout.key_fields(change.counts.keys))
        delta = Delta.of(change, model)
        if has_leftovers(delta.totals):
            return cls.between(model, Model.of(model).plus(change))
        return cls.of_delta(delta, model)

    @classmethod
    def of_delta(cls, delta: Delta, model: RedisSnapshot) -> "Edit":
        """Work out the rows that a delta writes."""
        counts = layout.count_rows(model.look_up(delta.counts.keys).added(delta.counts))
        gone = {field: b"" for field, value in counts.items() if not value}
        rows: dict[Table, Rows] = {
            "counts": counts,
            "words": layout.word_rows(delta.words) | gone,
            "ledger": layout.ledger_rows(delta.entries),
            "sample": _sample_rows(delta, model),
            "correspondents": dict.fromkeys(delta.correspondents, layout.PRESENT) | layout.rescue_rows(delta.rescues),
        }
        return cls(delta.metadata, delta.totals, rows)

    @classmethod
    def between(cls, model: RedisSnapshot, after: Snapshot) -> "Edit":
        """Work out the rows that differ between two models, by reading both whole."""
        rows: dict[Table, Rows] = {table: {} for table in TABLES}
        for table, piece in layout.pieces_of(after):
            rows[table] |= piece
        for table, new in rows.items():
            old = model.rows(table)
            rows[table] = dict(new.items() - old.items()) | dict.fromkeys(old.keys() - new.keys(), b"")
        return cls(after.metadata, after.totals, rows)

    def commands(self, model: RedisSnapshot, prefix: str) -> list[Command]:
        """Return the commands that write the rows and their undo records."""
        commands: list[Command] = []
        before, sizes = model.head, {}
        for table, rows in self.rows.items():
            old = model.values(table, list(rows))
            sizes[table] = before.rows[table] + sum(map(bool, rows.values())) - sum(map(bool, old))
            record = layout.undo_record(list(rows), old)
            seconds = _LARGE_UNDO_SECONDS if len(record) > _LARGE_UNDO_BYTES else _UNDO_SECONDS
            key = layout.undo_key(prefix, before.generation, before.changes + 1, table)
            commands += [("SET", key, record, "EX", seconds), *writing(f"{prefix}:{table}", rows)]
        after = Head(before.generation, before.changes + 1, time.time(), self.metadata, self.totals, sizes)
        return [*commands, writing_head(prefix, after)]


def writing(key: str, rows: Rows, at_once: int = FIELDS_AT_ONCE) -> Iterator[Command]:
    """Yield the commands that set these rows, and delete the empty ones."""
    for pairs in _parts([(field, value) for field, value in rows.items() if value], at_once):
        yield "HSET", key, *chain.from_iterable(pairs)
    for fields in _parts([(field,) for field, value in rows.items() if not value], at_once):
        yield "HDEL", key, *chain.from_iterable(fields)


def writing_head(prefix: str, head: Head) -> Command:
    """Return the command that stores the head and its version."""
    return "MSET", f"{prefix}:head", head.encode(), f"{prefix}:version", head.version()


def _parts(rows: list[tuple[bytes, ...]], size: int) -> Iterator[list[tuple[bytes, ...]]]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _sample_rows(delta: Delta, model: RedisSnapshot) -> Rows:
    """Those that enter the sample, and those that they push out or that are unlearned."""
    if not (delta.entries or delta.sample):
        return {}
    stored = model.sampled()

    def entries(digests: Sequence[bytes]) -> list[Entry | None]:
        return list(map(delta.entries.get, digests, model.entries(digests)))

    kept = set(chain(*samples.by_class(dict.fromkeys(stored, NO_COUNTS.keys) | dict(delta.sample), entries)))
    entering = {digest: layout.sample_value(keys) for digest, keys in delta.sample.items() if digest in kept}
    return entering | {digest: b"" for digest in stored if digest not in kept}
