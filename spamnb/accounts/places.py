"""One way to open either kind of mailbox, together with its state."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from xxhash import xxh3_64_hexdigest

from spamnb.engine import Engine
from spamnb.errors import AccessError, how_to_install
from spamnb.mailboxes import state_file
from spamnb.mailboxes.imap import passwords
from spamnb.mailboxes.imap.account import Account
from spamnb.mailboxes.mailbox import INBOX, Folder, Mailbox
from spamnb.mailboxes.maildir import layout
from spamnb.mailboxes.maildir.mailbox import times_of_change, wait_for_change
from spamnb.mailboxes.maildir.present import PresentMaildir
from spamnb.mailboxes.state import State

if TYPE_CHECKING:
    from spamnb.mailboxes.imap.mailbox import ImapMailbox


class Link(ABC):
    """A way into a mailbox, for as long as its connection lasts."""

    @abstractmethod
    def opened(
        self, engine: Engine, *, dry_run: bool, wait_seconds: float | None = None
    ) -> AbstractContextManager[tuple[Mailbox, State]]:
        """Give the mailbox and its state, which is locked unless this is a dry run. See `state_file.opened`."""

    @abstractmethod
    def wait_for_change(self, inbox: Folder, seconds: float) -> None:
        """Wait until the inbox is no longer as the last sweep found it, or for `seconds` at most."""


class ImapPlace(NamedTuple):
    """A mailbox on a server."""

    account: Account

    def __str__(self) -> str:
        return f"{self.account.user} at {self.account.host}"

    def key(self) -> str:
        """Return what identifies the mailbox, in a form that fits in a file's name."""
        return self.account.state_name()

    def state_name(self) -> str:
        """Return the part of the state file's name that identifies the mailbox."""
        return self.account.state_name()

    def check(self) -> None:
        """Raise SpamnbError for any obstacle that can be seen without the network."""
        require_imap()

    @contextmanager
    def linked(self, password: Callable[[], str]) -> Iterator[Link]:
        """Sign in. `password` is called only if the account has no way of its own to get one."""
        from spamnb.mailboxes.imap.connection import connected

        with connected(self.account, passwords.secret_of(self.account, password)) as mailbox:
            yield ImapLink(mailbox, self.state_name())


class MaildirPlace(NamedTuple):
    """A mailbox on disk."""

    path: str

    def __str__(self) -> str:
        return self.path

    def key(self) -> str:
        """Return what identifies the mailbox, by its root or by its inbox, even while it is missing."""
        path = os.path.realpath(os.path.expanduser(self.path))
        root = os.path.dirname(path) if os.path.basename(path).upper() == INBOX else path
        return f"maildir-{xxh3_64_hexdigest(os.fsencode(root))}"

    def state_name(self) -> str:
        """Return the part of the state file's name that identifies the mailbox."""
        return layout.find(self.path).state_name()

    def check(self) -> None:
        """Raise SpamnbError unless there is a Maildir at the path."""
        layout.find(self.path)

    def linked(self, password: Callable[[], str] = str) -> AbstractContextManager[Link]:
        """Give the way in, which needs no password."""
        return nullcontext(_MaildirLink(self.path))


Place = ImapPlace | MaildirPlace


def require_imap() -> None:
    """Raise AccessError unless the imap extra is installed."""
    if not find_spec("imapclient"):
        raise AccessError("IMAP needs imapclient", f"run {how_to_install('imap')}")


class ImapLink(Link):
    """A connection that is signed in."""

    def __init__(self, mailbox: "ImapMailbox", state_name: str) -> None:
        self._mailbox, self._state_name = mailbox, state_name

    @contextmanager
    def opened(
        self, engine: Engine, *, dry_run: bool, wait_seconds: float | None = None
    ) -> Iterator[tuple[Mailbox, State]]:
        with state_file.opened(engine, self._state_name, dry_run=dry_run, wait_seconds=wait_seconds) as saved:
            yield self._mailbox, saved

    def wait_for_change(self, inbox: Folder, seconds: float) -> None:
        self._mailbox.wait_for_change(inbox, seconds)


class _MaildirLink(Link):
    def __init__(self, path: str) -> None:
        self._path = path

    @contextmanager
    def opened(
        self, engine: Engine, *, dry_run: bool, wait_seconds: float | None = None
    ) -> Iterator[tuple[Mailbox, State]]:
        # Folders may have come or gone since the last time.
        self._layout = layout.find(self._path)
        self._times = times_of_change(self._layout)
        with state_file.opened(engine, self._layout.state_name(), dry_run=dry_run, wait_seconds=wait_seconds) as saved:
            yield PresentMaildir(self._layout, saved), saved

    def wait_for_change(self, inbox: Folder, seconds: float) -> None:
        wait_for_change(self._layout, self._times, seconds)
