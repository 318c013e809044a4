"""A model in Redis at one moment, though others go on writing.

Each change leaves, for a while, a record of the values that it overwrote. A reader asks for the model's
version after its rows; if that has moved on, it lays those records over them. So nobody waits for a reader.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import numpy as np

from spamnb.bayes.counts import Counts, joined
from spamnb.errors import DamagedModelError, ModelError
from spamnb.store import rescues
from spamnb.store.interface import Prefetch, Snapshot
from spamnb.store.ledger import Entry, Ledger, as_array
from spamnb.store.model import PIECE_FEATURES
from spamnb.store.redis import layout
from spamnb.store.redis.address import Address
from spamnb.store.redis.layout import TABLES, Head, Rows, Table
from spamnb.store.redis.server import Command, Server
from spamnb.store.rescues import Identity, Rescued, Rescues
from spamnb.store.sample import Sample
from spamnb.util.arrays import Array

# One command of this many fields keeps Redis from its other clients for a few milliseconds.
FIELDS_AT_ONCE = 5_000
# A sampled message's row is some 10 kB.
SAMPLE_ROWS_AT_ONCE = 100


class _Moved(Exception):
    """The tables under this prefix are another model's now."""


class RedisSnapshot(Snapshot):
    """A model in Redis as it was at one moment."""

    def __init__(self, server: Server, address: Address, head: Head) -> None:
        self.head, self.metadata, self.totals = head, head.metadata, head.totals
        self._server, self._address, self._prefix = server, address, address.prefix
        self._ahead: dict[Table, Rows] = {}
        self._overwritten: dict[Table, Rows] = {table: {} for table in TABLES}
        self._followed = dict.fromkeys(TABLES, head.changes)
        """The last change whose undo record is in `_overwritten`."""
        self._outrun: set[Table] = set()
        self._following = threading.Lock()

    def look_up(self, keys: Array) -> Counts:
        """Return the counts of these sorted keys, with zero for unknown ones."""
        with self._decoding():
            return layout.counts_in(keys, self.values("counts", layout.key_fields(keys)))

    def entries(self, digests: Sequence[bytes]) -> list[Entry | None]:
        """Return each message's ledger entry, or None if it was not learned."""
        with self._decoding():
            return layout.entries_in(self.values("ledger", digests))

    def has_correspondents(self, digests: Sequence[bytes]) -> list[bool]:
        """Return whether each digest belongs to a known correspondent."""
        return list(map(bool, self.values("correspondents", digests)))

    def may_have_rescues(self) -> bool:
        """Return False if it is certain that no sender is protected."""
        return bool(self.head.rows["correspondents"])

    def rescues_of(self, senders: Sequence[Identity]) -> list[Rescued | None]:
        """Return each sender's rescued messages, or None if the sender is not in the table."""
        values = self.values("correspondents", list(map(layout.rescue_field, senders)))
        with self._decoding():
            return [rescues.decode(value)[1] if layout.is_rescue(value) else None for value in values]

    def rescues(self) -> Rescues:
        """Return the table of protected senders."""
        with self._decoding():
            return dict(map(rescues.decode, filter(layout.is_rescue, self.rows("correspondents").values())))

    def prefetch(self, wanted: Prefetch, others: Sequence[Snapshot] = ()) -> None:
        """Fetch from Redis, in one round trip, what one verdict will need."""
        together = [self, *(o for o in others if isinstance(o, RedisSnapshot) and o._server is self._server)]
        reads = [(model, table) for model in together for table in model._tables_for_a_verdict()]
        if len(reads) < 2:
            return
        makers: dict[Table, Callable[[], Sequence[bytes]]] = {
            "counts": lambda: layout.key_fields(wanted.keys()),
            "ledger": wanted.entries,
            "correspondents": lambda: [*wanted.correspondents(), *map(layout.rescue_field, wanted.senders())],
        }
        fields = {table: makers[table]() for table in {table for _, table in reads}}
        reads = [(model, table) for model, table in reads if model._held(table, fields[table]) is None]
        questions = [model._question(table, fields[table]) for model, table in reads]
        replies = iter(self._server.ask(list(chain(*questions))) if reads else ())
        for (model, table), question in zip(reads, questions, strict=True):
            try:
                values = model._answer(table, fields[table], list(islice(replies, len(question))))
            except _Moved:
                continue
            model._ahead[table] = dict(zip(fields[table], values, strict=True))

    def count_pieces(self) -> Iterator[Counts]:
        """Yield all the counts in key order, a piece at a time."""
        counts = self.counts()
        return (counts.between(start, start + PIECE_FEATURES) for start in range(0, len(counts.keys), PIECE_FEATURES))

    def counts(self) -> Counts:
        """Return all the counts."""
        # Page by page: as Python's objects, all the rows would take five times the memory.
        with self._decoding():
            pages = [layout.counts_in(layout.keys_in(rows), rows.values()) for rows in self._pages("counts")]
        counts = joined(pages[::-1])
        keys, newest = np.unique(counts.keys, return_index=True)
        counts = Counts(keys, *(table[:, newest] for table in counts[1:]))
        return counts.select(counts.documents() > 0)

    def ledger(self) -> Ledger:
        """Return the index of learned messages."""
        rows = self.rows("ledger")
        with self._decoding():
            return Ledger.of(dict(zip(rows, layout.entries_in(rows.values()), strict=True)))

    def lexicon(self) -> bytes:
        """Return the words behind the keys, one a line."""
        return b"".join(word + b"\n" for word in sorted(self.rows("words").values()))

    def sample(self) -> Sample:
        """Return the keys of the messages that are kept for calibration."""
        with self._decoding():
            return {digest: layout.sampled_keys(value) for digest, value in sorted(self.rows("sample").items())}

    def correspondents(self) -> Array:
        """Return the correspondents' digests, sorted."""
        with self._decoding():
            rows = self.rows("correspondents")
            return as_array(sorted(field for field, value in rows.items() if not layout.is_rescue(value)))

    def values(self, table: Table, fields: Sequence[bytes]) -> list[bytes]:
        """Return these fields' values as they were at the snapshot's moment."""
        if (held := self._held(table, fields)) is not None:
            return held
        while True:
            try:
                return self._answer(table, fields, self._server.ask(self._question(table, fields)))
            except _Moved:
                self._turn_to_backup()

    def hold(self, table: Table, fields: Sequence[bytes]) -> None:
        """Keep these rows at hand, in place of any others of the table."""
        self._ahead[table] = dict(zip(fields, self.values(table, fields), strict=True))

    def sampled(self) -> list[bytes]:
        """The sample's digests as they are now, which only the writer whose turn it is may rely on."""
        return list(self._server.ask([("HKEYS", f"{self._prefix}:sample")])[0])

    def rows(self, table: Table) -> Rows:
        """Return all of a table's rows."""
        rows = dict(chain.from_iterable(page.items() for page in self._pages(table)))
        return {field: value for field, value in rows.items() if value}

    def _tables_for_a_verdict(self) -> list[Table]:
        tables: list[Table] = ["counts", "correspondents", "ledger"]
        return [table for table in tables if self.head.rows[table]]

    def _held(self, table: Table, fields: Sequence[bytes]) -> list[bytes] | None:
        """The values, if Redis need not be asked."""
        if not self.head.rows[table]:
            return [b""] * len(fields)
        try:
            return list(map(self._ahead.get(table, {}).__getitem__, fields))
        except KeyError:
            return None

    def _question(self, table: Table, fields: Sequence[bytes]) -> list[Command]:
        key, starts = f"{self._prefix}:{table}", range(0, len(fields), FIELDS_AT_ONCE)
        reads: list[Command] = [("HMGET", key, *fields[at : at + FIELDS_AT_ONCE]) for at in starts]
        return reads + self._check_of(table)

    def _answer(self, table: Table, fields: Sequence[bytes], replies: list[Any]) -> list[bytes]:
        *parts, size, version = replies
        self._follow(table, size, version, [table])
        # A long run of lessons may plan by a later ledger, since each of its changes is checked again.
        if table == "counts":
            self._require_followed(table)
        values = [value or b"" for part in parts for value in part]
        return list(map(overwritten.get, fields, values)) if (overwritten := self._overwritten[table]) else values

    def _pages(self, table: Table) -> Iterator[Rows]:
        """A row may come again, and then overrules its earlier value."""
        cursor, count = 0, SAMPLE_ROWS_AT_ONCE if table == "sample" else FIELDS_AT_ONCE
        while self.head.rows[table]:
            scan = "HSCAN", f"{self._prefix}:{table}", cursor, "COUNT", count
            (next_cursor, page), size, version = self._server.ask([scan, *self._check_of(table)])
            try:
                # Whoever scans one table will want the others, whose records must not expire meanwhile.
                self._follow(table, size, version, TABLES)
            except _Moved:
                self._turn_to_backup()
                continue
            self._require_followed(table)
            yield dict(zip(page[::2], page[1::2], strict=True))
            if not (cursor := int(next_cursor)):
                yield dict(self._overwritten[table])
                return

    def _check_of(self, table: Table) -> list[Command]:
        return [("HLEN", f"{self._prefix}:{table}"), ("GET", f"{self._prefix}:version")]

    def _follow(self, read: Table, size: int, version: bytes | None, tables: Sequence[Table]) -> None:
        """Gather what the changes since this snapshot have overwritten in these tables."""
        if version == self.head.version():
            if size != self.head.rows[read]:
                damage = (
                    f"its table of {read} has {size:,} rows, not {self.head.rows[read]:,}; Redis may have evicted keys"
                )
                raise DamagedModelError(self._address.name(), damage)
            return
        if version is None:
            raise DamagedModelError(self._address.name(), "its 'version' key is missing; Redis may have evicted it")
        generation, _, newest = version.decode(errors="replace").partition(" ")
        if generation != self.head.generation or not newest.isdecimal() or int(newest) < self.head.changes:
            raise _Moved
        with self._following:
            for table in tables:
                while table not in self._outrun and (start := self._followed[table] + 1) <= int(newest):
                    changes = range(start, min(int(newest) + 1, start + SAMPLE_ROWS_AT_ONCE))
                    keys = [layout.undo_key(self._address.prefix, generation, change, table) for change in changes]
                    (records,) = self._server.ask([("MGET", *keys)])
                    if None in records:
                        self._outrun.add(table)
                        break
                    for record in records:
                        for field, value in layout.undone_rows(record).items():
                            self._overwritten[table].setdefault(field, value)
                    self._followed[table] = changes[-1]

    def _require_followed(self, table: Table) -> None:
        if table in self._outrun:
            raise ModelError(f"{self._address.name()} changed too much while it was read: run the command again")

    def _turn_to_backup(self) -> None:
        """Where a replaced model's tables go."""
        backup = self._address.under("bak").prefix
        (version,) = self._server.ask([("GET", f"{backup}:version")])
        generation, _, changes = (version or b"").decode(errors="replace").partition(" ")
        if generation != self.head.generation or not changes.isdecimal() or int(changes) < self.head.changes:
            raise ModelError(f"{self._address.name()} was replaced while it was read: run the command again")
        self._prefix = backup

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (KeyError, TypeError, ValueError):
            raise DamagedModelError(self._address.name(), "a row cannot be read") from None
