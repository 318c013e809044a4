"""Finds a Maildir's folders: those of Maildir++, and those that lie side by side, as mbsync makes them."""

import os
import re
import stat
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from spamnb.errors import SpamnbError
from spamnb.mailboxes.mailbox import INBOX
from spamnb.sources import dovecot
from spamnb.sources.containers import is_maildir
from spamnb.sources.kinds import likeliest_junk_first
from spamnb.sources.names import folder_name, is_stray_folder

# Deep enough for "[Gmail]/Archive/2024". The limit keeps a mistyped path from starting a walk of the whole disk.
_DEEPEST = 3
# Below a folder that holds mail there is no such risk, unless a link leads elsewhere.
_DEEPEST_BELOW_MAIL = 12


class Layout(NamedTuple):
    """Where a Maildir's folders are on disk."""

    root: str
    paths: dict[str, str]
    """Each folder's path, by its name."""
    unopenable: dict[str, str]
    """Why a folder cannot be opened, by its name. It is among `paths`, as it may hold mail or other folders."""

    def state_name(self) -> str:
        """Return the part of the state file's name that identifies this Maildir."""
        # A whole path may be too long for a file's name.
        return f"maildir-{xxh3_64_hexdigest(os.fsencode(self.paths[INBOX]))}"

    def is_maildir_plus_plus(self) -> bool:
        """Return whether the folders lie in the inbox with a dot before their names, and not side by side."""
        others = [os.path.basename(path) for name, path in self.paths.items() if name != INBOX]
        return self.paths[INBOX] == self.root and any(name.startswith(".") for name in others)

    def create(self, name: str) -> None:
        """Make a folder in the style of the others, with the inbox's owner and mode."""
        is_plus_plus, like = self.is_maildir_plus_plus(), os.stat(self.paths[INBOX])
        levels = [f".{_modified_utf7(name)}"] if is_plus_plus else name.split("/")
        parents = [os.path.join(self.root, *levels[:depth]) for depth in range(1, len(levels) + 1)]
        for path in (*parents, *(os.path.join(parents[-1], place) for place in ("tmp", "new", "cur"))):
            if not os.path.isdir(path):
                os.mkdir(path, 0o700)
                with suppress(PermissionError):
                    os.chown(path, like.st_uid, like.st_gid)
                os.chmod(path, stat.S_IMODE(like.st_mode))
        self.paths[name] = parents[-1]


def find(given: str) -> Layout:
    """Find the folders of the Maildir that the user named, by its root or by its inbox."""
    root = os.path.realpath(os.path.expanduser(given))
    if not os.path.isdir(root):
        raise SpamnbError(f"{given} is not a folder: check the path")
    if reason := _why_unopenable(root):
        raise SpamnbError(f"cannot open {given}: {reason}")
    paths = dict(_below(root, ()))
    is_alone = not any(os.path.basename(path).startswith(".") for path in paths.values())
    if is_alone and is_maildir(root) and os.path.basename(root).upper() == INBOX:
        # The path is that of the inbox, and its folders lie beside it.
        inbox, root = root, os.path.dirname(root)
        if reason := _why_unopenable(root):
            raise SpamnbError(f"cannot open {root}, which holds the folders beside {given}: {reason}")
        paths = dict(_below(root, ()))
    else:
        inbox = root if is_maildir(root) else next((path for name, path in paths.items() if name.upper() == INBOX), "")
    if not inbox:
        if any(
            os.path.isdir(os.path.join(root, level, dovecot.DBOX_FOLDER)) for level in ("", INBOX, "mailboxes/INBOX")
        ):
            raise SpamnbError(f"{given} is not a Maildir: {dovecot.DBOX}")
        inboxes = [os.path.dirname(path) for path in paths.values() if os.path.basename(path).upper() == INBOX]
        hint = f"; try {inboxes[0]}" if inboxes else ""
        raise SpamnbError(f"{given} is not a Maildir: it holds neither cur/ and new/, nor a folder named INBOX{hint}")
    others = sorted((name for name in paths if name.upper() != INBOX), key=likeliest_junk_first)
    # A folder may be a link to another; so that no message is met twice, the first name counts.
    names = {os.path.realpath(inbox): INBOX}
    for name in others:
        names.setdefault(os.path.realpath(paths[name]), name)
    unopenable = {name: f"{path}: {reason}" for path, name in names.items() if (reason := _why_unopenable(path))}
    return Layout(root, {name: path for path, name in names.items()}, unopenable)


def name_of(on_disk: str) -> str:
    """Return the name that a mail app shows for a folder on disk."""
    return folder_name(os.fsencode(on_disk.removeprefix(".")).decode(errors="replace"))


def _modified_utf7(name: str) -> str:
    """Spell a name as Dovecot does on disk (RFC 3501, 5.1.3)."""

    def encoded(run: re.Match[str]) -> str:
        return f"&{b64encode(run[0].encode('utf-16-be'), b'+,').decode().rstrip('=')}-"

    return re.sub(r"[^ -~]+", encoded, name.replace("&", "&-"))


def _why_unopenable(folder: str) -> str:
    """Return why a folder cannot be listed or entered, or '' if it can."""
    try:
        os.scandir(os.path.join(folder, ".")).close()
    except OSError as error:
        return error.strerror or str(error)
    return ""


def _may_be_folder(child: os.DirEntry[str]) -> bool:
    """A link that leads nowhere may be a folder on a disk that is away, unless it is an editor's lock."""
    if not child.is_symlink():
        return child.is_dir()
    return os.path.isdir(child) or not (os.path.exists(child) or child.name.startswith(".#"))


def _below(folder: str, levels: tuple[str, ...], is_below_mail: bool = False) -> Iterator[tuple[str, str]]:
    with os.scandir(folder) as children:
        for child in children:
            if child.name in ("cur", "new", "tmp", "lost+found") or not _may_be_folder(child):
                continue
            name = (*levels, name_of(child.name))
            if _why_unopenable(child.path):
                if not is_stray_folder(child.name):
                    yield "/".join(name), child.path
                continue
            # A copy that dropped the empty folders has only cur.
            holds_mail = is_maildir(child.path) or os.path.isdir(os.path.join(child, "cur"))
            if holds_mail:
                yield "/".join(name), child.path
            is_in_mail = is_below_mail or holds_mail
            deepest = _DEEPEST_BELOW_MAIL if is_in_mail and not child.is_symlink() else _DEEPEST
            if len(name) < deepest and (holds_mail or not child.name.startswith(".")):
                yield from _below(child.path, name, is_in_mail)
