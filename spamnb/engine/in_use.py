"""Lets a server or a watch show other processes that it judges with a model, through a lock beside that model."""

import fcntl
from contextlib import suppress
from typing import BinaryIO

from spamnb.store.interface import Store
from spamnb.util import files

_SUFFIX = ".in-use.lock"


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
