"""Finds a Maildir's folders: those of Maildir++, and those that lie side by side, as mbsync makes them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from spamnb.errors import SpamnbError
from spamnb.mailboxes.mailbox import INBOX, likeliest_junk_first
from spamnb.sources.containers import is_maildir
from spamnb.sources.names import folder_name

# Deep enough for "[Gmail]/Archive/2024". The limit keeps a mistyped path from starting a walk of the whole disk.
_DEEPEST = 3


class Layout(NamedTuple):
    """Where a Maildir's folders are on disk."""

    root: str
    paths: dict[str, str]
    """Each folder's path, by its name."""

    def state_name(self) -> str:
        """Return the part of the state file's name that identifies this Maildir."""
        # A whole path may be too long for a file's name.
        return f"maildir-{xxh3_64_hexdigest(os.fsencode(self.paths[INBOX]))}"


def find(given: str) -> Layout:
    """Find the folders of the Maildir that the user named, by its root or by its inbox."""
    root = os.path.realpath(os.path.expanduser(given))
    if not os.path.isdir(root):
        raise SpamnbError(f"{given} is not a folder: check the path")
    paths = dict(_below(root, ()))
    is_alone = not any(os.path.basename(path).startswith(".") for path in paths.values())
    if is_alone and is_maildir(root) and os.path.basename(root).upper() == INBOX:
        # The path is that of the inbox, and its folders lie beside it.
        inbox, root = root, os.path.dirname(root)
        paths = dict(_below(root, ()))
    else:
        inbox = root if is_maildir(root) else next((path for name, path in paths.items() if name.upper() == INBOX), "")
    if not inbox:
        inboxes = [os.path.dirname(path) for path in paths.values() if os.path.basename(path).upper() == INBOX]
        hint = f"; try {inboxes[0]}" if inboxes else ""
        raise SpamnbError(f"{given} is not a Maildir: it holds neither cur/ and new/, nor a folder named INBOX{hint}")
    others = sorted((name for name in paths if name.upper() != INBOX), key=likeliest_junk_first)
    # A folder may be a link to another; so that no message is met twice, the first name counts.
    names = {os.path.realpath(inbox): INBOX}
    for name in others:
        names.setdefault(os.path.realpath(paths[name]), name)
    return Layout(root, {name: path for path, name in names.items()})


def name_of(on_disk: str) -> str:
    """Return the name that a mail app shows for a folder on disk."""
    return folder_name(os.fsencode(on_disk.removeprefix(".")).decode(errors="replace"))


def _below(folder: str, levels: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    with suppress(PermissionError), os.scandir(folder) as children:
        for child in children:
            if child.name in ("cur", "new", "tmp") or not child.is_dir():
                continue
            name, holds_mail = (*levels, name_of(child.name)), is_maildir(child.path)
            if holds_mail:
                yield "/".join(name), child.path
            if len(name) < _DEEPEST and (holds_mail or not child.name.startswith(".")):
                yield from _below(child.path, name)
