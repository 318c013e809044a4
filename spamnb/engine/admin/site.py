"""The calls that look after a site's users."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from spamnb.config import is_url
from spamnb.engine.admin import rebuilding
from spamnb.engine.models import Models
from spamnb.engine.results import Forgotten, UserSummary
from spamnb.engine.site.reports import SiteReports
from spamnb.engine.work_record import WorkRecord
from spamnb.errors import LostModelError, MissingModelError, ModelError, describe
from spamnb.history.database import History
from spamnb.items import USER_NAME
from spamnb.store.interface import Snapshot
from spamnb.store.locations import open_user_models, user_location
from spamnb.store.model import Model
from spamnb.store.users import UserModels

NameOf = Callable[[str], str]
"""Gives the one name of the user that a written name belongs to."""


class Site:
    """A site's users and their reports. A front end gets it as `Engine.site`."""

    def __init__(
        self, models: Models, history: History, record: WorkRecord, reports: SiteReports, warn: Callable[[str], None]
    ) -> None:
        self._models, self._history, self._record, self._warn = models, history, record, warn
        self.reports = reports

    def users(self) -> Iterator[UserSummary]:
        """Describe each user's own model, in the order of their names."""
        for name in self._models.roster.all_users():
            store = self._models.own_store(name)
            try:
                yield UserSummary(name, *store.snapshot().totals.sizes(), store.admin.size(), store.admin.modified())
            except (MissingModelError, FileNotFoundError):
                if lost := self._models.loss_of(name):
                    yield UserSummary(name, fault=str(lost))
            except ModelError as error:
                yield UserSummary(name, fault=str(error))

    def forget(self, user: str, name_of: NameOf) -> Forgotten:
        """Delete all that is stored of a user, under any of their names."""

        def is_theirs(name: str) -> bool:
            return name_of(name) == user

        lessons = len(self.reports.lessons())
        reports = self.reports.forget(is_theirs, self._warn)
        ended = max(0, lessons - len(self.reports.lessons()))
        with self._models.roster.removing(is_theirs) as listed:
            models = self._user_models().remove(is_theirs) or min(listed, 1)
        self._record.drop(lambda failure: is_theirs(failure.subject))
        return Forgotten(models, reports, self._history.forget(is_theirs), ended)

    def unite_names(self, name_of: NameOf) -> list[tuple[str, str]]:
        """Merge each model that is stored under another form of a name into that user's own, and list the users.

        Returns the old and the new names.
        """
        user_models, united = self._user_models(), []
        for old in user_models.names():
            if (new := name_of(old)) != old and USER_NAME.fullmatch(new):
                try:
                    with self._models.roster.removing(old.__eq__):
                        user_models.set_aside(old, partial(self._merge, old, new))
                except (ModelError, LostModelError, OSError) as error:
                    self._warn(f"the user model {old} stays separate from that of {new}: {describe(error)}")
                else:
                    united.append((old, new))
        if united:
            self.reports.rename(name_of)
        self._models.roster.add(user_models.names())
        return united

    def has_own_file(self, written: str, name: str) -> bool:
        """Whether another form of a user's name still has a model of its own, as release 0.1.0 could leave."""
        folder = self._models.user_folder
        if not folder or is_url(folder) or not USER_NAME.fullmatch(written):
            return False
        try:
            # Some file systems ignore the case of names.
            return not os.path.samefile(user_location(folder, written), user_location(folder, name))
        except OSError:
            return False

    def _merge(self, old: str, new: str) -> None:
        source, target = self._models.own_store(old), self._models.store_for_lessons(new)

        def make() -> Snapshot | None:
            if not target.exists():
                return Model.of(source.snapshot())
            return rebuilding.united(target.snapshot(), source.snapshot())

        target.admin.replace(make)

    def _user_models(self) -> UserModels:
        assert self._models.user_folder
        return open_user_models(self._models.user_folder)
