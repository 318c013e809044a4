"""The interface that a sweep needs of a mailbox. As in IMAP, each message of a folder has a rising number, its UID."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spamnb.errors import UnreachableError
from spamnb.sources.kinds import Kind

INBOX = "INBOX"


class FolderError(UnreachableError):
    """One folder cannot be read, though the others may be."""


class Folder(NamedTuple):
    """A folder's name, with IMAP's UIDVALIDITY and UIDNEXT."""

    name: str
    validity: int
    """When this changes, the folder has been renumbered and its old UIDs are invalid."""
    next_uid: int


class Contents(NamedTuple):
    """A folder's UIDs, without those that are marked deleted."""

    present: set[int]
    unread: set[int]
    keywords: dict[int, int]
    """The junk keywords of each message that has any, as a sum of `junk_keywords.BITS`. It may be marked deleted."""


class Fetched(NamedTuple):
    """A message's bytes, with its UID and time of arrival."""

    uid: int
    raw: bytes
    arrived: str


class Unfetched(NamedTuple):
    """A message that could not be fetched, and the reason."""

    uid: int
    reason: str
    is_final: bool = False
    """Whether there is no use in trying again."""


class Mailbox(ABC):
    """A set of mail folders. Methods that take no folder's name work on the folder that was opened last."""

    kind: str
    """The name that the history records for this kind of mailbox."""

    @abstractmethod
    def folders(self) -> dict[str, Kind | None]:
        """Return every folder with its kind. Of several junk folders, the likeliest to be in use comes first."""

    @abstractmethod
    def create(self, name: str) -> None:
        """Make a folder, whose name is one that `spelling` gave."""

    @abstractmethod
    def signature(self, name: str, *, with_keywords: bool) -> bytes:
        """Return a value that changes when a message arrives, leaves or is read.

        With `with_keywords`, it must change with any keyword too. It is empty if the folder must be opened to
        find that out. Raises FolderError.
        """

    @abstractmethod
    def open(self, name: str, *, to_move: bool = False) -> Folder:
        """Select a folder. It is read-only unless `to_move` is set. Raises FolderError."""

    @abstractmethod
    def status(self, name: str) -> Folder:
        """Return a folder's validity and next UID, without opening it."""

    @abstractmethod
    def contents(self) -> Contents:
        """List the messages in the open folder."""

    @abstractmethod
    def fetch(self, uids: Iterable[int], *, header_only: bool = False) -> Iterator[Fetched | Unfetched]:
        """Yield the messages, newest first, without marking them read. One that has vanished is left out."""

    @abstractmethod
    def move(self, uid: int, target: str) -> bool:
        """Move a message to the `target` folder. Return False if the message has vanished."""

    @abstractmethod
    def finish_move(self, uid: int, target: str) -> bool:
        """Complete an interrupted `move` whose target folder has since gained the same text."""

    def refile(self, uid: int, target: str) -> bool:
        """Like `move`, but at the owner's wish, and so even if the message has been read meanwhile."""
        return self.move(uid, target)

    @abstractmethod
    def deliver(self, raw: bytes) -> None:
        """Put a new message into the inbox, unread."""

    def source(self, folder: str, uid: int) -> str:
        """Return the name by which a message is shown to the user."""
        return f"{folder}/{uid}"

    def locate(self, source: str) -> str:
        """Return the file of a message that this run has tried to fetch, or else `source` unchanged."""
        return source

    def spelling(self, name: str) -> str:
        """Convert a folder's name as the user typed it to the form that `folders` gives, ignoring case."""
        return name
