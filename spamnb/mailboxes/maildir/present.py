"""Stops a run when one of a Maildir's folders goes away under it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from spamnb.errors import UnreachableError
from spamnb.mailboxes.mailbox import INBOX, Contents, Fetched, Folder, Unfetched
from spamnb.mailboxes.maildir import layout, moved
from spamnb.mailboxes.maildir.mailbox import Maildir
from spamnb.mailboxes.state import State


class PresentMaildir(Maildir):
    """A Maildir that stops the run when a folder goes away under it.

    Such a folder would look empty: its planned moves would be dropped, and their mail later learned as rescued.
    """

    def __init__(self, found: layout.Layout, state: State) -> None:
        super().__init__(found, state)
        self._found, self._opened = found, INBOX
        self._held = {name: self._subfolders(name) for name in found.paths}
        moved.take_over_state(self, state)

    def create(self, name: str) -> None:
        self._require(INBOX)
        super().create(name)

    def signature(self, name: str, *, with_keywords: bool) -> bytes:
        with self._present(name):
            return super().signature(name, with_keywords=with_keywords)

    def open(self, name: str, *, to_move: bool = False) -> Folder:
        self._opened = name
        with self._present(name):
            return super().open(name, to_move=to_move)

    def contents(self) -> Contents:
        with self._present(self._opened):
            return super().contents()

    def fetch(self, uids: Iterable[int], *, header_only: bool = False) -> Iterator[Fetched | Unfetched]:
        with self._present(self._opened):
            yield from super().fetch(uids, header_only=header_only)

    def move(self, uid: int, target: str) -> bool:
        self._require(self._opened, target)
        if not (was_moved := super().move(uid, target)):
            self._require(self._opened)
        return was_moved

    def deliver(self, raw: bytes) -> None:
        self._require(INBOX)
        super().deliver(raw)

    @contextmanager
    def _present(self, name: str) -> Iterator[None]:
        self._require(name)
        yield
        self._require(name)

    def _require(self, *names: str) -> None:
        for name in names:
            # A folder may have lacked one of its subfolders all along.
            if not (now := self._subfolders(name)) or self._held.get(name, now) - now:
                # Not a FolderError, after which a sweep would go on, and save what it had seen.
                raise UnreachableError(f"the folder {name} has gone from the mailbox")

    def _subfolders(self, name: str) -> set[str]:
        return {place for place in ("cur", "new") if os.path.isdir(os.path.join(self._found.paths[name], place))}
