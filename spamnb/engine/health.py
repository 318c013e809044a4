"""What is wrong with a model and its background work. `status`, `check`, `doctor` and a server all ask here."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from spamnb.engine.models import Models
from spamnb.engine.scorer import reason_to_abstain
from spamnb.engine.work_record import TASKS, Failure, Task, WorkRecord
from spamnb.errors import DamagedModelError, MissingModelError, ModelError, SpamnbError, describe
from spamnb.history.database import History
from spamnb.store.interface import Store
from spamnb.store.locations import open_user_models

_WHAT_FAILED: dict[Task, str] = {
    "model": "the model{of} cannot be used",
    "calibration": "calibrating the model{of} failed",
    "compaction": "compacting the model{of} failed, so it keeps growing and keeps the words of unlearned mail",
    "history": "the history cannot be written",
    "reports": "users' reports cannot be used",
    "digest": "the weekly digest{of} failed",
    "correction": "the last correction could not be saved",
    "training": "the model has learned too little to tell spam from ham",
}
_STALE_SECONDS = 86_400
_BY_COMPACTING = "Fix the cause, then run 'spamnb check --compact'."
_BY_RESTORING = "To find a copy, look for the model's .bak files, or use an archive from 'spamnb backup'."
_REMEDIES: dict[Task, str] = {
    "model": "Run 'spamnb check' for the details.",
    "calibration": _BY_COMPACTING,
    "compaction": _BY_COMPACTING,
    "history": "Fix the cause, or start a new history with 'spamnb history --clear'.",
    "reports": "Fix the cause. This warning ends with the next spam report from a user.",
    "digest": "Fix the cause, then run 'spamnb digest --deliver'.",
    "correction": "Fix the cause, then make the correction again. This warning ends when a correction is saved.",
    "training": "Run 'spamnb train', or restore the model from a backup if it was replaced by mistake.",
}
# These are recorded each time that they fail, so an old failure means that the work is no longer tried.
_RENEWED: tuple[Task, ...] = ("model", "history", "reports", "correction")


class Problem(NamedTuple):
    """Work that is failing."""

    task: Task
    subject: str
    """The user or account that it concerns, if any."""
    cause: str
    remedy: str

    def is_damage(self) -> bool:
        """Return whether it is a fault of a model that `check` can describe, and perhaps repair."""
        return self.remedy == _REMEDIES["model"]


class Health:
    """The state of one model and of its users' models. A front end gets it as `Engine.health`."""

    tasks = TASKS

    def __init__(self, models: Models, history: History, record: WorkRecord) -> None:
        self._models, self._history, self.record = models, history, record
        self._verified: dict[str, tuple[object, bool]] = {}

    def problems(self, *, asks_stores: bool = True) -> list[Problem]:
        """Return what is failing now. Without `asks_stores`, only the record is read, and no network is used."""
        if asks_stores:
            self.record.drop(lambda failure: not self._still_holds(failure))
        failures = [*(self._of_the_models() if asks_stores else ()), *self.record.read().failures]
        problems = [*map(_problem, failures), *(self._missing_user_models() if asks_stores else ())]
        return list({problem[:2]: problem for problem in problems}.values())

    def problems_of_a_server(self) -> list[Problem]:
        """Like `problems`, but a model that is too small to give verdicts is one too."""
        problems = self.problems()
        # `problems` has said why a model cannot be opened.
        with suppress(SpamnbError, OSError):
            if reason := reason_to_abstain(self._models.scorer("").snapshot):
                problems.append(_problem(Failure("training", "", 0, reason)))
        return problems

    @contextmanager
    def saving_a_correction(self) -> Iterator[None]:
        """Record it if the store refuses a write. A model that is missing or damaged has an alarm of its own."""
        try:
            yield
        except (ModelError, OSError) as error:
            if not isinstance(error, DamagedModelError):
                self.record.failed("correction", "", error)
            raise

    def last_successes(self) -> dict[Task, float]:
        """Return the Unix time at which each task last succeeded, if it has."""
        successes = self.record.read().successes
        return {task: successes[task] for task in TASKS if task in successes}

    def examine(self) -> None:
        """Read the whole of the history and of each user's model, and put what is found on record."""
        try:
            self._history.verify()
        except SpamnbError as error:
            self.record.failed("history", "", error)
        for user in self._users():
            if error_found := _damage_of(self._models.own_store(user)):
                self.record.failed("model", user, error_found)

    def _users(self) -> list[str]:
        # `problems` reports a folder that has gone.
        with suppress(FileNotFoundError):
            return open_user_models(self._models.user_folder).names() if self._models.user_folder else []
        return []

    def _missing_user_models(self) -> Iterator[Problem]:
        if not self._models.user_folder:
            return
        # `_of_the_models` reports a folder that has gone, or a store that cannot be reached.
        with suppress(SpamnbError, OSError):
            present = open_user_models(self._models.user_folder).names()
            self._models.roster.add(present)
            for user in sorted(self._models.roster.listed().difference(present)):
                if lost := self._models.loss_of(user):
                    yield _problem(Failure("model", user, 0, str(lost)))._replace(remedy=_BY_RESTORING)

    def _of_the_models(self) -> Iterator[Failure]:
        """A model that was never made is not a failure."""
        try:
            self._models.require_whole()
        except (SpamnbError, OSError) as error:
            yield Failure("model", "", 0, describe(error))

    def _still_holds(self, failure: Failure) -> bool:
        """Return whether a recorded failure is current. Nothing announces a restored model, so it is checked here."""
        if failure.task == "model" and (self._models.user_folder or not failure.subject):
            base = None if failure.subject else self._base()
            return any(map(self._is_damaged, filter(None, (self._models.own_store(failure.subject), base))))
        return failure.task not in _RENEWED or time.time() - failure.time < _STALE_SECONDS

    def _base(self) -> Store | None:
        # `_of_the_models` tells why a model cannot be opened.
        with suppress(SpamnbError, OSError):
            return self._models.base()
        return None

    def _is_damaged(self, store: Store) -> bool:
        try:
            version: object = store.snapshot()
        except MissingModelError:
            return False
        except (SpamnbError, OSError):
            return True
        # A server is asked every few seconds, and must not read a whole model each time.
        if self._verified.get(store.name, (None, False))[0] is not version:
            self._verified[store.name] = version, _damage_of(store) is not None
        return self._verified[store.name][1]


def _damage_of(store: Store) -> Exception | None:
    try:
        damage = store.admin.check().damage
    except MissingModelError:
        return None
    except (SpamnbError, OSError) as error:
        return error
    return DamagedModelError(store.name, damage[0]) if damage else None


def _problem(failure: Failure) -> Problem:
    what = _WHAT_FAILED[failure.task].format(of=f" of {failure.subject}" * bool(failure.subject))
    return Problem(failure.task, failure.subject, f"{what}: {failure.cause}", _REMEDIES[failure.task])
