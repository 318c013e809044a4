"""A mailbox on disk. The one change that is ever made to a message is to rename its file."""

import os
import re
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_128

from spamnb import limits
from spamnb.errors import LimitError, SpamnbError, describe
from spamnb.mailboxes import junk_keywords
from spamnb.mailboxes.mailbox import INBOX, Contents, Fetched, Folder, FolderError, Mailbox, Unfetched
from spamnb.mailboxes.maildir import keywords
from spamnb.mailboxes.maildir import layout as maildir_layout
from spamnb.mailboxes.maildir.layout import Layout
from spamnb.mailboxes.state import State
from spamnb.sources import stored
from spamnb.sources.dovecot import StorageError
from spamnb.sources.kinds import Kind, Listed, kinds_of
from spamnb.sources.names import split_info
from spamnb.sources.streams import read_message, resumed
from spamnb.util import files

# In this order, a file that goes from one to the other in mid-listing is not missed.
_PLACES = (b"new", b"cur")
_READ, _TRASHED = b"ST"
_SIZES = re.compile(rb",[SW]=\d+")
_KEYWORD_BITS = {keyword.lower().encode(): bit for keyword, bit in junk_keywords.BITS.items()}
OWN_MARK = b".spamnb"
"""It is in the name of each file that spamnb has moved or delivered."""
_POLL_SECONDS = 1.0
_RENAMES_FOLLOWED = 5
_File = tuple[bytes, bytes]
"""A file's subfolder, 'new' or 'cur', and its name."""


class Maildir(Mailbox):
    """A `Mailbox` over a Maildir. Its files have no UIDs, so the state numbers them."""

    kind = "maildir"

    def __init__(self, layout: Layout, state: State) -> None:
        self._layout, self._paths, self._state = layout, layout.paths, state
        self._name = INBOX
        self._files: dict[int, _File] = {}
        self._fetched: dict[str, str] = {}
        """The path of each file that this run has tried to read, by its `source`."""
        self.unopenable = layout.unopenable
        self.has_missed_mail = False
        """Whether a folder or message could not be opened, or is stored in a form that cannot be read."""

    def folders(self) -> dict[str, Kind | None]:
        listed = {name: Listed(tuple(re.split(r"[./]", name))) for name in self._paths}
        return kinds_of(listed | {INBOX: Listed((INBOX,), "inbox")})

    def create(self, name: str) -> None:
        try:
            self._layout.create(name)
        except OSError as error:
            raise SpamnbError(f"cannot create the folder {name}: {describe(error)}") from None

    def spelling(self, name: str) -> str:
        root, by_path = self._layout.root, {path: known for known, path in self._paths.items()}
        paths = [os.path.realpath(path) for path in (os.path.join(root, name), os.path.expanduser(name))]
        for path in paths:
            if known := by_path.get(path):
                return known
        # The path of a folder that has yet to be created.
        if name.startswith(("/", "~")) and paths[1].startswith(f"{root}/"):
            name = os.path.relpath(paths[1], root)
        name = maildir_layout.name_of(name.rstrip("/"))
        return name.replace("/", ".") if self._layout.is_maildir_plus_plus() and name not in self._paths else name

    def signature(self, name: str, *, with_keywords: bool) -> bytes:
        return xxh3_128(b"//".join(b"/".join(self._listing(name, place)) for place in _PLACES)).digest()

    def open(self, name: str, *, to_move: bool = False) -> Folder:
        self._name, found = name, self._scan(name)
        uids = self._known_uids(found)
        gone = [uids.pop(key) for key in uids.keys() - found.keys()]
        new = sorted(found.keys() - uids.keys(), key=lambda key: (self._arrival(found[key]), key))
        uids.update(self._state.number_files(name, new, gone))
        self._files = {uid: found[key] for key, uid in uids.items()}
        return self.status(name)

    def status(self, name: str) -> Folder:
        return Folder(name, 1, self._state.next_file_uid())

    def contents(self) -> Contents:
        # Few sets of flags occur. Reading each once saves 57 ms on 100,000 files, some 7% of a sweep of them.
        by_flags: dict[bytes, list[int]] = {}
        for uid, (_, name) in self._files.items():
            by_flags.setdefault(split_info(name)[2], []).append(uid)
        meanings, contents = keywords.read(self._paths[self._name]), Contents(set(), set(), {})
        for flags, uids in by_flags.items():
            if bits := sum({_KEYWORD_BITS.get(meanings.get(flag, b"").lower(), 0) for flag in flags}):
                contents.keywords.update(dict.fromkeys(uids, bits))
            if _TRASHED not in flags:
                contents.present.update(uids)
                contents.unread.update(() if _READ in flags else uids)
        return contents

    def fetch(self, uids: Iterable[int], *, header_only: bool = False) -> Iterator[Fetched | Unfetched]:
        for uid in sorted(uids, reverse=True):
            for file in self._follow_renames(uid):
                path = self._fetched[self.source(self._name, uid)] = os.fsdecode(self._path(file))
                try:
                    yield read_file(uid, path, header_only=header_only)
                except FileNotFoundError:
                    continue
                except Exception as error:  # Each decompressor raises its own kinds.
                    self.has_missed_mail |= isinstance(error, StorageError | PermissionError)
                    reason = describe(error).removeprefix(f"{path}: ")
                    yield Unfetched(uid, reason, is_final=isinstance(error, LimitError))
                break

    def locate(self, source: str) -> str:
        return self._fetched.get(source, source)

    def all_files(self) -> dict[bytes, str]:
        """Return the path of each message in the folders that can be read, by the unchanging part of its name."""
        paths: dict[bytes, str] = {}
        has_missed_mail = self.has_missed_mail
        for name, folder in self._paths.items():
            with suppress(FolderError):
                paths |= {key: os.path.join(folder, *map(os.fsdecode, file)) for key, file in self._scan(name).items()}
        # The run may not need a folder that cannot be read.
        self.has_missed_mail = has_missed_mail
        return paths

    def move(self, uid: int, target: str) -> bool:
        return self._rename(uid, target, unless_flagged=(_READ, _TRASHED))

    def refile(self, uid: int, target: str) -> bool:
        return self._rename(uid, target, unless_flagged=(_TRASHED,))

    def deliver(self, raw: bytes) -> None:
        inbox, name = self._paths[INBOX], os.fsdecode(_new_name(b""))
        draft = Path(inbox, "tmp", name)
        try:
            files.make_folder(draft.parent)
            with files.replacing(draft) as stream:
                stream.write(raw.replace(b"\r\n", b"\n"))
            draft.rename(Path(inbox, "new", name))
        except OSError as error:
            raise SpamnbError(f"cannot deliver a message to {inbox}: {error.strerror}") from None

    def _rename(self, uid: int, target: str, unless_flagged: tuple[int, ...]) -> bool:
        source, destination = self._paths[self._name], self._paths[target]
        for place, name in self._follow_renames(uid):
            unique, separator, flags = split_info(name)
            if any(flag in flags for flag in unless_flagged):
                break
            try:
                moved = _new_name(unique) + separator + keywords.translated(flags, source, destination)
                os.rename(self._path((place, name)), os.path.join(os.fsencode(destination), place, moved))
            except OSError as error:
                if os.path.lexists(self._path((place, name))):
                    # A folder that is away may come back, so a watch tries again.
                    kind = FolderError if isinstance(error, FileNotFoundError) else SpamnbError
                    raise kind(f"cannot move a message to {destination}: {error.strerror}") from None
            else:
                return True
        return False

    def finish_move(self, uid: int, target: str) -> bool:
        # A rename is atomic, so the copy in the target is another delivery, and this one must still be moved.
        return self.move(uid, target)

    def _follow_renames(self, uid: int) -> Iterator[_File]:
        """Yield a message's file, and then each new name that another program gives it within the folder."""
        for _ in range(_RENAMES_FOLLOWED):
            if uid not in self._files:
                return
            yield self._files[uid]
            found = self._scan(self._name)
            self._files = {uid: found[key] for key, uid in self._known_uids(found).items() if key in found}

    def _known_uids(self, found: dict[bytes, _File]) -> dict[bytes, int]:
        """Return the UIDs that the state has for the open folder, by the keys of `_scan`."""
        uids = self._state.file_uids(self._name)
        # A state of 0.2.0 knows 'NAME;2,S' as 'NAME;2'. With a new UID, old mail would pass for an arrival.
        for key in uids.keys() - found.keys():
            if (unique := split_info(key + b",")[0]) in found and unique not in uids:
                uids[unique] = uids.pop(key)
        return uids

    def _scan(self, folder: str) -> dict[bytes, _File]:
        """Return the files, keyed by the part of the name that never changes.

        mbsync adds ',U=' to a name, and Dovecot may correct ',S='.
        """
        found: dict[bytes, _File] = {}
        for place in _PLACES:
            for name in self._listing(folder, place):
                key = split_info(name)[0].partition(b":")[0].partition(b",")[0]
                found[place + b"/" + name if key in found else key] = place, name
        return {key: file for key, file in found.items() if not file[1].startswith(b".")}

    def _listing(self, folder: str, place: bytes) -> list[bytes]:
        path = os.path.join(self._paths[folder], place.decode())
        try:
            return os.listdir(os.fsencode(path))
        except OSError as error:
            # A folder may lack new or cur. But one that has gone must not pass for empty.
            if isinstance(error, FileNotFoundError) and os.path.isdir(self._paths[folder]) and not os.path.islink(path):
                return []
            self.has_missed_mail = True
            reason = self.unopenable.get(folder, f"{path}: {error.strerror}")
            raise FolderError(f"cannot read the folder {folder}: {reason}") from None

    def _path(self, file: _File) -> bytes:
        return b"/".join((os.fsencode(self._paths[self._name]), *file))

    def _arrival(self, file: _File) -> float:
        with suppress(OSError):
            return os.stat(self._path(file)).st_mtime
        return 0


def times_of_change(layout: Layout) -> list[int]:
    """Return the modification times of the inbox's subfolders, which are cheap enough to read every second."""
    folders = [os.path.join(layout.paths[INBOX], place.decode()) for place in _PLACES]
    return [os.stat(folder).st_mtime_ns for folder in folders if os.path.isdir(folder)]


def wait_for_change(layout: Layout, times_before: list[int], seconds: float) -> None:
    """Wait until the inbox's times differ from `times_before`, or for `seconds` at most."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, _POLL_SECONDS))
        if times_of_change(layout) != times_before:
            return


def read_file(uid: int, path: str, *, header_only: bool) -> Fetched | Unfetched:
    """Read a message's file, which may be compressed."""
    status = os.stat(path)
    if not (stat.S_ISREG(status.st_mode) and status.st_size):
        return Unfetched(uid, "it is empty, or not a file", is_final=True)
    with open(path, "rb") as file:
        head, rest = stored.unpacked(file)
        if stored.is_binary(head):
            raise StorageError(stored.NOT_MAIL)
        raw = resumed(head, rest).read(limits.HEADER_BYTES) if header_only else read_message(head, rest)
    return Fetched(uid, raw, str(status.st_mtime_ns))


def _new_name(old: bytes) -> bytes:
    """Return a unique name, so that no file is overwritten.

    It drops mbsync's UID, which is valid in one folder only.
    """
    began = re.match(rb"\d{9,10}(?=\.)", old)
    seconds = began[0] if began else b"%d" % time.time()
    return b"%s.R%s%s%s" % (seconds, os.urandom(12).hex().encode(), OWN_MARK, b"".join(_SIZES.findall(old)))
