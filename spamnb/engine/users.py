"""Which store is whose, on a server that has a folder of users' models."""

import re
import threading
from pathlib import Path

from spamnb.errors import UserNameError
from spamnb.store.interface import Store
from spamnb.store.locations import open_store

# No slash and no leading dot: the name cannot leave the folder.
USER_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,127}")
# Bounds the memory and the open files, however many users there are.
_STORES_KEPT_OPEN = 16


class Users:
    def __init__(self, folder: str | Path) -> None:
        self._folder = folder
        self._recent: dict[str, Store] = {}
        self._changing = threading.Lock()

    def store(self, user: str) -> Store:
        if not USER_NAME.fullmatch(user):
            raise UserNameError("the user name is not valid")
        with self._changing:
            store = self._recent.pop(user, None) or open_store(Path(self._folder, f"{user}.joblib"))
            self._recent[user] = store
            if len(self._recent) > _STORES_KEPT_OPEN:
                del self._recent[next(iter(self._recent))]
            return store
