"""The one record of how a model's background work is going: when each task last succeeded, and what is failing.

It is a small file beside the model, which every process on the machine shares. It holds no mail.
"""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from spamnb.errors import SpamnbError, describe
from spamnb.util import files

Task = Literal["model", "calibration", "compaction", "history", "reports", "digest", "correction", "training"]
TASKS: tuple[Task, ...] = get_args(Task)
SUFFIX = ".work.json"
# Frequent work must not write this record each time. The history is written for every message, so it skips reads too.
_WRITTEN_EVERY_SECONDS, _READ_EVERY_SECONDS = 600, 5
_MOST_FAILURES = 100


class Failure(NamedTuple):
    """A task's latest failure, which no success has followed."""

    task: Task
    subject: str
    """The user or account that the work was for, if any."""
    time: float
    cause: str


class Contents(NamedTuple):
    """All that is on record."""

    successes: dict[str, float]
    """The time of each task's last success, to within ten minutes."""
    failures: list[Failure]


class WorkRecord:
    """Writing never raises an error. A failure that cannot be written is remembered by this process."""

    def __init__(self, beside_model: Callable[[str], Path] | None) -> None:
        """Without `beside_model`, the record is kept only in memory."""
        self._beside_model, self._unwritten = beside_model, Contents({}, [])
        self._next_history_read = 0.0

    def read(self) -> Contents:
        """Return the record. A damaged one counts as empty, since failing work soon writes it again."""
        stored = Contents({}, [])
        if self._beside_model:
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                stored = _decoded(self._beside_model(SUFFIX).read_bytes())
        unwritten = [one for one in self._unwritten.failures if one.time > stored.successes.get(one.task, 0)]
        failures = {failure[:2]: failure for failure in stored.failures + unwritten}
        return Contents(stored.successes | self._unwritten.successes, list(failures.values()))

    def failed(self, task: Task, subject: str, error: BaseException) -> None:
        """Record a failure."""
        self._next_history_read = 0
        new = Failure(task, subject, time.time(), describe(error))
        old = next((failure for failure in self.read().failures if failure[:2] == new[:2]), None)
        if not (old and old.cause == new.cause and new.time - old.time < _WRITTEN_EVERY_SECONDS):
            with self._changing() as contents:
                contents.failures[:] = [*(one for one in contents.failures if one[:2] != new[:2]), new][
                    -_MOST_FAILURES:
                ]

    def succeeded(self, task: Task, subject: str = "") -> None:
        """Record a success, which ends any failure of the same work."""
        if task == "history":
            if time.monotonic() < self._next_history_read:
                return
            self._next_history_read = time.monotonic() + _READ_EVERY_SECONDS
        now, (successes, failures) = time.time(), self.read()
        was_failing = any(failure[:2] == (task, subject) for failure in failures)
        # Another process may know of a failed compaction that it could not write down.
        if was_failing or task == "compaction" or not 0 <= now - successes.get(task, 0) < _WRITTEN_EVERY_SECONDS:
            with self._changing() as contents:
                contents.successes[task] = now
                contents.failures[:] = [one for one in contents.failures if one[:2] != (task, subject)]

    def drop(self, is_over: Callable[[Failure], bool]) -> None:
        """Remove failures that no longer matter, as when their model has been replaced."""
        if any(map(is_over, self.read().failures)):
            with self._changing() as contents:
                contents.failures[:] = [failure for failure in contents.failures if not is_over(failure)]

    @contextmanager
    def doing(self, task: Task, subject: str = "") -> Iterator[None]:
        """Record whether the block succeeds. Its error is raised again."""
        try:
            yield
        except Exception as error:
            self.failed(task, subject, error)
            raise
        self.succeeded(task, subject)

    @contextmanager
    def _changing(self) -> Iterator[Contents]:
        with ExitStack() as lock:
            path = None
            with suppress(OSError, SpamnbError):
                if self._beside_model and (beside := self._beside_model(SUFFIX)).parent.is_dir():
                    lock.enter_context(files.locked(beside))
                    path = beside
            yield (contents := self.read())
            self._unwritten = contents
            if path and self._beside_model:
                with suppress(OSError):
                    with files.replacing(path, like=self._beside_model("")) as stream:
                        stream.write(json.dumps(contents._asdict()).encode())
                    self._unwritten = Contents({}, [])


def _decoded(stored: bytes) -> Contents:
    record = json.loads(stored)
    return Contents(
        {str(task): float(when) for task, when in record["successes"].items()},
        [
            Failure(task, str(who), float(when), str(cause))
            for task, who, when, cause in record["failures"]
            if task in TASKS
        ],
    )
