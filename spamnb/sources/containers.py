"""The files inside a folder or an archive, in a repeatable order."""

import gzip
import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Set
from functools import partial
from importlib import import_module
from typing import IO, Any, NamedTuple

from spamnb import limits
from spamnb.errors import SourceError, how_to_install
from spamnb.items import Skip
from spamnb.sources import dovecot, names
from spamnb.sources.dovecot import StorageError
from spamnb.sources.streams import Budget, metered, read_message, resumed

# The magic number alone is text that anyone can type, so the small number after the checksum is tested too.
_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY.{4}[\0-\x07]|\x17rE8P\x90)", re.DOTALL)
# RFC 8878: a frame, or the skippable one that parallel compressors put first.
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_UNDELIVERED = "a Maildir's tmp folder holds unfinished deliveries"


class Missed(Skip):
    """A folder or file that cannot be opened, or whose form of storage cannot be read. Its mail may be undamaged."""


class Entry(NamedTuple):
    """A file in a folder or an archive, with a function that opens it."""

    source: str
    path: tuple[str, ...]
    """The names that lead to it from the path that the user gave."""
    open: Callable[[], IO[bytes]]
    is_one_message: bool = False


def open_file(path: str) -> IO[bytes]:
    """Open a file to read its bytes."""
    return open(path, "rb")


def is_maildir(folder: str) -> bool:
    """Return whether a folder holds at least two of cur, new and tmp."""
    return sum(os.path.isdir(os.path.join(folder, name)) for name in ("cur", "new", "tmp")) > 1


def holds_maildir_messages(folder: str) -> bool:
    """Return whether a folder is a Maildir's cur or new."""
    parent, name = os.path.split(os.path.abspath(folder))
    return name in ("cur", "new") and is_maildir(parent)


def walk(folder: str, path: tuple[str, ...], elsewhere: Set[str], visited: set[str]) -> Iterator[Entry | Skip]:
    """Every file below a folder, but for the real paths in `elsewhere`, which are read under the other label."""
    real = os.path.realpath(folder)
    if real in visited:
        yield Skip(folder, "a link to a folder that has already been read")
        return
    visited.add(real)
    if os.path.basename(real) == dovecot.DBOX_FOLDER:
        # Under mdbox it holds only indexes, which would pass for an empty folder.
        yield Missed(folder, dovecot.DBOX, True)
        return
    try:
        with os.scandir(folder) as scan:
            # Shorter numbers first, so that an MH folder comes in its own order.
            children = sorted(scan, key=lambda child: child.name.zfill(12) if child.name.isdigit() else child.name)
    except OSError as error:
        yield Missed(folder, error.strerror or str(error), True)
        return
    in_maildir, is_delivered = is_maildir(folder), holds_maildir_messages(folder)
    is_mh = any(child.name == ".mh_sequences" for child in children)
    for child in children:
        name = child.name
        if elsewhere and (os.path.realpath(child) if child.is_symlink() else f"{real}/{name}") in elsewhere:
            continue
        if os.path.isdir(child) if child.is_symlink() else child.is_dir():
            if names.is_stray_folder(name):
                yield Skip(child.path, names.STRAY)
            elif in_maildir and name == "tmp":
                yield from (Skip(os.path.join(child, waiting), _UNDELIVERED) for waiting in _listing(child.path))
            else:
                yield from walk(child.path, (*path, name), elsewhere, visited)
        elif _is_stray(name, is_delivered) or _is_special(child):
            yield Skip(child.path, names.STRAY)
        else:
            is_one = is_delivered or (is_mh and name.isdigit())
            yield Entry(child.path, (*path, name), partial(open_file, child.path), is_one)


def reason_to_skip(path: str) -> str:
    """Return why `walk` would leave out this file, or '' if it would not."""
    folder, name = os.path.split(os.path.abspath(path))
    if os.path.basename(folder) == "tmp" and is_maildir(os.path.dirname(folder)):
        return _UNDELIVERED
    is_stray = _is_stray(name, holds_maildir_messages(folder)) and not os.path.isdir(path)
    return names.STRAY if is_stray else ""


def decompressor(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    """Return the function that opens a compressed stream with these first bytes, or None if it is not one."""
    if head.startswith(b"\x1f\x8b\x08"):
        return gzip.open
    # Python can be built without bz2 and lzma, so they are imported only for a file that needs them.
    if _BZIP2.match(head):
        import bz2

        return bz2.open
    if head.startswith(b"\xfd7zXZ\0"):
        import lzma

        return lzma.open
    if _ZSTD.match(head):
        return _zstd_opener()
    return dovecot.open_lz4 if dovecot.is_lz4(head) else None


def _zstd_opener() -> Callable[[IO[bytes]], Any]:
    try:
        opener: Callable[[IO[bytes]], Any] = import_module(
            "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
        ).open
        return opener
    except ImportError:
        raise StorageError(f"it is compressed with zstd: {how_to_install('zstd')}") from None


def is_outlook_message(head: bytes) -> bool:
    """Return whether the bytes begin an OLE compound file. A Word .doc is one too, which `outlook` detects."""
    return head.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")


def is_archive(head: bytes) -> bool:
    """Return whether the bytes begin an archive or a compressed file."""
    return bool(_ZSTD.match(head) or decompressor(head) or is_zip(head) or is_tar(head))


def is_zip(head: bytes) -> bool:
    """Return whether the bytes begin a zip archive."""
    return head.startswith((b"PK\3\4", b"PK\5\6"))


def is_tar(head: bytes) -> bool:
    """Return whether the bytes begin a tar archive."""
    # A sender can put the magic number there too, but a tar header has no line break before it.
    return head.startswith((b"ustar\0", b"ustar  \0"), 257) and b"\n" not in head[:257]


def zip_members(archive: Entry, head: bytes, rest: IO[bytes], budget: Budget) -> Iterator[Entry | Skip]:
    """Yield the files of a zip archive, and charge what they unpack to the budget."""
    import zipfile

    def opened(member: zipfile.ZipInfo) -> IO[bytes]:
        if member.flag_bits & 1:
            raise SourceError("it is encrypted: unpack the archive first")
        # zipfile would inflate the other methods without bound.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise SourceError("it is compressed by a method other than deflate: unpack the archive first")
        return metered(members.open(member), budget)

    with zipfile.ZipFile(rest if rest.seekable() else io.BytesIO(read_message(head, rest))) as members:
        for member in members.infolist():
            budget.spend(limits.MESSAGE_OVERHEAD_BYTES)
            if not member.is_dir():
                yield _member(archive, member.filename, partial(opened, member))


def tar_members(archive: Entry, head: bytes, rest: IO[bytes], budget: Budget) -> Iterator[Entry | Skip]:
    """Yield the files of a tar archive. It is read as a stream, so each must be read before the next."""
    import tarfile

    def opened(member: tarfile.TarInfo) -> IO[bytes]:
        # A sparse file grows with no decompression, so it is metered here.
        stream: Any = members.extractfile(member)
        return metered(stream, budget) if member.issparse() else resumed(b"", stream)

    whole = resumed(head, rest)
    with tarfile.open(fileobj=whole, mode="r|") as members:
        while member := members.next():
            members.members.clear()  # type: ignore[attr-defined]
            budget.spend(limits.MESSAGE_OVERHEAD_BYTES)
            if member.isfile():
                yield _member(archive, member.name, partial(opened, member))
            elif not member.isdir():
                yield Skip(f"{archive.source}/{member.name}", "a link or device inside an archive")
    # A compressed file's checksum is tested only at its end.
    while whole.read(1 << 20):
        pass


def _member(archive: Entry, name: str, opener: Callable[[], IO[bytes]]) -> Entry | Skip:
    path = tuple(level for level in name.split("/") if level not in ("", ".")) or (name,)
    source = f"{archive.source}/{'/'.join(path)}"
    folder = path[-2] if len(path) > 1 else ""
    # An archive is read front to back, so a Maildir is known by its names alone.
    has_own_kind = path[-1].lower().endswith((".eml", ".emlx", ".txt", ".mbox", ".csv", ".tsv"))
    is_delivered = folder in ("cur", "new") and not has_own_kind
    if folder == "tmp" and not has_own_kind:
        return Skip(source, _UNDELIVERED)
    if _is_stray(path[-1], is_delivered) or any(map(names.is_stray_folder, path[:-1])):
        return Skip(source, names.STRAY)
    return Entry(source, archive.path + path, opener, is_delivered)


def _is_stray(name: str, is_delivered: bool) -> bool:
    # A Maildir's file names end in a host's name, which may look like any extension.
    return name.startswith(".") if is_delivered else names.is_stray_file(name)


def _is_special(child: os.DirEntry[str]) -> bool:
    """Return whether it is a pipe, a device or the like. A link that leads nowhere is opened, and so reported."""
    is_file = os.path.isfile(child) if child.is_symlink() else child.is_file()
    return not is_file and os.path.exists(child)


def _listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
