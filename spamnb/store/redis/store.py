"""The store itself. Writers take turns; each works out its change, and commits it unless the version has moved."""

import hashlib
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from spamnb import config
from spamnb.errors import DamagedModelError, LostModelError, MissingModelError, ModelError, UnreachableError
from spamnb.store.interface import Change, Store, StoreAdmin
from spamnb.store.memory import MemoryStore
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model
from spamnb.store.overlay import Overlay
from spamnb.store.redis.address import Address
from spamnb.store.redis.admin import RedisAdmin
from spamnb.store.redis.edits import Edit
from spamnb.store.redis.layout import TABLES, Head
from spamnb.store.redis.server import server_for, with_login
from spamnb.store.redis.snapshot import RedisSnapshot
from spamnb.util import files


class _Pin(threading.local):
    """The head that one thread has fetched in advance."""

    is_set = False
    head: bytes | None = None


class RedisStore(Store):
    """A model that is kept in Redis."""

    # Redis serves nobody else while it takes a change. This is a batch of mail or two: about a tenth of a second.
    write_batch_keys = 50_000
    is_remote = True

    def __init__(self, address: Address) -> None:
        self._address = with_login(address)
        self._server, self._prefix = server_for(self._address), address.prefix
        self.name, self.location = address.name(), address.location()
        self._seen: tuple[bytes, RedisSnapshot] | None = None
        self._pin = _Pin()

    @property
    def admin(self) -> StoreAdmin:
        """The calls that look after the model as a whole."""
        return RedisAdmin(self, self._server, self._address, lambda address: RedisStore(address).snapshot())

    def snapshot(self) -> RedisSnapshot:
        """Return the model as it is now. Raises MissingModelError."""
        stored = self._pin.head if self._pin.is_set else self._server.ask([("GET", self._address.key("head"))])[0]
        if stored is None:
            remedy = "make one with 'spamnb train HAM SPAM' or 'spamnb import'"
            raise MissingModelError(f"there is no model at {self.name}: {remedy}")
        if (seen := self._seen) is None or seen[0] != stored:
            seen = self._seen = stored, RedisSnapshot(self._server, self._address, Head.decode(stored, self.name))
        return seen[1]

    def last_read(self) -> RedisSnapshot | None:
        """Return the last snapshot. It has no counts of its own, so it is of little use once the model has gone."""
        return self._seen[1] if self._seen else None

    @contextmanager
    def pinned(self, others: Sequence[Store] = ()) -> Iterator[None]:
        """Fetch these stores' heads in one round trip, and use them for this thread's snapshots."""
        near = (store for store in (self, *others) if isinstance(store, RedisStore) and store._server is self._server)
        stores = [store for store in dict.fromkeys(near) if not store._pin.is_set]
        heads = self._server.ask([("MGET", *(store._address.key("head") for store in stores))])[0] if stores else []
        try:
            for store, head in zip(stores, heads, strict=True):
                store._pin.is_set, store._pin.head = True, head
            yield
        finally:
            for store in stores:
                store._pin.is_set = False

    def apply(self, change: Change) -> bool:
        """Make the change whole, or return False if it no longer fits the model."""
        with self._server.locked(self._address.key("lock")):
            while change.fits(model := self._to_change(change.metadata)):
                if self._commit(Edit.of_change(change, model), model):
                    return True
        return False

    @contextmanager
    def transaction(self, start: Metadata) -> Iterator[Store]:
        """Yield a store whose changes are all saved together, or after an error not at all."""
        with self._server.locked(self._address.key("lock")):
            before = self._to_change(start)
            memory = MemoryStore(before)
            yield memory
            if (after := memory.snapshot()) is before:
                return
            if isinstance(after, Overlay) and after.under is before:
                edit = Edit.of_delta(after.delta, before)
            else:
                edit = Edit.between(before, after)
            if not self._commit(edit, before):
                raise ModelError(
                    f"another process changed {self.name} at the same time, so nothing was saved: try again"
                )

    def private_location(self) -> str:
        """Return the URL with its password, which must never be shown or stored."""
        return self._address.private_location()

    def companion(self, suffix: str) -> Path:
        """Return the path of a file that goes with this model."""
        files.make_folder(folder := config.data_folder())
        return folder / f"redis-{hashlib.sha256(self.name.encode()).hexdigest()[:16]}{suffix}"

    def _to_change(self, start: Metadata) -> RedisSnapshot:
        """A snapshot of the writer's own, whose rows at hand no reader displaces. With no model, an empty one."""
        keys = [self._address.key(name) for name in ("version", *TABLES)]
        found, (stored, version) = self._server.ask([("EXISTS", *keys), ("MGET", self._address.key("head"), keys[0])])
        if stored is None and found:
            raise DamagedModelError(self.name, "its 'head' key is missing; Redis may have evicted it")
        if stored is None and self._seen:
            raise LostModelError(self.name)
        if stored is None:
            head = Head(secrets.token_hex(8), 0, time.time(), start, Model(start).totals, dict.fromkeys(TABLES, 0))
        elif (head := Head.decode(stored, self.name)).version() != version:
            raise DamagedModelError(self.name, "its 'version' and 'head' keys disagree; Redis may have evicted a key")
        return RedisSnapshot(self._server, self._address, head)

    def _commit(self, edit: Edit, model: RedisSnapshot) -> bool:
        commands = edit.commands(model, self._prefix)
        expected = {self._address.key("version"): model.head.version() if model.head.changes else None}
        try:
            return self._server.commit(expected, commands)
        except UnreachableError as error:
            raise UnreachableError(f"{error}; the change may not be saved, and is safe to repeat") from None
