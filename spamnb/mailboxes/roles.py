"""Decides each folder's role: by the user's options, else by the server's special-use flags, else by its name."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.mailboxes.mailbox import INBOX, Mailbox
from spamnb.sources.names import Role


class Choices(NamedTuple):
    """The folders that the user named, by flag or in the settings file."""

    junk: str | None = None
    ham_folders: Sequence[str] = ()
    unsure_folder: str | None = None
    sent_folder: str | None = None
    skip: tuple[str, ...] = ()
    """Wildcard patterns of folders that are not ham."""


class Roles:
    """Which of a mailbox's folders hold spam, ham, unsure mail and sent mail."""

    def __init__(self, mailbox: Mailbox, choices: Choices) -> None:
        self._mailbox = mailbox
        self.found = mailbox.folders()
        self.unsure = self._existing(choices.unsure_folder) if choices.unsure_folder else None
        junk = [self._existing(choices.junk)] if choices.junk else self._having("junk")
        named_ham = list(dict.fromkeys(map(self._existing, choices.ham_folders)))
        if not junk or junk[0] == INBOX:
            raise SpamnbError(f"cannot tell which folder is Junk: create it, or give --junk one of {self._listing()}")
        self.junk = junk[0]
        """Where spam is moved to."""
        if self.junk in named_ham:
            raise SpamnbError(f"{self.junk} cannot be both the Junk folder and a ham folder")
        if self.unsure in (INBOX, self.junk):
            raise SpamnbError("the unsure folder must be neither the inbox nor Junk")
        self.spam = [name for name in junk if name not in (*named_ham, self.unsure)]
        self.sent = [self._existing(choices.sent_folder)] if choices.sent_folder else self._having("sent")
        # If received mail counted as sent, a sender could make anyone a correspondent by naming them in To.
        if {INBOX, self.junk, self.unsure} & set(self.sent) and choices.sent_folder:
            raise SpamnbError("the sent folder must be neither the inbox, Junk nor the unsure folder")
        self.sent = [name for name in self.sent if name not in (self.junk, self.unsure)]
        ham = named_ham or [INBOX, *self._having("archive")]
        self.ham = [name for name in ham if name not in (self.junk, self.unsure)]
        self.ham = [name for name in self.ham if not any(fnmatchcase(name.lower(), p.lower()) for p in choices.skip)]

    def taken_for(self, name: str) -> str:
        """Describe for the user how training uses a folder."""
        if name in self.spam:
            return "spam"
        uses = []
        if name in self.ham:
            uses.append("ham, where read" if name == INBOX else "ham")
        if name in self.sent:
            uses.append("sent mail, which gives correspondents")
        role = "the unsure folder" if name == self.unsure else self.found.get(name)
        return ", and ".join(uses) or f"nothing ({role or 'if it is ham, name it with --ham-folder'})"

    def _having(self, role: Role) -> list[str]:
        return [name for name, found in self.found.items() if found == role]

    def _existing(self, given: str) -> str:
        name = self._mailbox.spelling(given)
        if name.upper() == INBOX:
            return INBOX
        matches = [name] if name in self.found else [one for one in self.found if one.casefold() == name.casefold()]
        if len(matches) != 1:
            raise SpamnbError(f"the mailbox has no folder {given!r}: create it, or choose one of {self._listing()}")
        return matches[0]

    def _listing(self) -> str:
        return ", ".join(map(repr, sorted(self.found)))
