"""The engine's calls for administration, which judging and learning never need."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from spamnb.engine.admin import rebuilding
from spamnb.engine.admin.copying import Copying
from spamnb.engine.admin.summary import advice, expectation, summary
from spamnb.engine.cutoffs import caveat, in_force
from spamnb.engine.models import Models
from spamnb.engine.results import Pruning, Saved
from spamnb.engine.scorer import reason_to_abstain
from spamnb.engine.training import calibration
from spamnb.engine.training.maintenance import Maintenance
from spamnb.engine.training.rescuing import rows_that_end
from spamnb.engine.work_record import WorkRecord
from spamnb.errors import MissingModelError, ModelError
from spamnb.history import Row
from spamnb.history.database import History
from spamnb.history.reader import Reader
from spamnb.store import export, moved_base
from spamnb.store.interface import Change, Findings, Snapshot
from spamnb.store.ledger import Entry
from spamnb.store.locations import open_store
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model
from spamnb.store.rescues import Identity, Rescued
from spamnb.verdict import Cutoffs

_LOCK_POLL_SECONDS = 0.1
_MAINTENANCE_TASKS = ("calibration", "compaction")


class Admin:
    """The administration of an engine's main model. A front end gets it as `Engine.admin`."""

    def __init__(self, models: Models, history: History, record: WorkRecord) -> None:
        self._models, self._store, self._history, self._record = models, models.main_store, history, record
        self.copying = Copying(models)

    # Describing

    def exists(self, user: str = "") -> bool:
        """Whether the model has been made, or this user's own."""
        return self._models.own_store(user).exists()

    def has_base(self) -> bool:
        """Whether the model is a layer over another."""
        return self._models.base() is not None

    def sizes(self) -> tuple[int, int]:
        """The numbers of ham and spam that were learned, without those of any base."""
        return self._store.snapshot().totals.sizes()

    def metadata(self) -> Metadata:
        """The model's settings, its calibration, and where it was trained from."""
        return self._store.snapshot().metadata

    def size(self) -> int:
        """The model's size in bytes, or 0 if that is not known."""
        return self._store.admin.size()

    def modified(self) -> float:
        """The Unix time of the model's last change, or 0 if that is not known."""
        return self._store.admin.modified()

    def version(self) -> object:
        """A value that compares equal to an earlier one only if the model, with any base, has not changed since."""
        return self._models.scorer("")

    def companion(self, suffix: str) -> Path:
        """The path for a file that goes with this model, such as a mailbox's state."""
        return self._store.companion(suffix)

    def noted_user_models(self) -> tuple[str, Path]:
        """Where the last server kept its user models, or '' if that is not known; and the file that says so."""
        from spamnb.engine import in_use

        note = self.companion(in_use.USER_MODELS_SUFFIX)
        return in_use.noted_user_models(note), note

    def is_lost(self) -> bool:
        """Whether the model has gone while it was in use."""
        return self._models.is_lost()

    def name(self, user: str) -> str:
        """The name of the model that takes this user's lessons."""
        return self._models.own_store(user).name

    def summary(self, user: str = "") -> dict[str, Any]:
        """All that `info` shows of the model, or of this user's own."""
        return summary(self._models, user)

    def status(self, backups: Sequence[str] = ()) -> Saved:
        """What to tell a user after the model was saved."""
        snapshot, base = self._store.snapshot(), self._models.base()
        if base and not base.exists():
            warning = (
                f"the base model {base.name} is missing, and this model cannot classify mail without it. "
                "Put it back, or give its new location with --base"
            )
            return Saved(self._store.name, snapshot.totals.sizes(), "", backups, losses=[warning])
        judging = self._models.scorer("").snapshot if base else snapshot
        outlook = [expected, *advice(judging)[:1]] if (expected := expectation(judging)) else []
        return Saved(self._store.name, snapshot.totals.sizes(), reason_to_abstain(judging), backups, outlook)

    def cutoffs_in_force(self, asked: Cutoffs) -> tuple[Cutoffs, str]:
        """The cut-offs that the model would apply, and why it cannot promise a false-positive rate, if it cannot."""
        return in_force(asked, self.metadata()), caveat(asked, self.metadata())

    def held_out_probabilities(self) -> dict[bytes, float]:
        """The probability that each of up to 1,000 learned messages a class would get, had it not been learned.

        It is empty for a model that keeps no sample, or that cannot judge by itself.
        """
        snapshot = self._models.own_snapshot("")
        log_odds = {} if reason_to_abstain(snapshot) else calibration.held_out_log_odds(snapshot)
        return {digest: Cutoffs().judge(odds).probability for digest, odds in log_odds.items()}

    def export_lines(self) -> Iterator[str]:
        """The whole model as text."""
        return export.export_lines(self._for_copying())

    def _for_copying(self) -> Snapshot:
        """The model, with the present location of a base that has moved. A copy elsewhere could not find that base."""
        snapshot = self._store.snapshot()
        if moved_base.is_gone(snapshot.metadata.base) and (base := self._models.base()) and base.exists():
            return Model.of(snapshot, snapshot.metadata._replace(base=base.location))
        return snapshot

    # Protected senders

    def protected_senders(self) -> dict[Identity, int]:
        """Each protected sender, any base's included, with the number of their messages that were rescued."""
        base = self._models.base_snapshot("")
        rescues = {**(base.rescues() if base else {}), **self._models.own_snapshot("").rescues()}
        senders = sorted(filter(Identity.is_one_sender, rescues))
        return {sender: len(rescues[sender]) for sender in senders if rescues[sender]}

    def end_protection(self, senders: Sequence[Identity]) -> None:
        """Stop protecting these senders. Their rescued messages stay learned."""
        senders = [*senders, *{sender.under_any_name() for sender in senders}]
        while senders:
            own = self._models.own_snapshot("")
            ended = dict(zip(senders, rows_that_end(self._models.base_snapshot(""), senders), strict=True))
            if self._store.apply(Change(own.metadata, rescues=ended)):
                return

    def protections(self) -> dict[Identity, Rescued]:
        """The model's own table of protected senders, for `revert_protections`."""
        return dict(self._models.own_snapshot("").rescues())

    def revert_protections(
        self, before: Mapping[Identity, Rescued], after: Mapping[Identity, Rescued], kept: Collection[bytes]
    ) -> None:
        """Undo the change from one table to the other, but for the rescues in `kept`. Later changes stay."""
        senders = [sender for sender in {*before, *after} if before.get(sender) != after.get(sender)]
        while senders:
            own = self._models.own_snapshot("")
            now, reverted = dict(zip(senders, own.rescues_of(senders), strict=True)), {}
            for sender in senders:
                old, new = before.get(sender, ()), after.get(sender, ())
                staying = [one for one in now[sender] or () if one in old or one not in new or one in kept]
                rescued = tuple(dict.fromkeys([*(one for one in old if one not in new), *staying]))
                # An empty row hides the protection that a base gives.
                reverted[sender] = rescued or (() if before.get(sender) == () else None)
            if self._store.apply(Change(own.metadata, expected_rescues=now, rescues=reverted)):
                return

    # The history

    def history_path(self) -> Path:
        """The history's file, which may not exist."""
        return self._history.path

    def history_rows(self) -> list[Row]:
        """All that the history holds, oldest first."""
        return self._history.rows()

    def history(self) -> AbstractContextManager[Reader]:
        """Give the queries of the history, which load only the rows that they need."""
        return self._history.reading()

    def take_back_history(self, digests: Iterable[bytes], via: str, start: float, end: float) -> None:
        """Delete what one front end recorded of these messages between two times."""
        self._history.take_back(digests, via, start, end)

    def clear_history(self) -> None:
        """Delete the whole history."""
        self._history.clear()
        self._record.drop(lambda failure: failure.task == "history")

    # Changing. A model that is replaced is kept as a backup.

    def maintain(self) -> None:
        """Calibrate and compact now, if either is due."""
        Maintenance(self._store, self._record).run()

    def compact(self) -> None:
        """Merge the journal into the tables now. Do the same for each user model whose maintenance has failed."""
        failed = {one.subject for one in self._record.read().failures if one.task in _MAINTENANCE_TASKS}
        for user in sorted({"", *(failed if self._models.user_folder else ())}):
            if not user or self.exists(user):
                self._compact(Maintenance(self._models.own_store(user), self._record, user), is_retry=user in failed)
            self._end_failures(user)

    def _compact(self, work: Maintenance, *, is_retry: bool) -> None:
        """It waits for any maintenance that another process has begun."""
        if is_retry:
            work.run()
        while True:
            with work.store.admin.try_lock() as is_ours:
                if is_ours:
                    return work.compact()
            time.sleep(_LOCK_POLL_SECONDS)

    def _end_failures(self, user: str) -> None:
        self._record.drop(lambda failure: failure.task in _MAINTENANCE_TASKS and failure.subject == user)

    def check(self, *, repair: bool) -> Findings:
        """Verify the whole model and, with `repair`, save its undamaged parts."""
        return self._store.admin.repair(rebuilding.calibrated) if repair else self._store.admin.check()

    def replace_with(self, source: "Admin") -> Saved:
        """Put another engine's model in the place of this one."""
        return self._replace(source._for_copying)

    def replace_with_training(self, trained: "Admin", trained_from: str) -> Saved:
        """Like `replace_with`, but the model keeps its base, correspondents and protected senders."""
        model = Model.of(trained._store.snapshot())

        def make() -> Model:
            metadata, correspondents = model.metadata._replace(trained_from=trained_from), model.correspondents()
            rescues = model.rescues()
            # A model that is missing has nothing to keep. `_replace` warns of one that is damaged.
            with suppress(ModelError):
                metadata = metadata._replace(base=base.location if (base := self._models.base()) else "")
                correspondents = np.union1d(correspondents, self._store.snapshot().correspondents())
                rescues = self._store.snapshot().rescues()
            tables = model.counts(), model.ledger(), model.lexicon(), model.sample()
            return Model(metadata, *tables, correspondents, rescues)

        return self._replace(make)

    def import_lines(self, lines: Iterable[str], name: str) -> Saved:
        """Replace the model with the one in an export. `name` is the export's, for errors."""
        model = export.import_lines(lines, name)
        return self._replace(lambda: model)

    def merge(self, locations: Sequence[str | Path]) -> Saved:
        """Replace the model with the sum of these models, of which it may be one."""

        def make() -> Model:
            stores = list(map(open_store, locations))
            snapshots = [store.snapshot() for store in stores]
            bases = {
                store.location: moved_base.present_location(store, snapshot.metadata.base)
                for store, snapshot in zip(stores, snapshots, strict=True)
            }
            base = given.location if (given := self._models.given_base()) else rebuilding.common_base(bases)
            model = reduce(rebuilding.merged, snapshots)
            return rebuilding.calibrated(Model.of(model, model.metadata._replace(base=base)))

        return self._replace(make)

    def prune(self, min_df: int, max_features: int | None) -> tuple[Pruning, Saved] | None:
        """Drop the rare features. Returns None, and changes nothing, if no feature is that rare."""
        cost: Pruning | None = None

        def make() -> Model | None:
            nonlocal cost
            model, cost = rebuilding.pruned(Model.of(self._store.snapshot()), min_df, max_features) or (None, None)
            return model

        backups = self._store.admin.replace(make)
        return (cost, self.status(backups)) if cost else None

    def _replace(self, make: Callable[[], Snapshot]) -> Saved:
        dropped: list[Entry] = []
        losses: list[str] = []

        def make_and_compare() -> Snapshot:
            model = make()
            try:
                old = self._store.snapshot()
                dropped[:] = old.ledger().lost_in(model.ledger())
                if len(np.setdiff1d(old.correspondents(), model.correspondents())):
                    losses.append(
                        "the old model had known correspondents (people you have written to) that the new model lacks"
                    )
                if old.rescues().keys() - model.rescues().keys():
                    losses.append("the old model had rescued senders that the new model does not protect")
            except MissingModelError:
                pass
            except ModelError as error:
                losses.append(
                    f"the old model's known correspondents and rescued senders were not kept, because {error}"
                )
            return model

        saved = self.status(self._store.admin.replace(make_and_compare))
        self._end_failures("")
        taught_later = sum(entry.origin != "training" for entry in dropped)
        return saved._replace(dropped=len(dropped), dropped_lessons=taught_later, losses=[*losses, *saved.losses])
