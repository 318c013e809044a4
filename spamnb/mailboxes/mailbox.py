"""The interface that a sweep needs of a mailbox. As in IMAP, each message of a folder has a rising number, its UID."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spamnb.sources.names import Role, role_of

INBOX = "INBOX"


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
    not_junk: set[int]
    """Messages with the keyword $NotJunk but not $Junk. The two together cancel out (RFC 9051, 2.3.2)."""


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
    def folders(self) -> dict[str, Role | None]:
        """Return every folder with its role. Of several junk folders, the likeliest to be in use comes first."""

    @abstractmethod
    def signature(self, name: str, *, with_keywords: bool) -> bytes:
        """Return a value that changes when a message arrives, leaves or is read.

        It is empty if the folder must be opened to find that out.
        """

    @abstractmethod
    def open(self, name: str, *, to_move: bool = False) -> Folder:
        """Select a folder. It is read-only unless `to_move` is set."""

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

    def source(self, folder: str, uid: int) -> str:
        """Return the name by which a message is shown to the user."""
        return f"{folder}/{uid}"

    def spelling(self, name: str) -> str:
        """Convert a folder's name as the user typed it to the form that `folders` gives, ignoring case."""
        return name


def role_by_name(levels: Sequence[str]) -> Role | None:
    """Guess a folder's role from its path.

    Only an archive's subfolders inherit its role, so 'Junk/False alarms' and 'Shared/Bo/Sent' have none.
    """
    if levels and levels[0].upper() in (INBOX, "[GMAIL]", "[GOOGLE MAIL]"):
        levels = levels[1:]
    role = role_of(levels)
    return role if len(levels) == 1 or role == role_of(levels[:1]) == "archive" else None


def likeliest_junk_first(name: str) -> tuple[bool, bool, str]:
    """Return a sort key that puts names ending in 'junk' first, then those ending in 'spam'."""
    return not name.lower().endswith("junk"), not name.lower().endswith("spam"), name
