"""The work that training and sweeping share: scanning folders, fetching messages and reading sent mail."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spamnb.engine import Engine
from spamnb.errors import ModelError, UnreachableError, describe
from spamnb.items import Envelope, Skip
from spamnb.mail.canonical import digest
from spamnb.mail.email import Email
from spamnb.mailboxes import copies
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.gmail import OtherLabels
from spamnb.mailboxes.junk_keywords import NOT_JUNK, without_opposites
from spamnb.mailboxes.lessons import WriteBatch
from spamnb.mailboxes.mailbox import INBOX, Contents, Fetched, Folder, Mailbox, Unfetched
from spamnb.mailboxes.roles import Choices, Roles
from spamnb.mailboxes.state import AWAY, Doubt, State, Status
from spamnb.verdict import TEST_SPAM

# The number of newest messages that a sweep reads in a folder.
NEWEST = 5_000


class FolderScan(NamedTuple):
    """What a folder holds now, and which of its messages earlier runs have examined."""

    folder: Folder
    contents: Contents
    first_new: int
    """Messages with lower UIDs were already there when spamnb first scanned the folder."""
    examined: dict[int, bytes]
    gained: dict[int, int]
    """The junk keywords that each message has gained since it was first seen here, and that no sweep has acted on."""

    def unexamined(self) -> set[int]:
        """Return the UIDs that no run has fetched yet."""
        return self.contents.present - self.examined.keys()

    def arrivals(self) -> set[int]:
        """Return the unexamined UIDs that arrived after spamnb first scanned the folder."""
        return {uid for uid in self.unexamined() if uid >= self.first_new}

    def newest(self, most: int) -> set[int]:
        """Return the UIDs of the `most` newest messages."""
        return set(sorted(self.contents.present)[-most:])


class Session:
    """One run over one mailbox, with its saved state and its engine."""

    def __init__(self, mailbox: Mailbox, choices: Choices, state: State, engine: Engine, limit: int = NEWEST) -> None:
        self.mailbox, self.state, self.engine = mailbox, state, engine
        self.choices, self.roles = choices, Roles(mailbox, choices, state.targets())
        self.targets = [name for name in (self.roles.junk, self.roles.unsure) if name]
        """The folders that mail is moved to."""
        for name in self.targets:
            state.note_target(name)
        self.lessons = WriteBatch(engine, state, mailbox.kind)
        self.new_folders = state.note_listing(self.roles.found)
        """Those made since the last run."""
        self.junk_before, self.junk_lost = 0, 0
        """Once Junk has been scanned: how many messages the last run saw in it, and how many of those have left."""
        self.other_labels = OtherLabels(mailbox, self.roles, max(limit, NEWEST))
        self.unfinished: set[str] = set()
        """The folders with a message that must be looked at again."""

    def scan(self, name: str, record: str = "") -> FolderScan:
        """Open a folder and list its messages. The state keeps it under `record`, or else under its name."""
        folder = self.mailbox.open(name)._replace(name=record or name)
        held = len(self.state.digests_in(name)) if name == self.roles.junk else 0
        first_new, contents = self.state.register(folder), self.mailbox.contents()
        examined = self.state.examined(folder, contents.present)
        if (lost := held - len(set(examined.values()) - {b""})) > 0:
            self.junk_before, self.junk_lost = held, lost
        gained = {} if record else self._gained_keywords(folder, contents, examined)
        return FolderScan(folder, contents, first_new, examined, gained)

    def stop_learning_from(self, name: str) -> None:
        """Record that a ham folder is really a former Junk or unsure folder."""
        self.state.note_target(name)
        self.roles.ham = [other for other in self.roles.ham if other != name or self.choices.ham_folders]

    def is_filed_spam(self, mail: Mail) -> bool:
        """Return whether a message left Junk or the unsure folder only because its owner tidied up."""
        is_away = self.state.status(mail.digest) in AWAY
        return is_away and mail.folder != INBOX and self.state.has_doubt(mail.digest, Doubt.NOT_HAM)

    def read(self, folder: str, uids: Iterable[int]) -> Iterator[Mail]:
        """Fetch messages from the open folder. One that cannot be fetched is added to `lessons.skipped`."""
        for result in self.mailbox.fetch(uids):
            if isinstance(result, Fetched):
                mail = copies.recognise(self.state, folder, self.mailbox.source(folder, result.uid), result)
                if self.state.status(mail.digest) is Status.OWN:
                    self.state.mark_examined(folder, result.uid, b"")
                else:
                    yield mail
            elif self._gives_up(folder, result):
                self.state.mark_examined(folder, result.uid, b"")
            else:
                self.unfinished.add(folder)

    def envelope(self, validity: int, uid: int, known_as: bytes) -> Envelope:
        """What the engine needs to know about a message in the inbox, beyond its bytes."""
        return Envelope(
            copies=tuple(copies.digests(self.state, known_as)),
            via=self.mailbox.kind,
            source=self.mailbox.source(INBOX, uid),
            delivery=f"{self.state.name} {validity} {uid} {known_as.hex()}",
        )

    def mark_examined(self, mail: Mail, status: Status | None) -> None:
        """Record that a message has been examined, and its new status if one is given."""
        self.state.mark_examined(mail.folder, mail.uid, mail.digest)
        if status:
            self.state.set_status(mail.digest, status, mail.arrived)

    def mark_kept(self, mail: Mail) -> None:
        """Record that a message stays in the inbox or another ham folder."""
        status = self.state.status(mail.digest)
        if mail.folder == INBOX:
            self.mark_examined(mail, Status.LEFT if status in (None, Status.FILED, Status.WAITING) else None)
        else:
            self.mark_examined(mail, None if status else Status.FILED)

    def is_away(self, digest: bytes) -> bool:
        """Return whether a message is in Junk or the unsure folder, or is about to be moved there."""
        return self.state.is_in_or_bound_for(self.targets, digest)

    def opinion(self, mail: Mail) -> str | None:
        """Return the model's verdict on a message without recording it, or None if classifying it fails."""
        try:
            verdict = self.engine.classify(mail.raw)
            # Any sender could add the test string, to have their choice of words learned as spam.
            return "unsure" if verdict.reason == TEST_SPAM else verdict.label
        except (ModelError, UnreachableError):
            raise
        except Exception as error:
            self.lessons.skipped.append(Skip(mail.source, f"could not be classified: {describe(error)}", True))
            return None

    def read_sent(self, limit: int = NEWEST) -> int:
        """Record the correspondents of what is new in the sent folders. Returns how many messages that was."""
        return sum(self._read_sent(name, limit) for name in self.roles.sent)

    def _read_sent(self, name: str, limit: int) -> int:
        # A model that was started anew lacks this marker, so the whole folder is read again for it.
        marker = digest(f"folder\n{self.state.name}\n{name}".encode())
        is_known = self.engine.has_marker(marker)
        signature = self.mailbox.signature(name, with_keywords=False)
        # The folder may be read as ham too, which has a record of its own.
        record = f"{name}\nsent"
        if is_known and self.state.is_up_to_date(record, signature):
            return 0
        scan = self.scan(name, record)
        newest = scan.newest(limit)
        found, done, is_finished = [], [], True
        for sent in self.mailbox.fetch(newest & scan.unexamined() if is_known else newest, header_only=True):
            if isinstance(sent, Fetched):
                found.append(Email(sent.raw))
            elif not self._gives_up(name, sent):
                is_finished = False
                continue
            done.append(sent.uid)
        if found:
            self.engine.record_sent(found, marker=marker)
        for uid in done:
            self.state.mark_examined(record, uid, b"")
        if is_finished:
            self.state.mark_up_to_date(record, signature)
        return len(found)

    def _gained_keywords(self, folder: Folder, contents: Contents, examined: dict[int, bytes]) -> dict[int, int]:
        """Return the keywords that messages have gained. Record the removed ones, and those that came on delivery."""
        next_uid = max(folder.next_uid, max(contents.present, default=0) + 1)
        seen_below, before = self.state.advance_keywords(folder.name, next_uid), self.state.keywords(folder.name)
        gained, settled = {}, {}
        for uid in {uid for uid, _ in before.items() ^ contents.keywords.items()}:
            now = contents.keywords.get(uid, 0)
            new = without_opposites(now & ~before.get(uid, 0)) if uid < seen_below and uid in contents.present else 0
            # Version 2 of the state recorded no keyword but $NotJunk.
            if not seen_below and examined.get(uid) and not self.state.was_called_not_junk(examined[uid]):
                new = without_opposites(now) & NOT_JUNK
                settled[uid] = now & ~new
            if new:
                gained[uid] = new
            else:
                settled[uid] = now
        self.state.set_keywords(folder.name, settled)
        return gained

    def _gives_up(self, folder: str, unfetched: Unfetched) -> bool:
        """Report a message that could not be fetched. Return True if a later try would fail too."""
        self.lessons.skipped.append(Skip(self.mailbox.source(folder, unfetched.uid), unfetched.reason, True))
        return unfetched.is_final
