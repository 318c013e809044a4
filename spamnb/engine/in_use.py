"""What a server or a watch tells other processes about its model, through files beside that model.

A lock shows that the model is in use. A note says where the server keeps its user models.
"""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from spamnb.config import is_url
from spamnb.errors import SpamnbError
from spamnb.store.interface import Store
from spamnb.store.locations import open_store
from spamnb.util import files

_SUFFIX = ".in-use.lock"
USER_MODELS_SUFFIX = ".user-models.json"


def hold(store: Store) -> BinaryIO | None:
    """Return an open file that holds the lock until it is closed; None if the folder cannot be written."""
    with suppress(OSError):
        path = store.companion(_SUFFIX)
        with files.locked(path):
            if not path.exists():
                with files.replacing(path, like=store.companion("")):
                    pass
        lock = open(path, "rb")  # noqa: SIM115
        fcntl.flock(lock, fcntl.LOCK_SH)
        return lock
    return None


def is_held(store: Store) -> bool:
    """Return whether any process holds the lock."""
    with suppress(OSError), open(store.companion(_SUFFIX), "rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def note_user_models(store: Store, location: str | Path) -> None:
    """Record where the user models are, without any password, so that a backup does not miss them."""
    # A server must start even if the model's folder cannot be written.
    with suppress(OSError, SpamnbError):
        public = open_store(location).location if is_url(location) else os.path.abspath(location)
        path = store.companion(USER_MODELS_SUFFIX)
        if noted_user_models(path) != public:
            with files.locked(path), files.replacing(path, like=store.companion("")) as stream:
                stream.write(json.dumps({"user_models": public}).encode())


def noted_user_models(path: Path) -> str:
    """Return the folder or URL that `note_user_models` recorded in this file, or '' if there is none."""
    try:
        return str(json.loads(path.read_bytes())["user_models"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""
