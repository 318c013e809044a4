"""The backup's file: a ZIP archive whose first member is the manifest."""

import hashlib
import os
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import IO

from spamnb.backups.manifest import Manifest, decoded, encoded
from spamnb.errors import SpamnbError
from spamnb.util import files

_MANIFEST = "spamnb-backup.json"
# Where ZIP puts its first member's name. So even a file that is cut short can be told from a foreign one.
_FIRST_NAME_OFFSET = 30
# zipfile raises all of these for altered headers, such as those that claim encryption or an unknown method.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError)


def is_backup(path: Path) -> bool:
    """Return whether a file begins as a backup does."""
    with open(path, "rb") as stream:
        return stream.read(_FIRST_NAME_OFFSET + len(_MANIFEST))[_FIRST_NAME_OFFSET:] == _MANIFEST.encode()


def pack(manifest: Manifest, folder: Path, path: Path) -> None:
    """Write the manifest's members from a folder. The file takes its name only once it has been read back."""
    checksums = {}
    for member in manifest.members():
        with open(folder / member, "rb") as original:
            checksums[member] = _checksum(original)
    with files.locked(path), files.replacing(path) as stream:
        os.fchmod(stream.fileno(), 0o600)
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(_MANIFEST, encoded(manifest, checksums))
            for member in checksums:
                archive.write(folder / member, member)
        files.sync(stream)
        _verified(stream, path)


def unpack(path: Path, folder: Path) -> Manifest:
    """Verify a backup, and put its members into a folder. A member that the manifest does not list is never read."""
    if not is_backup(path):
        raise SpamnbError(f"{path} is not from 'spamnb backup'. For the text from 'spamnb export', use 'spamnb import'")
    with open(path, "rb") as stream:
        manifest = _verified(stream, path)
        with zipfile.ZipFile(stream) as archive:
            for member in manifest.members():
                (folder / member).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as packed, open(folder / member, "wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    return manifest


def _verified(stream: IO[bytes], name: Path) -> Manifest:
    try:
        with zipfile.ZipFile(stream) as archive:
            manifest, checksums = decoded(archive.read(_MANIFEST), name)
            for member, checksum in checksums.items():
                with archive.open(member) as packed:
                    if _checksum(packed) != checksum:
                        raise ValueError(f"{member} does not match its checksum")
    except (*_DAMAGE, OSError) as error:
        raise SpamnbError(f"the backup {name} is damaged or cut short ({error}), so nothing was changed") from None
    return manifest


def _checksum(stream: IO[bytes]) -> str:
    checksum = hashlib.sha256()
    while piece := stream.read(1 << 20):
        checksum.update(piece)
    return checksum.hexdigest()
