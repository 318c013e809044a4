"""Which model judges a user's mail and which takes their lessons, kept current as the stores change."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from spamnb.engine.scorer import Scorer
from spamnb.engine.settings import choose
from spamnb.errors import MissingModelError, ModelError, UserNameError
from spamnb.store.interface import Snapshot, Store
from spamnb.store.layer import Layered
from spamnb.store.locations import open_store, user_location
from spamnb.store.metadata import Metadata

# No slash and no leading dot: the name cannot leave the folder.
USER_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,127}")
# Bounds the memory and the open files, however many users there are.
_USERS_KEPT_OPEN = 16


class Followed:
    """A store, and what was derived from the last sound model in it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.scorer: Scorer | None = None

    def scorer_of(self, own: Snapshot | None, base: Snapshot | None) -> Scorer:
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
    def __init__(self, store: Store, base: Store | None, users: str | Path | None, warn: Callable[[str], None]) -> None:
        self._main, self._user_folder, self._warn = Followed(store), users, warn
        # The base itself is trained and taught with the same settings file as the layers over it.
        self._base = base if base and base.location != store.location else None
        self._is_base_given = self._base is not None
        self._users: dict[str, Followed] = {}
        self._changing = threading.Lock()

    def own_store(self, user: str) -> Store:
        """Where this user's lessons go. Raises UserNameError."""
        return self._followed(user).store

    def base(self) -> Store | None:
        """What the main model lies over: the one given, or else the one that it was started on."""
        if not self._is_base_given:
            location = self._main.store.snapshot().metadata.base if self._main.store.exists() else ""
            if location != (self._base.location if self._base else ""):
                self._base = open_store(location) if location else None
        return self._base

    def new_metadata(self, user: str) -> Metadata:
        """For a model that a first lesson starts. A layer counts as its base does."""
        base = self.base() if self.own_store(user) is self._main.store else self._main.store
        if base is None:
            return Metadata(choose())
        under = base.snapshot().metadata if base.exists() else Metadata(choose())
        return Metadata(under.settings, under.feature_version, base=base.location)

    @contextmanager
    def pinned(self, user: str) -> Iterator[None]:
        """Inside, this thread asks a distant store only once how the user's models stand. Not for learning."""
        own = self._followed(user if USER_NAME.fullmatch(user) else "").store
        stores = [store for store in (own, self._main.store, self._base) if store]
        with ExitStack() as pins:
            for store in stores:
                pins.enter_context(store.pinned(stores))
            yield

    def scorer(self, user: str) -> Scorer:
        with self.pinned(user):
            return self._scorer(user)

    def _scorer(self, user: str) -> Scorer:
        if self._user_folder and USER_NAME.fullmatch(user):
            followed = self._followed(user)
            try:
                own = followed.store.snapshot()
            except MissingModelError:
                pass
            except ModelError as error:
                self._warn(f"{error}; still using {'the one before' if followed.scorer else 'the main model'}")
                return followed.scorer or self._main_scorer()
            else:
                # A model with no base is whole, such as the copy of the site's that version 0.1.0 made.
                return followed.scorer_of(own, self._main_snapshot() if own.metadata.base else None)
        return self._main_scorer()

    def _main_snapshot(self) -> Snapshot | None:
        try:
            return self._main_scorer().snapshot
        except MissingModelError:
            return None

    def _main_scorer(self) -> Scorer:
        """Of the newest sound model."""
        store = self._main.store
        try:
            own = store.snapshot() if not self._is_base_given or store.exists() else None
            base = self.base() if own is None or own.metadata.base or self._is_base_given else None
            return self._main.scorer_of(own, base.snapshot() if base else None)
        except ModelError as error:
            if self._main.scorer is None:
                raise
            self._warn(f"{error}; still using the one before")
            return self._main.scorer

    def _followed(self, user: str) -> Followed:
        if not (self._user_folder and user):
            return self._main
        if not USER_NAME.fullmatch(user):
            raise UserNameError("the user name is not valid")
        with self._changing:
            followed = self._users.pop(user, None) or Followed(open_store(user_location(self._user_folder, user)))
            self._users[user] = followed
            if len(self._users) > _USERS_KEPT_OPEN:
                del self._users[next(iter(self._users))]
            return followed
