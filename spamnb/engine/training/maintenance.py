"""Calibrates and compacts a model after it has learned.

Someone is waiting for a single lesson, so a background process does the work then. It runs this module.
"""

import os
import sys
import threading
from contextlib import suppress
from subprocess import DEVNULL, Popen

from spamnb.engine.training import calibration
from spamnb.errors import MissingModelError
from spamnb.store.interface import Change, Snapshot, Store
from spamnb.store.locations import open_store

# Up to here a fit takes some 15 ms, less than starting a process would.
_FITTED_AT_ONCE_MESSAGES = 200
# Keeps the fits to about a tenth of the lessons' own processor time, at 3,000 messages and above.
_CHANGED_SHARE_FOR_A_PROCESS = 0.05
# A location may hold a password, which an argument would show to every user.
_LOCATION_VARIABLE = "SPAMNB_MAINTENANCE_OF"


def run(store: Store) -> None:
    """Calibrate and compact now, if either is due."""
    snapshot = store.snapshot()
    if _needs_fit(snapshot):
        _fit(store, snapshot)
    if store.admin.needs_compaction():
        with store.admin.try_lock() as is_ours:
            if is_ours:
                store.admin.compact()


class Background:
    """Starts at most one maintenance process at a time. That process may outlive this one."""

    def __init__(self) -> None:
        self._process: Popen[bytes] | None = None

    def after_lesson(self, store: Store) -> None:
        """Maintain a small or outdated model at once. For another, start a process if there is enough to do."""
        snapshot = store.snapshot()
        is_small = snapshot.totals.messages.sum() <= _FITTED_AT_ONCE_MESSAGES
        if not store.location or is_small or (_needs_fit(snapshot) and calibration.is_outdated(snapshot)):
            run(store)
        elif _has_work(store, snapshot) and not (self._process and self._process.poll() is None):
            with store.admin.try_lock() as is_free:
                pass
            if is_free:
                self._start(store)

    def _start(self, store: Store) -> None:
        # Dovecot and the like wait until every pipe that they gave us is closed.
        self._process = Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=DEVNULL,
            env=os.environ | {_LOCATION_VARIABLE: store.private_location(), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )
        threading.Thread(target=self._process.wait, daemon=True).start()


def _fit(store: Store, snapshot: Snapshot) -> None:
    store.apply(Change(snapshot.metadata, calibration=calibration.fit(snapshot)))


def _has_work(store: Store, snapshot: Snapshot) -> bool:
    """Whether a background process has anything to do."""
    return _is_overdue(snapshot) or store.admin.needs_compaction()


def _needs_fit(snapshot: Snapshot) -> bool:
    # A thin layer has its base's calibration.
    is_thin_layer = (
        snapshot.metadata.base and min(snapshot.totals.sizes()) < snapshot.metadata.algorithm().fewest_messages
    )
    return calibration.is_due(snapshot) and not is_thin_layer


def _is_overdue(snapshot: Snapshot) -> bool:
    enough = _CHANGED_SHARE_FOR_A_PROCESS * min(snapshot.totals.sizes())
    return _needs_fit(snapshot) and snapshot.metadata.lessons_since_fit >= enough


def _run_in_background(store: Store) -> None:
    """Lessons that arrive meanwhile start no other process, so this one goes on until nothing is due."""
    with store.admin.try_lock() as is_ours:
        while is_ours:
            if _is_overdue(snapshot := store.snapshot()):
                _fit(store, snapshot)
            if store.admin.needs_compaction():
                store.admin.compact()
            is_ours = _has_work(store, store.snapshot())


if __name__ == "__main__":
    os.nice(10)
    with suppress(MissingModelError):
        if (named := open_store(os.environ[_LOCATION_VARIABLE])).exists():
            _run_in_background(named)
