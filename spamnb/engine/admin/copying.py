"""Copies a model and a site's reports from one store to another, for a backup and for restoring one."""

from contextlib import nullcontext

import numpy as np

from spamnb.engine.models import Models
from spamnb.engine.site.report_book import IN_LESSONS, REPORTS, WAITING, backup_names
from spamnb.errors import DamagedModelError, MissingModelError
from spamnb.history import database
from spamnb.store.interface import Snapshot, verify
from spamnb.store.model import Model
from spamnb.store.records import Records


class Copying:
    """The copying of an engine's main model. A front end gets it as `Engine.admin.copying`."""

    history_version = database.VERSION
    """The newest format of the history that this release reads."""

    def __init__(self, models: Models) -> None:
        self._models, self._store = models, models.main_store

    def location(self) -> str:
        """Return where the model is, from any folder, and without a password."""
        return self._store.location

    def base_location(self) -> str:
        """Return where the model's base is, or '' if it has none."""
        return base.location if (base := self._models.base()) else ""

    def user_names(self) -> list[str]:
        """Return the users who have a model of their own, or had one that has gone missing."""
        return self._models.roster.all_users() if self._models.user_folder else []

    def user_location(self, user: str) -> str:
        """Return where a user's model belongs. It may hold a password, so it is never to be shown or stored."""
        return self._models.own_store(user).private_location()

    def copy_to(self, target: "Copying", *, with_reports: bool) -> None:
        """Copy the model, if there is one, and its reports."""
        records = self._records()
        has_reports = with_reports and records.version() is not None
        with records.locked() if has_reports else nullcontext():
            reports = _rows(records) if has_reports else {}
        if self._store.exists():
            model = self._whole(self._store.snapshot())
            target._store.admin.replace(lambda: model)
        if reports:
            with target._records().locked():
                target._records().write(reports)

    def verify(self) -> None:
        """Read the model, if there is one, and its reports. Raises ModelError unless they are whole."""
        if self._store.exists():
            self._whole(self._store.snapshot())
        _rows(self._records())

    def holds_model_of(self, source: "Copying", base: str) -> bool | None:
        """Return whether this model has just the source's training, over this base. None if there is no model."""
        try:
            ours, theirs = Model.of(self._store.snapshot()), Model.of(source._store.snapshot())
        except MissingModelError:
            return None
        except DamagedModelError:
            return False
        return _is_trained_alike(ours, theirs) and self.base_location() == base

    def holds_reports_of(self, source: "Copying") -> bool | None:
        """Return whether the model has just the source's reports. None if it has none, and the source has some."""
        ours, theirs = _rows(self._records()), _rows(source._records())
        return ours == theirs if ours or not theirs else None

    def take_model(self, source: "Copying", base: str) -> list[str]:
        """Replace the model with the source's, over this base. Returns the backups made."""
        snapshot = source._store.snapshot()
        model = Model.of(snapshot, snapshot.metadata._replace(base=base))
        return self._store.admin.replace(lambda: model)

    def take_reports(self, source: "Copying") -> list[str]:
        """Replace the reports with the source's. Returns where the old ones are kept, if there were any."""
        records, kept = self._records(), []
        with records.locked():
            if old := _rows(records):
                name = next(name for name in backup_names() if not _rows(self._records(name)))
                with self._records(name).locked():
                    self._records(name).write(old)
                kept.append(f"'{name}' beside {self._store.name}")
            records.write({**dict.fromkeys(old), **_rows(source._records())})
        return kept

    def _records(self, name: str = REPORTS) -> Records:
        return self._store.admin.records(name)

    def _whole(self, snapshot: Snapshot) -> Model:
        model = Model.of(snapshot)
        if faults := verify(model):
            raise DamagedModelError(self._store.name, faults[0])
        return model


def _rows(records: Records) -> dict[tuple[str, bytes], bytes]:
    return {(table, key): value for table in (WAITING, IN_LESSONS) for key, value in records.table(table).items()}


def _is_trained_alike(one: Model, other: Model) -> bool:
    tables = [(*model.counts(), model.ledger().rows, model.correspondents()) for model in (one, other)]
    return (
        one.metadata.settings == other.metadata.settings
        and one.rescues() == other.rescues()
        and all(map(np.array_equal, *tables))
    )
