"""Locks, replaces and appends to a file atomically: a reader, even after a crash, sees the old or the new content."""

import errno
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
def locked(path: Path, *, wait: bool = True, suffix: str = ".lock") -> Iterator[None]:
    """Be the only writer of `path`. Readers need no lock. Without `wait`, raises BlockingIOError."""
    if path.exists() and not path.is_file():
        raise ModelError(f"{path} is a folder or a device: name a file")
    lock = beside(path, suffix)
    make_folder(lock.parent)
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
def replacing(path: Path, *, like: Path | None = None, temporary_suffix: str = ".tmp") -> Iterator[BinaryIO]:
    """A stream whose content becomes `path`, with the owner and mode that it has, or that `like` has.

    The caller holds the lock. The temporary file has one name, so crashes cannot pile up litter.
    """
    temporary = beside(path, temporary_suffix)
    temporary.unlink(missing_ok=True)
    try:
        with open(os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL, _PRIVATE), "w+b") as stream:
            _copy_ownership(like or path, stream.fileno())
            yield stream
            sync(stream)
        temporary.replace(beside(path, ""))
    finally:
        temporary.unlink(missing_ok=True)
    _sync_folder(temporary.parent)


def append(path: Path, data: bytes, end: int) -> None:
    """Put `data` at `end`, in place of whatever a crash left there, and on disk. The caller holds the lock."""
    with open(path, "r+b", buffering=0) as stream:
        try:
            if stream.seek(0, os.SEEK_END) != end:
                stream.truncate(stream.seek(end))
            while data:
                data = data[stream.write(data) :]
            _flush(stream.fileno())
        except OSError:
            with suppress(OSError):
                stream.truncate(end)
            raise


def sync(stream: BinaryIO) -> None:
    """Flush a stream to the disk."""
    stream.flush()
    _flush(stream.fileno())


def make_folder(folder: Path) -> None:
    """Make a folder and any missing parents. Each is private, and belongs to the owner of its parent."""
    if folder.is_dir():
        return
    make_folder(folder.parent)
    with suppress(FileExistsError):
        folder.mkdir(0o700)
        if os.geteuid() == 0:
            owner = folder.parent.stat()
            with suppress(PermissionError):
                os.chown(folder, owner.st_uid, owner.st_gid, follow_symlinks=False)
        _sync_folder(folder.parent)


def _flush(descriptor: int) -> None:
    # On macOS, fsync leaves the data in the drive's own cache.
    if command := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, command)
            return
        except OSError as error:
            # Network file systems do not have it.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(descriptor)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _flush(descriptor)
    finally:
        os.close(descriptor)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.lstat())
    except FileNotFoundError:
        return False


def _copy_ownership(original: Path, descriptor: int) -> None:
    try:
        status = original.stat()
    except FileNotFoundError:
        # What root starts in a user's folder is for that user.
        if os.geteuid() == 0:
            status = beside(original, "").parent.stat()
            with suppress(PermissionError):
                os.fchown(descriptor, status.st_uid, status.st_gid)
        return
    # Only root can give a file away, but a member of its group can keep the group.
    for owner in (-1, status.st_uid):
        with suppress(PermissionError):
            os.fchown(descriptor, owner, status.st_gid)
    with suppress(PermissionError):
        os.fchmod(descriptor, status.st_mode & 0o777)
