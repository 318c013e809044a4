"""Chooses the model that classifies a user's mail and the one that they train, and follows changes to both."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from spamnb.config import Config, is_url
from spamnb.engine.scorer import Scorer
from spamnb.engine.settings import choose
from spamnb.errors import LostModelError, LostUserModelError, MissingModelError, ModelError, UserNameError
from spamnb.items import USER_NAME
from spamnb.store.interface import Snapshot, Store
from spamnb.store.layer import Layered
from spamnb.store.locations import open_store, user_location
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model

if TYPE_CHECKING:
    from spamnb.engine.roster import Roster

# Bounds the memory and the open files, however many users there are.
_USERS_KEPT_OPEN = 16


class CachedScorer:
    """A store, and the scorer of the last sound model in it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.scorer: Scorer | None = None

    def scorer_of(self, own: Snapshot | None, base: Snapshot | None) -> Scorer:
        """A scorer of one snapshot over another. It is made again only when either has changed."""
        scorer = self.scorer
        if own and base:
            before = scorer and scorer.snapshot
            if not (scorer and isinstance(before, Layered) and before.own is own and before.base is base):
                scorer = Scorer(Layered(base, own))
        elif (only := own or base) and not (scorer and scorer.snapshot is only):
            scorer = Scorer(only)
        assert scorer
        self.scorer = scorer
        return scorer


class Models:
    """The main model, the base that it may lie over, and any users' own models."""

    def __init__(
        self,
        store: Store,
        base: Store | None,
        users: str | Path | None,
        warn: Callable[[str], None],
        on_damage: Callable[[str, ModelError], None],
    ) -> None:
        """`on_damage` is told the user whose model cannot be read, or '' for the main one."""
        self.main_store, self.user_folder = store, users
        self._main, self._warn, self._on_damage = CachedScorer(store), warn, on_damage
        # The base itself is trained and taught with the same settings file as the layers over it.
        self._base = base if base and base.location != store.location else None
        self._is_base_given, self._recorded_base = self._base is not None, ""
        self._users: dict[str, CachedScorer] = {}
        self._changing = threading.Lock()
        self._must_show_use = False
        self._in_use_lock: object = None

    def keep_in_use(self, before: "Models | None") -> None:
        """Show other processes that the main model is in use. Go on with what `before` has read of the same model."""
        self._must_show_use = True
        if self.user_folder:
            from spamnb.engine import in_use

            in_use.note_user_models(self.main_store, self.user_folder)
        if before and before.main_store.private_location() == self.main_store.private_location():
            self.main_store, self._main = before.main_store, before._main

    def own_store(self, user: str) -> Store:
        """The store that holds this user's lessons. Raises UserNameError."""
        return self._cached(user).store

    def store_for_lessons(self, user: str, *, may_start_anew: bool = False) -> Store:
        """Like `own_store`, but raises LostModelError if a lesson would start a model in place of one that has gone."""
        cached = self._cached(user)
        if cached.store.exists():
            return cached.store
        if cached is self._main:
            if self.is_lost() and not (may_start_anew and not self.main_store.last_read()):
                raise LostModelError(self.main_store.name)
            return self.main_store
        if not cached.store.is_remote:
            self._require_user_folder()
        elif self.main_store.is_remote and self.is_lost():
            raise LostModelError(self.main_store.name)
        if lost := self.loss_of(user):
            raise lost
        # The user may have been forgotten, and then starts anew.
        with self._changing:
            self._users.pop(user, None)
        return self.own_store(user)

    def is_lost(self) -> bool:
        """Whether the main model has gone since this process, or a server or watch that still runs, has read it."""
        # This comes first, since another thread may start the model and read it at any moment.
        was_read = self.main_store.last_read() is not None
        if self.main_store.exists():
            return False
        from spamnb.engine import in_use

        # A model in memory has no location, and no other process can use it.
        return was_read or (bool(self.main_store.location) and in_use.is_held(self.main_store))

    @cached_property
    def roster(self) -> "Roster":
        """The list of users who have had a model."""
        from spamnb.engine.roster import Roster

        assert self.user_folder
        return Roster(self.main_store, self.user_folder, self._warn)

    def loss_of(self, user: str) -> LostUserModelError | None:
        """The error to report if this user had a model, and it has gone."""
        store = self.own_store(user)
        # `forget` changes the list first, so the list is read again once the model is known to be gone.
        is_lost = user in self.roster.listed() and not store.exists() and user in self.roster.listed()
        return LostUserModelError(store.name, user) if is_lost else None

    def require_whole(self) -> None:
        """Raise an error if the main model, its base or the users' folder has gone or cannot be opened."""
        if self.is_lost():
            raise LostModelError(self.main_store.name)
        if (base := self.base()) and not base.exists():
            raise self._missing_base(base)
        self._require_user_folder()

    def base(self) -> Store | None:
        """The main model's base: the one that was given, or else the one that the model was started on."""
        if not self._is_base_given and (own := self._main_or_last_read()) and own.metadata.base != self._recorded_base:
            self._base = self._open_base(own.metadata.base) if own.metadata.base else None
            self._recorded_base = own.metadata.base
        return self._base

    def given_base(self) -> Store | None:
        """The base, if the user named one."""
        return self._base if self._is_base_given else None

    def new_metadata(self, user: str) -> Metadata:
        """The metadata of a model that a first lesson starts. A layer takes its base's settings."""
        base = self.base() if self.own_store(user) is self.main_store else self.main_store
        if base is None:
            return Metadata(choose())
        snapshot = base.snapshot() if base.exists() else base.last_read()
        under = snapshot.metadata if snapshot else Metadata(choose())
        return Metadata(under.settings, under.feature_version, base=base.location)

    def own_snapshot(self, user: str) -> Snapshot:
        """The user's own model, without any base. If there is none yet, the empty one that a lesson would start."""
        store = self.own_store(user)
        try:
            return store.snapshot()
        except MissingModelError:
            last = self._last_of_main() if store is self.main_store else None
            return last or Model(self.new_metadata(user))

    def base_snapshot(self, user: str) -> Snapshot | None:
        """The base of the user's own model, even before that model is started; None if there is no base."""
        if self.own_store(user) is not self.main_store:
            return self._main_snapshot() if self.own_snapshot(user).metadata.base else None
        base = self.base()
        return base.snapshot() if base and base.exists() else None

    def scorer(self, user: str) -> Scorer:
        """The scorer that judges this user's mail now. A store on a network is asked only once."""
        own = self._cached(user if USER_NAME.fullmatch(user) else "").store
        stores = [store for store in (own, self.main_store, self._base) if store]
        with ExitStack() as pins:
            for store in stores:
                pins.enter_context(store.pinned(stores))
            return self._scorer(user)

    def _scorer(self, user: str) -> Scorer:
        if self.user_folder and USER_NAME.fullmatch(user):
            cached = self._cached(user)
            try:
                own = cached.store.snapshot()
            except MissingModelError:
                # Most users have no model, and their mail must not cost another round trip to Redis.
                if (cached.scorer or not self.main_store.is_remote) and (lost := self.loss_of(user)):
                    self._warn(str(lost))
                    if cached.scorer and not cached.store.is_remote:
                        return cached.scorer
                cached.scorer = None
            except ModelError as error:
                self._on_damage(user, error)
                self._warn(f"{error}; still using {'the last good copy' if cached.scorer else 'the base model'}")
                return cached.scorer or self._main_scorer()
            else:
                # A model with no base is whole, such as the copy of the site's that version 0.1.0 made.
                return cached.scorer_of(own, self._main_snapshot() if own.metadata.base else None)
        return self._main_scorer()

    def _main_snapshot(self) -> Snapshot | None:
        try:
            return self._main_scorer().snapshot
        except MissingModelError:
            return None

    def _main_scorer(self) -> Scorer:
        """The scorer of the newest sound main model."""
        store = self.main_store
        try:
            is_started = not self._is_base_given or store.exists() or store.last_read()
            own = store.snapshot() if is_started else None
            base = self.base() if own is None or own.metadata.base or self._is_base_given else None
            scorer = self._main.scorer_of(own, self._snapshot_of_base(base) if base else None)
        except ModelError as error:
            if self._main.scorer is None:
                raise
            gone = (one for one in (store, self._base) if one and one.last_read() and not one.exists())
            lost = next(gone, None) if isinstance(error, MissingModelError) else None
            if lost and lost.is_remote:
                raise LostModelError(lost.name) from None
            self._warn(f"{LostModelError(lost.name) if lost is store else error}; still using the last good copy")
            return self._main.scorer
        if self._must_show_use and own:
            from spamnb.engine import in_use

            self._must_show_use, self._in_use_lock = False, in_use.hold(store)
        return scorer

    def _snapshot_of_base(self, base: Store) -> Snapshot:
        try:
            return base.snapshot()
        except MissingModelError:
            raise self._missing_base(base) from None

    def _missing_base(self, base: Store) -> MissingModelError:
        return MissingModelError(
            f"{self.main_store.name} is a user model, and its base {base.name} has gone: "
            "put the base model back, or give its new location with --base"
        )

    def _main_or_last_read(self) -> Snapshot | None:
        return self.main_store.snapshot() if self.main_store.exists() else self.main_store.last_read()

    def _last_of_main(self) -> Snapshot | None:
        """The copy that this process last read of a main model that is now missing."""
        if (last := self.main_store.last_read()) and self.main_store.is_remote:
            raise LostModelError(self.main_store.name)
        return last

    def _open_base(self, recorded: str) -> Store:
        base = open_store(recorded)
        if not (base.is_remote or self.main_store.is_remote or os.path.exists(recorded)) and self.main_store.location:
            from spamnb.store import moved_base

            if moved := moved_base.find(self.main_store, recorded):
                self._warn(
                    f"the base model is no longer at {recorded}, so {moved.name} is used. To confirm that, give it "
                    f'with --base, or write base = "{moved.location}" at the top of {Config(reads_file=False).path}'
                )
                return moved
        return base

    def _require_user_folder(self) -> None:
        if self.user_folder and not is_url(self.user_folder) and not os.path.isdir(self.user_folder):
            raise LostModelError(f"folder {self.user_folder}")

    def _cached(self, user: str) -> CachedScorer:
        if not (self.user_folder and user):
            return self._main
        if not USER_NAME.fullmatch(user):
            raise UserNameError("the user name is not valid")
        with self._changing:
            cached = self._users.pop(user, None) or CachedScorer(open_store(user_location(self.user_folder, user)))
            self._users[user] = cached
            if len(self._users) > _USERS_KEPT_OPEN:
                del self._users[next(iter(self._users))]
            return cached
