"""The models being served: which is whose, and loading each again when its file is replaced."""

import asyncio
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from spamnb import files
from spamnb.classifier import Classifier
from spamnb.errors import ModelError
from spamnb.model import file
from spamnb.servers.spamd.protocol import Refusal, Status
from spamnb.verdict import Cutoffs

log = logging.getLogger(__name__)

# No slash and no leading dot: the name cannot leave the folder.
USER_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,127}")
_USER_MODELS_IN_MEMORY = 16
# Each thread keeps the memory that it has once used, so one loads them all.
_LOADER = ThreadPoolExecutor(1)


class _Watched:
    def __init__(self, path: Path, cutoffs: Cutoffs) -> None:
        self.path, self._cutoffs = path, cutoffs
        self._classifier: Classifier | None = None
        self._identity: tuple[int, ...] | None = None
        self._loading = asyncio.Lock()

    async def current(self) -> Classifier | None:
        """The newest sound model that has been at the path."""
        if files.identity(self.path) not in (self._identity, None):
            async with self._loading:
                identity = files.identity(self.path)
                if identity != self._identity:
                    try:
                        model = await asyncio.get_running_loop().run_in_executor(_LOADER, file.load, self.path)
                        self._classifier = Classifier.of(model, self._cutoffs)
                    except ModelError as error:
                        log.error("%s%s", error, "; still using the one before" if self._classifier else "")
                    self._identity = identity
        return self._classifier


class Models:
    def __init__(self, site: Path, user_folder: Path | None, cutoffs: Cutoffs) -> None:
        self.site = site
        self._site = _Watched(site, cutoffs)
        self._folder, self._cutoffs = user_folder, cutoffs
        self._users: dict[Path, _Watched] = {}

    def path_to_teach(self, user: str) -> Path:
        if self._folder is None or not user:
            return self.site
        if path := self._user_path(user):
            return path
        raise Refusal(Status.EX_NOPERM, "the user name is not valid")

    async def for_user(self, user: str) -> Classifier:
        classifier = None
        if (path := self._user_path(user)) and path.exists():
            watched = self._users.pop(path) if path in self._users else _Watched(path, self._cutoffs)
            self._users[path] = watched
            if len(self._users) > _USER_MODELS_IN_MEMORY:
                del self._users[next(iter(self._users))]
            classifier = await watched.current()
        if classifier := classifier or await self._site.current():
            return classifier
        raise Refusal(Status.EX_UNAVAILABLE, f"there is no sound model at {self.site}")

    def _user_path(self, user: str) -> Path | None:
        return self._folder / f"{user}.joblib" if self._folder and USER_NAME.fullmatch(user) else None
