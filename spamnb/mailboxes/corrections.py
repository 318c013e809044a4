"""Finds the owner's corrections: messages moved into or out of Junk, or marked $NotJunk."""

from collections.abc import Iterator

from spamnb.items import Label
from spamnb.mailboxes import copies
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.self_training import SelfTraining
from spamnb.mailboxes.session import NEWEST, FolderScan, Session
from spamnb.mailboxes.state import AWAY, Status

_MARKED = "you marked it as not junk"


class Corrections:
    """Turns the changes in a scanned folder into lessons."""

    def __init__(self, session: Session, self_training: SelfTraining) -> None:
        self._session, self._state, self._self_training = session, session.state, self_training
        self._away = [name for name in (session.roles.junk, session.roles.unsure) if name]

    def in_place(self, scan: FolderScan) -> Iterator[Lesson]:
        """Yield lessons for messages that were examined before and have since been marked $NotJunk."""
        name = scan.folder.name
        marked = {
            uid
            for uid in scan.contents.not_junk
            if scan.examined.get(uid) and not self._state.was_called_not_junk(scan.examined[uid])
        }
        # These are read again so that their copies can be known.
        from_version_1 = sorted(copies.unrecognised(self._state, name))[-NEWEST:]
        for mail in self._session.read(name, marked.union(from_version_1)):
            self._state.mark_examined(name, mail.uid, mail.digest)
            if mail.uid in marked:
                self._state.mark_not_junk(mail.digest)
                yield from self._correct(mail, "ham", _MARKED)

    def in_junk(self, scan: FolderScan) -> Iterator[Lesson]:
        """Yield lessons for the messages that are new in the Junk folder."""
        # Mail from before spamnb's first run is read too, so that it is recognised if it is rescued.
        uids = scan.arrivals() | (scan.unexamined() & scan.newest(NEWEST))
        for mail in self._session.read(scan.folder.name, uids):
            status = self._state.status(mail.digest)
            is_known_there = status in (Status.MOVED, Status.JUNKED)
            self._session.mark_examined(mail, None if is_known_there else Status.JUNKED)
            is_new = mail.uid >= scan.first_new
            if mail.uid in scan.contents.not_junk and not self._state.was_called_not_junk(mail.digest):
                self._state.mark_not_junk(mail.digest)
                # If the owner both marked it and moved it to Junk, we cannot tell which came last, and learn nothing.
                if is_new and (is_known_there or not status):
                    yield from self._correct(mail, "ham", _MARKED)
            elif is_new and not is_known_there and self._was_junked_by_owner(mail, status, scan):
                yield from self._correct(mail, "spam", f"you moved it to {mail.folder}")
            else:
                self._self_training.expect(mail, "spam")

    def in_unsure(self, scan: FolderScan) -> Iterator[Lesson]:
        """Record the new messages in the unsure folder. They are not used for training."""
        for mail in self._session.read(scan.folder.name, scan.arrivals()):
            self._session.mark_examined(mail, None)
        return iter(())

    def in_kept_folder(self, mail: Mail, scan: FolderScan) -> list[Lesson] | None:
        """Return the lessons for a message that is new in the inbox or an archive.

        Return None if the owner has neither moved it back nor marked it.
        """
        status = self._state.status(mail.digest)
        is_marked = mail.uid in scan.contents.not_junk and not self._state.was_called_not_junk(mail.digest)
        is_still_away = status in AWAY and self._state.is_in_or_bound_for(self._away, mail.digest)
        if is_marked or (status in AWAY and not is_still_away):
            self._session.mark_examined(mail, Status.RESCUED)
            if is_marked:
                self._state.mark_not_junk(mail.digest)
            return self._correct(mail, "ham", f"you moved it back to {mail.folder}" if status in AWAY else _MARKED)
        # A copy keeps the time of its arrival, or is marked by a synchroniser; the same text sent again is neither.
        if is_still_away and (mail.is_altered or self._state.has_arrival(mail.digest, mail.arrived)):
            # It was copied back, and has yet to be deleted from Junk.
            self._session.unfinished.add(mail.folder)
            return []
        return None

    def _was_junked_by_owner(self, mail: Mail, status: Status | None, scan: FolderScan) -> bool:
        # Unread mail that came straight to Junk was put there by another filter, whether or not it has $Junk.
        is_read = mail.uid not in scan.contents.unread
        return bool(status or is_read or self._session.lessons.learned_as(mail.digest))

    def _correct(self, mail: Mail, label: Label, reason: str) -> list[Lesson]:
        learned = self._session.lessons.learned_as(mail.digest)
        is_new = learned is None or learned.label != label or learned.origin == "automatic"
        return [Lesson(mail, label, "person", reason)] if is_new else []
