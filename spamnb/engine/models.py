"""Which model judges a user's mail and which takes their lessons, kept current as the stores change."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from spamnb.engine.scorer import Scorer
from spamnb.engine.settings import choose
from spamnb.errors import MissingModelError, ModelError, UserNameError
from spamnb.items import USER_NAME
from spamnb.store.interface import Snapshot, Store
from spamnb.store.layer import Layered
from spamnb.store.locations import open_store, user_location
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model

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

    def __init__(self, store: Store, base: Store | None, users: str | Path | None, warn: Callable[[str], None]) -> None:
        self.main_store = store
        self._main, self.user_folder, self._warn = CachedScorer(store), users, warn
        # The base itself is trained and taught with the same settings file as the layers over it.
        self._base = base if base and base.location != store.location else None
        self._is_base_given = self._base is not None
        self._users: dict[str, CachedScorer] = {}
        self._changing = threading.Lock()

    def own_store(self, user: str) -> Store:
        """The store that takes this user's lessons. Raises UserNameError."""
        return self._cached(user).store

    def base(self) -> Store | None:
        """What the main model lies over: the one given, or else the one that it was started on."""
        if not self._is_base_given:
            location = self.main_store.snapshot().metadata.base if self.main_store.exists() else ""
            if location != (self._base.location if self._base else ""):
                self._base = open_store(location) if location else None
        return self._base

    def new_metadata(self, user: str) -> Metadata:
        """The metadata of a model that a first lesson starts. A layer takes its base's settings."""
        base = self.base() if self.own_store(user) is self.main_store else self.main_store
        if base is None:
            return Metadata(choose())
        under = base.snapshot().metadata if base.exists() else Metadata(choose())
        return Metadata(under.settings, under.feature_version, base=base.location)

    def own_snapshot(self, user: str) -> Snapshot:
        """The user's own model, without any base. If there is none yet, the empty one that a lesson would start."""
        try:
            return self.own_store(user).snapshot()
        except MissingModelError:
            return Model(self.new_metadata(user))

    def base_snapshot(self, user: str) -> Snapshot | None:
        """What the user's own model lies over, or would once it is started; None if there is nothing."""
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
                cached.scorer = None
            except ModelError as error:
                self._warn(f"{error}; still using {'the one before' if cached.scorer else 'the main model'}")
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
            own = store.snapshot() if not self._is_base_given or store.exists() else None
            base = self.base() if own is None or own.metadata.base or self._is_base_given else None
            return self._main.scorer_of(own, base.snapshot() if base else None)
        except ModelError as error:
            if self._main.scorer is None:
                raise
            self._warn(f"{error}; still using the one before")
            return self._main.scorer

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
