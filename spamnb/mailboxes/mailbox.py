"""What a sweep needs of a mailbox. It speaks in IMAP's terms: each message of a folder has a rising number, its UID."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spamnb.sources.names import Role, role_of

INBOX = "INBOX"


class Folder(NamedTuple):
    name: str
    validity: int
    """UIDs mean nothing once this changes."""
    next_uid: int


class Contents(NamedTuple):
    """A folder's UIDs, without those that are marked deleted."""

    present: set[int]
    unread: set[int]
    not_junk: set[int]
    """With the keyword $NotJunk and without $Junk: together they mean neither (RFC 9051, 2.3.2)."""


class Fetched(NamedTuple):
    uid: int
    raw: bytes
    arrived: str


class Unfetched(NamedTuple):
    uid: int
    reason: str
    is_final: bool = False
    """Whether there is no use in trying again."""


class Mailbox(ABC):
    """All but `folders`, `signature` and `status` are about the folder that was opened last."""

    kind: str
    """For the history."""

    @abstractmethod
    def folders(self) -> dict[str, Role | None]:
        """Every folder with its role. Where several are junk, the likeliest to be in use comes first."""

    @abstractmethod
    def signature(self, name: str, *, with_keywords: bool) -> bytes:
        """Changes when a message comes, goes or is read. Empty if that cannot be told without opening the folder."""

    @abstractmethod
    def open(self, name: str, *, to_move: bool = False) -> Folder: ...

    @abstractmethod
    def status(self, name: str) -> Folder:
        """Of a folder that a message is about to be moved to."""

    @abstractmethod
    def contents(self) -> Contents: ...

    @abstractmethod
    def fetch(self, uids: Iterable[int], *, header_only: bool = False) -> Iterator[Fetched | Unfetched]:
        """Newest first, leaving them unread. A message that has vanished is passed over."""

    @abstractmethod
    def move(self, uid: int, target: str) -> bool:
        """False if the message has vanished."""

    @abstractmethod
    def finish_move(self, uid: int, target: str) -> bool:
        """Like `move`, for a move that was cut off, and whose target has since gained the same text."""

    def source(self, folder: str, uid: int) -> str:
        """How to name a message to people."""
        return f"{folder}/{uid}"

    def spelling(self, name: str) -> str:
        """A folder's name as `folders` would give it, but for letter case."""
        return name


def role_by_name(levels: Sequence[str]) -> Role | None:
    """Only an archive passes its role down: 'Junk/False alarms' and 'Shared/Bo/Sent' have none."""
    if levels and levels[0].upper() in (INBOX, "[GMAIL]", "[GOOGLE MAIL]"):
        levels = levels[1:]
    role = role_of(levels)
    return role if len(levels) == 1 or role == role_of(levels[:1]) == "archive" else None


def likeliest_junk_first(name: str) -> tuple[bool, bool, str]:
    return not name.lower().endswith("junk"), not name.lower().endswith("spam"), name
