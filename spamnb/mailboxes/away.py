"""Makes a watch wait for its Junk or unsure folder, when that has gone since the last sweep.

A sweep would otherwise take another folder for Junk, make a second unsure folder, or find their mail under
another name and learn it as rescued.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from spamnb.errors import SpamnbError
from spamnb.mailboxes.mailbox import Mailbox
from spamnb.mailboxes.roles import Choices, Roles
from spamnb.mailboxes.state import State

# A folder that is away for longer was removed or renamed on purpose.
PATIENCE_SECONDS = 600


class TargetFolders:
    """Remembers, from one sweep of a watch to the next, the folders that mail is moved to."""

    def __init__(self, choices: Choices, *, dry_run: bool) -> None:
        self._choices, self._dry_run = choices, dry_run
        self._targets: list[str] = []
        self._listed: set[str] = set()
        self._away_since: float | None = None

    @contextmanager
    def required(self, mailbox: Mailbox, state: State) -> Iterator[None]:
        """Surround a sweep. Raises SpamnbError in its place while one of the last sweep's targets is away."""
        listed = set(mailbox.folders())
        if away := [name for name in self._targets if self._is_away(name, listed, mailbox, state)]:
            self._away_since = self._away_since or time.monotonic()
            if time.monotonic() - self._away_since < PATIENCE_SECONDS:
                raise SpamnbError(f"the folder {away[0]} has gone from the mailbox")
        else:
            self._away_since = None
        if away or listed != self._listed:
            roles = Roles(mailbox, self._choices, state.targets())
            targets = [name for name in (roles.junk, roles.unsure) if name and (name in listed or not self._dry_run)]
        else:
            targets = self._targets
        yield
        self._targets, self._listed, self._away_since = targets, listed, None

    def _is_away(self, name: str, listed: set[str], mailbox: Mailbox, state: State) -> bool:
        if name not in listed:
            return True
        if listed <= self._listed | set(self._targets):
            return False
        # A server may put an empty Junk in the place of one that is renamed. It is numbered anew.
        return state.validity(name) not in (None, mailbox.status(name).validity)
