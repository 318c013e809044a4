"""Decides each folder's role: by the user's options, else by the kind of folder that it is."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.mailboxes.mailbox import INBOX, Mailbox
from spamnb.sources.kinds import HAM_KINDS, Kind

_WHY_NOT_HAM: dict[Kind | None, str] = {
    "junk": "you named another folder as Junk",
    "trash": "it holds deleted mail",
    "drafts": "it holds drafts",
    "sent": "you named another sent folder",
    "view": "it only shows mail from other folders",
    "shared": "it is shared, or belongs to someone else",
    "system": "a program keeps it for its own use",
    "doubtful": "its name or place suggests spam, deleted mail or outgoing mail",
}


class Choices(NamedTuple):
    """The folders that the user named, by flag or in the settings file."""

    junk: str | None = None
    ham_folders: Sequence[str] = ()
    unsure_folder: str | None = None
    sent_folder: str | None = None
    skip: tuple[str, ...] = ()
    """Wildcard patterns of folders to learn nothing from."""
    trust_folders: bool = False
    """Whether training learns even the messages that look misfiled."""


class Roles:
    """Which of a mailbox's folders hold spam, ham, unsure mail and sent mail.

    `targets` are the folders that earlier runs used as Junk or for unsure mail. They are ham only if the user says so.
    """

    def __init__(self, mailbox: Mailbox, choices: Choices, targets: Collection[str] = ()) -> None:
        self._mailbox, self._targets = mailbox, targets
        self.found = mailbox.folders()
        self.unsure = self._existing_or_new(choices.unsure_folder) if choices.unsure_folder else None
        """Where unsure mail is moved to. It is not among those found if it has yet to be created."""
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
        matches = {pattern: [name for name in self.found if _matches(name, pattern)] for pattern in choices.skip}
        self.idle_patterns = [pattern for pattern, names in matches.items() if not names]
        """The patterns to skip that match no folder."""
        self._skipped = {name for names in matches.values() for name in names}
        self.spam = [name for name in junk if name not in (*named_ham, self.unsure, *self._skipped)]
        self.sent = [self._existing(choices.sent_folder)] if choices.sent_folder else self._having("sent")
        # If received mail counted as sent, a sender could make anyone a correspondent by naming them in To.
        if {INBOX, self.junk, self.unsure} & set(self.sent) and choices.sent_folder:
            raise SpamnbError("the sent folder must be neither the inbox, Junk nor the unsure folder")
        self.sent = [name for name in self.sent if name not in (self.junk, self.unsure)]
        own = [name for name, kind in self.found.items() if kind in HAM_KINDS and name not in (*self.sent, *targets)]
        ham = [name for name in named_ham or own if name not in (self.junk, self.unsure, *self._skipped)]
        # All Mail comes last, so that a message is met first under the label that its owner knows it by.
        self.ham = sorted(ham, key=lambda name: (name != INBOX, self.is_all_mail(name)))

    def is_all_mail(self, name: str) -> bool:
        """Return whether a folder is Gmail's All Mail."""
        return self.found.get(name) == "all mail"

    def not_ham(self) -> list[str]:
        """Return the folders whose mail is not ham, even if another folder shows it too."""
        named = {self.junk, self.unsure, *self.sent, *self._skipped, *self._targets}
        return [
            name
            for name, kind in self.found.items()
            if name not in self.ham
            and kind not in ("all mail", "view", "shared")
            and (name in named or kind not in HAM_KINDS)
        ]

    def use_of(self, name: str) -> str:
        """Describe for the user how training uses a folder."""
        if name in self.spam:
            return "used as spam"
        uses = []
        if name in self.ham and self.is_all_mail(name):
            uses.append("as ham (only mail that you have received and read)")
        elif name in self.ham:
            uses.append("as ham (only mail that you have read)" if name == INBOX else "as ham")
        if name in self.sent:
            uses.append("as sent mail (its recipients become known correspondents)")
        return f"used {', and '.join(uses)}" if uses else f"not used ({self._why_unused(name)})"

    def _why_unused(self, name: str) -> str:
        if name == self.unsure:
            return "it is the unsure folder"
        if name in self._skipped:
            return "you chose to skip it"
        if name in self._targets:
            return "it held spam or unsure mail before"
        return _WHY_NOT_HAM.get(self.found[name], "it is not one of the ham folders that you named")

    def _having(self, kind: Kind) -> list[str]:
        return [name for name, found in self.found.items() if found == kind]

    def _matching(self, name: str) -> list[str]:
        if name.upper() == INBOX:
            return [INBOX]
        return [name] if name in self.found else [one for one in self.found if one.casefold() == name.casefold()]

    def _existing(self, given: str) -> str:
        matches = self._matching(self._mailbox.spelling(given))
        if len(matches) != 1:
            raise SpamnbError(f"the mailbox has no folder {given!r}: create it, or choose one of {self._listing()}")
        return matches[0]

    def _existing_or_new(self, given: str) -> str:
        name = self._mailbox.spelling(given)
        if self._matching(name):
            return self._existing(given)
        if not (name.isprintable() and all(level.strip() for level in re.split(r"[./]", name))):
            raise SpamnbError(f"cannot create a folder named {given!r}: give a plain name, such as 'Unsure'")
        return name

    def _listing(self) -> str:
        return ", ".join(map(repr, sorted(self.found)))


def _matches(name: str, pattern: str) -> bool:
    """Return whether a pattern matches a folder or one above it, however the server spells their paths."""

    def plain(text: str) -> str:
        return unicodedata.normalize("NFC", text).casefold().replace(".", "/").strip("/")

    # A bracket is no wildcard, since Gmail's own folders have them.
    wanted = plain(pattern).replace("[", "[[]")
    if wanted == "inbox":
        return name == INBOX
    paths = plain(name), plain(name).removeprefix("inbox/")
    return any(fnmatchcase(path, wanted) or fnmatchcase(path, f"{wanted}/*") for path in paths)
