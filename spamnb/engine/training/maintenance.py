"""Calibrates and compacts a model after it has learned.

Someone is waiting for a single lesson, so a background process does the work then. It runs this module.
"""

import json
import os
import sys
import threading
from collections.abc import Callable
from subprocess import DEVNULL, PIPE, Popen

from spamnb.engine.training import calibration
from spamnb.engine.work_record import WorkRecord
from spamnb.errors import LostModelError, MissingModelError, ModelError, describe
from spamnb.store.interface import Change, Snapshot, Store
from spamnb.store.locations import open_store

# Up to here a fit takes some 15 ms, less than starting a process would.
_FITTED_AT_ONCE_MESSAGES = 200
# Keeps the fits to about a tenth of the lessons' own processor time, at 3,000 messages and above.
_CHANGED_SHARE_FOR_A_PROCESS = 0.05
# A location may hold a password, which an argument would show to every user.
_JOB_VARIABLE = "SPAMNB_MAINTENANCE_OF"


class Maintenance:
    """The upkeep of one store, which is the site's or else the `user`'s. How it goes is put on the `record`."""

    def __init__(self, store: Store, record: WorkRecord, user: str = "") -> None:
        self.store, self.record, self.user = store, record, user

    def run(self) -> None:
        """Calibrate and compact now, if either is due."""
        if _needs_fit(snapshot := self.store.snapshot()):
            self._fit(snapshot)
        if self.store.admin.needs_compaction():
            with self.store.admin.try_lock() as is_ours:
                if is_ours:
                    self.compact()

    def run_in_background(self) -> None:
        """Lessons that arrive meanwhile start no other process, so this one goes on until nothing is due."""
        with self.store.admin.try_lock() as is_ours:
            while is_ours:
                if _is_overdue(snapshot := self.store.snapshot()):
                    self._fit(snapshot)
                if self.store.admin.needs_compaction():
                    self.compact()
                is_ours = _has_work(self.store, self.store.snapshot())

    def compact(self) -> None:
        """Merge the journal into the tables. The caller holds the lock of `try_lock`."""
        with self.record.doing("compaction", self.user):
            self.store.admin.compact()

    def _fit(self, snapshot: Snapshot) -> None:
        with self.record.doing("calibration", self.user):
            self.store.apply(Change(snapshot.metadata, calibration=calibration.fit(snapshot)))


class Background:
    """Starts at most one maintenance process at a time. That process may outlive this one.

    `site` is the store beside which the record lies. `warn` is told if a process fails while this one still runs.
    """

    def __init__(self, site: Store, warn: Callable[[str], None]) -> None:
        self._site, self._warn = site, warn
        self._process: Popen[bytes] | None = None

    def after_lesson(self, work: Maintenance) -> None:
        """Maintain a small or outdated model at once. For another, start a process if there is enough to do."""
        store, snapshot = work.store, work.store.snapshot()
        is_small = snapshot.totals.messages.sum() <= _FITTED_AT_ONCE_MESSAGES
        if not store.location or is_small or (_needs_fit(snapshot) and calibration.is_outdated(snapshot)):
            work.run()
        elif _has_work(store, snapshot) and not (self._process and self._process.poll() is None):
            with store.admin.try_lock() as is_free:
                pass
            if is_free:
                self._start(work)

    def _start(self, work: Maintenance) -> None:
        job = json.dumps([work.store.private_location(), self._site.private_location(), work.user])
        # Dovecot and the like wait until every pipe that they gave us is closed, so the process gets none of them.
        self._process = Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=PIPE,
            env=os.environ | {_JOB_VARIABLE: job, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )
        threading.Thread(target=self._await, args=(self._process, work), daemon=True).start()

    def _await(self, process: "Popen[bytes]", work: Maintenance) -> None:
        complaint = process.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
        if process.returncode:
            cause = complaint or f"its process ended with the code {process.returncode}"
            self._warn(f"calibrating or compacting {work.store.name} failed: {cause}")
            # A process that is killed, or that finds the disk full, cannot record that itself.
            if not any(one.subject == work.user and one.cause == cause for one in work.record.read().failures):
                work.record.failed("compaction", work.user, ModelError(cause))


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


def _main() -> None:
    os.nice(10)
    location, site, user = json.loads(os.environ[_JOB_VARIABLE])
    try:
        Maintenance(open_store(location), WorkRecord(open_store(site).companion), user).run_in_background()
    except (MissingModelError, LostModelError):
        # A model that was removed meanwhile needs no upkeep.
        return
    except Exception as error:
        sys.exit(describe(error))


if __name__ == "__main__":
    _main()
