"""A store that lasts as long as the process. It can start from any store's model, and never writes back to it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from spamnb.errors import MissingModelError
from spamnb.store.interface import Change, Snapshot, Store, StoreAdmin
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model, has_leftovers
from spamnb.store.overlay import Delta, Overlay

# Each lesson passes over the overlay, so it is merged into the model once it has this many keys, and
# this share of the model's. At 100,000 a pass takes about as long as reading a message.
_OVERLAY_KEYS, _OVERLAY_SHARE = 100_000, 0.25


class MemoryStore(Store):
    """A model that is kept in memory."""

    name, location = "memory", ""

    def __init__(self, start: Snapshot | None = None) -> None:
        self._under = self._current = start
        self._delta: Delta | None = None
        self._writing = threading.RLock()

    @property
    def admin(self) -> StoreAdmin:
        """The calls that look after the model as a whole."""
        return _MemoryAdmin(self)

    def snapshot(self) -> Snapshot:
        """Return the model as it is now. Raises MissingModelError."""
        if self._current is None:
            raise MissingModelError("nothing has been learned yet")
        return self._current

    def apply(self, change: Change) -> bool:
        """Make the change whole, or return False if it no longer fits the model."""
        with self._writing:
            current = self._current or Model(change.metadata)
            if not change.fits(current):
                return False
            keys = len(change.counts.keys) + (len(self._delta.counts.keys) if self._delta else 0)
            is_small = keys <= max(_OVERLAY_KEYS, _OVERLAY_SHARE * current.totals.vocabulary.sum())
            delta = Delta.of(change, current) if is_small else None
            if delta is None or has_leftovers(delta.totals):
                self._start_from(Model.of(current).plus(change))
            else:
                self._under = self._under or current
                self._delta = Delta.joined([self._delta, delta]) if self._delta else delta
                self._current = Overlay(self._under, self._delta)
            return True

    @contextmanager
    def transaction(self, start: Metadata) -> Iterator[Store]:
        """Yield a store whose changes are all saved together, or after an error not at all."""
        with self._writing:
            before = self._under, self._delta, self._current
            try:
                yield self
            except BaseException:
                self._under, self._delta, self._current = before
                raise

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryStore, (self._current and Model.of(self._current),)

    def _start_from(self, snapshot: Snapshot) -> None:
        self._under, self._delta, self._current = snapshot, None, snapshot


class _MemoryAdmin(StoreAdmin):
    """Replaces a model that is kept in memory."""

    _store: MemoryStore

    def replace(self, make: Callable[[], Snapshot | None]) -> list[str]:
        """Store the model that `make` returns, if any, and return the names of the backups made."""
        with self._store._writing:
            if model := make():
                self._store._start_from(model)
        return []
