"""All that spamnb does to an account. Folders are opened read-only, except to move a message."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamnb import limits, parallel
from spamnb.errors import SpamnbError
from spamnb.mail.canonical import canonical, digest

INBOX = "INBOX"
# Servers limit the length of a command.
_UIDS_A_COMMAND = 500
_OWNERS_MARKS = {b"\\seen", b"$junk", b"junk"}


class Folder(NamedTuple):
    name: str
    validity: int
    """UIDs mean nothing once this changes."""
    next_uid: int


class Mail(NamedTuple):
    uid: int
    raw: bytes
    """Empty if the message is over the size limit."""
    digest: bytes
    arrived: str
    was_looked_at: bool


class Mailbox:
    def __init__(self, client: IMAPClient) -> None:
        self._client = client
        self._client.normalise_times = False

    def junk_folder(self, named: str | None) -> str:
        found: str | None = self.existing(named) if named else self._client.find_special_folder(b"\\Junk")
        if found is None or found == INBOX:
            raise SpamnbError(f"cannot tell which folder is Junk: name it with --junk, one of {self._listing()}")
        return found

    def existing(self, name: str) -> str:
        """The folder's name as the server spells it."""
        if name.upper() == INBOX:
            return INBOX
        names = self._names()
        matches = [name] if name in names else [other for other in names if other.casefold() == name.casefold()]
        if len(matches) != 1:
            raise SpamnbError(f"the account has no folder {name!r}: create it, or choose one of {self._listing()}")
        return matches[0]

    def open(self, name: str, *, to_move: bool = False) -> Folder:
        status = self._client.select_folder(name, readonly=not to_move)
        next_uid = status.get(b"UIDNEXT") or max(self.search("ALL"), default=0) + 1
        return Folder(name, status[b"UIDVALIDITY"], next_uid)

    def status(self, name: str) -> Folder:
        """Of a folder other than the open one."""
        status = self._client.folder_status(name, ["UIDVALIDITY", "UIDNEXT"])
        return Folder(name, status[b"UIDVALIDITY"], status[b"UIDNEXT"])

    def reopen_to_move(self, folder: Folder) -> None:
        if self.open(folder.name, to_move=True).validity != folder.validity:
            raise IMAPClientAbortError(f"the server renumbered {folder.name} in mid-run")

    def search(self, *criteria: str | int) -> set[int]:
        return set(self._client.search(list(criteria)))

    def fetch(self, uids: Iterable[int]) -> Iterator[Mail]:
        """Newest first, a few megabytes at a time. A message that has vanished is passed over."""
        waiting = iter(sorted(uids, reverse=True))
        while some := list(islice(waiting, _UIDS_A_COMMAND)):
            facts = self._fetch(some, ["RFC822.SIZE", "INTERNALDATE", "FLAGS"], b"RFC822.SIZE")
            sizes = {uid: facts[uid][b"RFC822.SIZE"] for uid in some if uid in facts}
            for batch in parallel.batched(sizes, sizes.__getitem__):
                wanted = [uid for uid in batch if sizes[uid] <= limits.MESSAGE_BYTES]
                # PEEK leaves a message unread.
                bodies = self._fetch(wanted, ["BODY.PEEK[]"], b"BODY[]")
                for uid in batch:
                    if uid in bodies or sizes[uid] > limits.MESSAGE_BYTES:
                        raw = bodies[uid][b"BODY[]"][: limits.MESSAGE_BYTES] if uid in bodies else b""
                        marks = {flag.lower() for flag in facts[uid].get(b"FLAGS", ())}
                        key = digest(canonical(raw)) if raw else b""
                        yield Mail(uid, raw, key, str(facts[uid].get(b"INTERNALDATE")), bool(marks & _OWNERS_MARKS))

    def move(self, uid: int, target: str) -> bool:
        """Move a message out of the open folder. False if it has vanished."""
        if not self.search("UID", uid):
            return False
        try:
            if self._client.has_capability("MOVE"):
                self._client.move([uid], target)
            else:
                self._client.copy([uid], target)
                self.remove_original(uid)
        except IMAPClientAbortError:
            raise
        except IMAPClientError as error:
            self._client.noop()
            if self.search("UID", uid):
                raise SpamnbError(f"the server would not move a message to {target}: {error}") from None
            return False
        return True

    def remove_original(self, uid: int) -> None:
        """Finish a move whose copy is made."""
        self._client.delete_messages([uid], silent=True)
        # A plain EXPUNGE would also take whatever the owner has marked deleted.
        if self._client.has_capability("UIDPLUS"):
            self._client.uid_expunge([uid])

    def wait_for_news(self, inbox: Folder, seconds: float) -> None:
        if self.open(INBOX) != inbox:
            return
        if not self._client.has_capability("IDLE"):
            time.sleep(seconds)
            return
        self._client.idle()
        self._client.idle_check(seconds)
        try:
            self._client.idle_done()
        except OSError as error:  # Unlike the other commands, this one lets the socket's own errors out.
            raise IMAPClientAbortError(error) from None

    def _fetch(self, uids: list[int], items: list[str], needed: bytes) -> dict[int, dict[bytes, Any]]:
        try:
            found = self._client.fetch(uids, items)
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            # Some servers fail the whole command when one of its messages has been expunged.
            self._client.noop()
            found = self._client.fetch(sorted(self.search("ALL").intersection(uids)), items)
        return {uid: facts for uid, facts in found.items() if facts.get(needed)}

    def _names(self) -> list[str]:
        return [name for _, _, name in self._client.list_folders()]

    def _listing(self) -> str:
        return ", ".join(map(repr, sorted(self._names())))
