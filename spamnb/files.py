"""Locks and replaces a file so that a reader, or a crash, meets the old one or the new one, whole."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from spamnb.errors import ModelError

_PRIVATE = 0o600


def beside(path: Path, suffix: str) -> Path:
    """A companion of the file that `path` leads to, through any symlink."""
    return Path(os.path.realpath(path) + suffix)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Be the only writer of `path`. Readers need no lock. Without `wait`, raises BlockingIOError."""
    if path.exists() and not path.is_file():
        raise ModelError(f"{path} is a folder or a device: name a file")
    lock = beside(path, ".lock")
    lock.parent.mkdir(0o700, parents=True, exist_ok=True)
    while True:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, _PRIVATE)
        try:
            if os.fstat(descriptor).st_nlink == 1:
                _copy_ownership(path, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            # Each holder removes the file as it leaves, so the one that we waited on may be gone.
            if _is_at(descriptor, lock):
                try:
                    yield
                finally:
                    lock.unlink(missing_ok=True)
                return
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path, *, like: Path | None = None) -> Iterator[BinaryIO]:
    """A stream whose content becomes `path`, with the owner and mode that it has, or that `like` has.

    The caller holds the lock. The temporary file has one name, so crashes cannot pile up litter.
    """
    temporary = beside(path, ".tmp")
    temporary.unlink(missing_ok=True)
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _PRIVATE), "wb") as stream:
            _copy_ownership(like or path, stream.fileno())
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(beside(path, ""))
    finally:
        temporary.unlink(missing_ok=True)
    folder = os.open(temporary.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def identity(path: Path) -> tuple[int, ...] | None:
    """Changes whenever the file is replaced or rewritten. None if there is no such file."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.lstat())
    except FileNotFoundError:
        return False


def _copy_ownership(original: Path, descriptor: int) -> None:
    try:
        status = original.stat()
    except FileNotFoundError:
        return
    # Only root can give a file away, but a member of its group can keep the group.
    for owner in (-1, status.st_uid):
        with suppress(PermissionError):
            os.fchown(descriptor, owner, status.st_gid)
    with suppress(PermissionError):
        os.fchmod(descriptor, status.st_mode & 0o777)
