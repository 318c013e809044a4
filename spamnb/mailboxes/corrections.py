"""Reads from a folder's changes what its owner meant: by moving a message, or by marking it $NotJunk."""

from collections.abc import Iterator

from spamnb.items import Label
from spamnb.mailboxes import copies
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.quiet import QuietLearning
from spamnb.mailboxes.state import AWAY, Status
from spamnb.mailboxes.visit import NEWEST, Survey, Visit

_MARKED = "you marked it as not junk"


class Corrections:
    def __init__(self, visit: Visit, quiet: QuietLearning) -> None:
        self._visit, self._state, self._quiet = visit, visit.state, quiet
        self._away = [name for name in (visit.roles.junk, visit.roles.unsure) if name]

    def in_place(self, survey: Survey) -> Iterator[Lesson]:
        """Of the messages that were examined before."""
        name = survey.folder.name
        marked = {
            uid
            for uid in survey.contents.not_junk
            if survey.examined.get(uid) and not self._state.was_called_not_junk(survey.examined[uid])
        }
        # These are read again so that their copies can be known.
        from_version_1 = sorted(copies.unrecognised(self._state, name))[-NEWEST:]
        for mail in self._visit.read(name, marked.union(from_version_1)):
            self._state.note(name, mail.uid, mail.digest)
            if mail.uid in marked:
                self._state.note_not_junk(mail.digest)
                yield from self._correct(mail, "ham", _MARKED)

    def in_junk(self, survey: Survey) -> Iterator[Lesson]:
        # What was there before we came is read too, so that its rescue can be known.
        uids = survey.arrivals() | (survey.unexamined() & survey.newest(NEWEST))
        for mail in self._visit.read(survey.folder.name, uids):
            status = self._state.status(mail.digest)
            is_known_there = status in (Status.MOVED, Status.JUNKED)
            self._visit.note(mail, None if is_known_there else Status.JUNKED)
            is_new = mail.uid >= survey.first_new
            if mail.uid in survey.contents.not_junk and not self._state.was_called_not_junk(mail.digest):
                self._state.note_not_junk(mail.digest)
                # Of a mark and a move to Junk, we cannot tell which came last.
                if is_new and (is_known_there or not status):
                    yield from self._correct(mail, "ham", _MARKED)
            elif is_new and not is_known_there and self._was_junked_by_owner(mail, status, survey):
                yield from self._correct(mail, "spam", f"you moved it to {mail.folder}")
            else:
                self._quiet.expect(mail, "spam")

    def in_unsure(self, survey: Survey) -> Iterator[Lesson]:
        """Lying there teaches nothing."""
        for mail in self._visit.read(survey.folder.name, survey.arrivals()):
            self._visit.note(mail, None)
        return iter(())

    def of_kept(self, mail: Mail, survey: Survey) -> list[Lesson] | None:
        """For a message that is new in the inbox or an archive. None if its owner has said nothing of it."""
        status = self._state.status(mail.digest)
        is_marked = mail.uid in survey.contents.not_junk and not self._state.was_called_not_junk(mail.digest)
        is_still_away = status in AWAY and self._state.is_in_or_bound_for(self._away, mail.digest)
        if is_marked or (status in AWAY and not is_still_away):
            self._visit.note(mail, Status.RESCUED)
            if is_marked:
                self._state.note_not_junk(mail.digest)
            return self._correct(mail, "ham", f"you moved it back to {mail.folder}" if status in AWAY else _MARKED)
        # A copy keeps the time of its arrival, or is marked by a synchroniser; the same text sent again is neither.
        if is_still_away and (mail.is_altered or self._state.has_arrival(mail.digest, mail.arrived)):
            # It was copied back, and has yet to be deleted from Junk.
            self._visit.unfinished.add(mail.folder)
            return []
        return None

    def _was_junked_by_owner(self, mail: Mail, status: Status | None, survey: Survey) -> bool:
        # Mail that came straight to Junk, and that nobody has read, is another filter's verdict, with $Junk or without.
        is_read = mail.uid not in survey.contents.unread
        return bool(status or is_read or self._visit.lessons.learned_as(mail.digest))

    def _correct(self, mail: Mail, label: Label, reason: str) -> list[Lesson]:
        learned = self._visit.lessons.learned_as(mail.digest)
        is_news = learned is None or learned.label != label or learned.origin == "automatic"
        return [Lesson(mail, label, "person", reason)] if is_news else []
