"""What is known of a mailbox's sweeps: how the last one went, and whether a watch is running.

Both are in files beside the model. They hold numbers and error messages, and no mail.
"""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from spamnb.accounts.places import Place
from spamnb.engine import Engine
from spamnb.errors import AccessError, LostModelError, MissingModelError, SignInError, UnreachableError, describe
from spamnb.util import files
from spamnb.util.masking import masked

RECENT_DAYS = 7
_HOUR, _DAY = 3_600, 86_400
_MOST_WARNINGS = 5


class Failure(NamedTuple):
    """Why a sweep failed."""

    time: float
    kind: str
    """'sign_in' if the server refused, 'model' if that is missing, 'unreachable' for an outage, or else 'failed'."""
    cause: str
    remedy: str
    """Empty if the cause says all that is known."""


class Moves(NamedTuple):
    """The messages that were moved in one hour."""

    hour: float
    to_junk: int
    to_unsure: int


class Record(NamedTuple):
    """A mailbox's last successful sweep, the recent moves, and any failure since."""

    swept: float | None = None
    to_review: int = 0
    perhaps_wanted: int = 0
    warnings: Sequence[str] = ()
    moves: Sequence[Moves] = ()
    failure: Failure | None = None

    def recent_moves(self) -> list[Moves]:
        """Return the moves of the last `RECENT_DAYS` days."""
        return [moves for moves in self.moves if moves.hour > time.time() - RECENT_DAYS * _DAY]

    def with_moves(self, to_junk: int, to_unsure: int) -> list[Moves]:
        """Return the recent moves, with these added to the present hour's."""
        moves, hour = self.recent_moves(), time.time() // _HOUR * _HOUR
        if to_junk or to_unsure:
            so_far = moves.pop() if moves and moves[-1].hour == hour else Moves(hour, 0, 0)
            moves.append(Moves(hour, so_far.to_junk + to_junk, so_far.to_unsure + to_unsure))
        return moves

    def recently_moved(self) -> tuple[int, int]:
        """Return how many messages those moves took to Junk, and how many to the unsure folder."""
        recent = self.recent_moves()
        # An undo may outlast the record of the move that it took back.
        return max(sum(moves.to_junk for moves in recent), 0), sum(moves.to_unsure for moves in recent)


class Records:
    """The files that record one mailbox's sweeps with one model."""

    def __init__(self, engine: Engine, place: Place) -> None:
        self._model = engine.admin.companion("")
        self.path = engine.admin.companion(f".{place.key()}.status.json")
        self._watch_lock = engine.admin.companion(f".{place.key()}.watch")

    def read(self) -> Record:
        """Return the record. A damaged one counts as none, since the next sweep writes it anew."""
        try:
            stored = json.loads(self.path.read_bytes())
            failure = stored["failure"]
            return Record(
                None if stored["swept"] is None else float(stored["swept"]),
                int(stored["to_review"]),
                int(stored["perhaps_wanted"]),
                list(map(str, stored["warnings"])),
                [Moves(*map(int, moves)) for moves in stored["moves"]],
                Failure(float(failure[0]), *map(str, failure[1:])) if failure else None,
            )
        except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError):
            return Record()

    def note_sweep(
        self, *, to_junk: int, to_unsure: int, to_review: int, perhaps_wanted: int, warnings: Sequence[str]
    ) -> None:
        """Record a sweep that has just succeeded."""
        with files.locked(self.path):
            moves = self.read().with_moves(to_junk, to_unsure)
            self._write(Record(time.time(), to_review, perhaps_wanted, warnings[:_MOST_WARNINGS], moves))

    def note_junked(self, count: int) -> None:
        """Record that spamnb has junked mail outside a sweep. An undo gives a negative count."""
        with files.locked(self.path):
            record = self.read()
            self._write(record._replace(moves=record.with_moves(count, 0)))

    def note_waiting(self, *, to_review: int, perhaps_wanted: int) -> None:
        """Record how much mail waits for its owner, who has just dealt with some."""
        with files.locked(self.path):
            self._write(self.read()._replace(to_review=to_review, perhaps_wanted=perhaps_wanted))

    def note_failure(self, error: Exception | None) -> None:
        """Record why a sweep has failed, or with None, that the cause has been put right."""
        with files.locked(self.path):
            record = self.read()._replace(failure=_failure(error) if error else None)
            try:
                self._write(record)
            except OSError:
                if not self.path.exists():
                    raise
                # A full disk has no room for a new file, but the old one's block has room for this.
                with open(self.path, "r+b") as stream:
                    stream.write(json.dumps(record._asdict()).encode())
                    stream.truncate()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Show that this process watches the mailbox. The system drops the lock however the process ends."""
        with files.locked(self._watch_lock):
            if not self._watch_lock.exists():
                with files.replacing(self._watch_lock, like=self._model):
                    pass
        with open(self._watch_lock, "r+b", buffering=0) as lock:
            # Each process locks a byte of its own, so that two watches do not wait for each other.
            lock.seek(os.getpid())
            os.lockf(lock.fileno(), os.F_LOCK, 1)
            yield

    def is_watched(self) -> bool:
        """Return whether another process is in `watching`."""
        try:
            with open(self._watch_lock, "rb") as lock:
                try:
                    os.lockf(lock.fileno(), os.F_TEST, 0)
                except (BlockingIOError, PermissionError):
                    return True
        except (FileNotFoundError, NotADirectoryError):
            pass
        return False

    def _write(self, record: Record) -> None:
        with files.replacing(self.path, like=self._model) as stream:
            stream.write(json.dumps(record._asdict()).encode())


def _failure(error: Exception) -> Failure:
    if isinstance(error, AccessError):
        kind = "sign_in" if isinstance(error, SignInError) else "failed"
        return Failure(time.time(), kind, masked(error.cause), error.remedy)
    if isinstance(error, LostModelError | MissingModelError):
        return Failure(time.time(), "model", masked(describe(error)), "")
    kind = "unreachable" if isinstance(error, UnreachableError) else "failed"
    return Failure(time.time(), kind, masked(describe(error)), "")
