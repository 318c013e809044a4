"""Finds the owner's corrections: messages moved into or out of Junk, or marked as junk or not junk."""

from collections.abc import Iterator

from spamnb.items import Label
from spamnb.mailboxes import copies
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.junk_keywords import JUNK, NOT_JUNK, THUNDERBIRD_NOT_JUNK
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.misfiled import Misfiled
from spamnb.mailboxes.self_training import SelfTraining
from spamnb.mailboxes.session import NEWEST, FolderScan, Session
from spamnb.mailboxes.state import AWAY, IN_JUNK, Doubt, Status

_MARKED: dict[Label, str] = {"ham": "you marked it as not junk", "spam": "you marked it as junk"}


def was_seen_elsewhere(session: Session, digest: bytes) -> bool:
    """Return whether a message that is new in Junk came from another folder, and so was moved by its owner.

    Otherwise another filter put it there. That it has been read says only that its owner looked at it.
    """
    if status := session.state.status(digest):
        return status not in IN_JUNK
    learned = session.lessons.learned_as(digest)
    return learned is not None and learned.label == "ham" and learned.origin != "automatic"


class Corrections:
    """Turns the changes in a scanned folder into lessons."""

    def __init__(self, session: Session, self_training: SelfTraining) -> None:
        self._session, self._state, self._self_training = session, session.state, self_training
        self._delivered_to_junk: set[bytes] = set()

    def in_place(self, scan: FolderScan) -> Iterator[Lesson]:
        """Yield lessons for the messages that have gained a keyword since an earlier run saw them in this folder."""
        name, marked = scan.folder.name, {}
        for uid, gained in scan.gained.items():
            if label := self._meaning(gained, name, scan.examined.get(uid)):
                marked[uid] = label
            else:
                self._accept_keywords(scan, uid)
        # These are read again so that their copies can be known.
        from_version_1 = sorted(copies.unrecognised(self._state, name))[-NEWEST:]
        for mail in self._session.read(name, marked.keys() | from_version_1):
            self._session.mark_examined(mail, None if mail.uid in scan.examined else self._status_in(mail))
            scan.examined[mail.uid] = mail.digest
            if label := marked.get(mail.uid):
                self._accept_keywords(scan, mail.uid)
                yield from self._correct(mail, label, _MARKED[label])

    def in_junk(self, scan: FolderScan) -> Iterator[Lesson | Misfiled]:
        """Yield lessons for the messages that are new in the Junk folder, and point out those that look wanted."""
        # Mail from before spamnb's first run is read too, so that it is recognised if it is rescued.
        uids = scan.arrivals() | (scan.unexamined() & scan.newest(NEWEST))
        for mail in self._session.read(scan.folder.name, uids):
            is_new, is_known = mail.uid >= scan.first_new, self._state.status(mail.digest) is not None
            is_moved_by_owner = is_new and was_seen_elsewhere(self._session, mail.digest)
            self._session.mark_examined(mail, self._status_in(mail))
            if is_moved_by_owner:
                yield from self._correct(mail, "spam", f"you moved it to {mail.folder}")
                continue
            self._self_training.expect(mail, "spam")
            if is_new and not is_known:
                self._delivered_to_junk.add(mail.digest)
                self._state.notice(mail.digest)
                if self._session.opinion(mail) == "ham":
                    self._state.doubt(mail.digest, Doubt.NOT_SPAM)
                    yield Misfiled.of(Lesson(mail, "spam", "automatic"))

    def in_unsure(self, scan: FolderScan) -> Iterator[Lesson]:
        """Record the new messages in the unsure folder. They are not used for training."""
        for mail in self._session.read(scan.folder.name, scan.arrivals()):
            self._session.mark_examined(mail, None)
        return iter(())

    def in_kept_folder(self, mail: Mail) -> list[Lesson] | None:
        """Return the lessons for a message that is new in the inbox or another ham folder.

        Return None if the owner has not brought it back from Junk or the unsure folder.
        """
        if self._state.status(mail.digest) not in AWAY:
            return None
        if self._session.is_filed_spam(mail):
            self._session.mark_examined(mail, None)
            return []
        if mail.folder != INBOX and mail.digest in self._delivered_to_junk:
            # A rule filed a copy on delivery, which will still be here when Junk is emptied.
            return None
        if not self._session.is_away(mail.digest):
            if self._session.roles.is_all_mail(mail.folder) and self._session.other_labels.rule_out(mail):
                return None
            self._session.mark_examined(mail, Status.RESCUED)
            return self._correct(mail, "ham", f"you moved it {'back ' * (mail.folder == INBOX)}to {mail.folder}")
        # A copy keeps the time of its arrival, or is marked by a synchroniser; the same text sent again is neither.
        if mail.is_altered or self._state.has_arrival(mail.digest, mail.arrived):
            # It was copied back, and has yet to be deleted from Junk.
            self._session.unfinished.add(mail.folder)
            return []
        return None

    def _meaning(self, gained: int, folder: str, digest: bytes | None) -> Label | None:
        """Return the label that the owner gave by adding these keywords, if they are the owner's.

        Mail apps have filters of their own, which mark much of the inbox as not junk, and in Thunderbird as Junk too.
        """
        if gained & JUNK:
            return "spam"
        if folder == self._session.roles.junk:
            return "ham" if gained & (NOT_JUNK | THUNDERBIRD_NOT_JUNK) else None
        if not gained & NOT_JUNK:
            return None
        undoes_junk = digest and self._session.lessons.learned_as(digest) == ("spam", "person")
        return "ham" if folder == self._session.roles.unsure or undoes_junk else None

    def _accept_keywords(self, scan: FolderScan, uid: int) -> None:
        self._state.set_keywords(scan.folder.name, {uid: scan.contents.keywords[uid]})
        if scan.gained[uid] & NOT_JUNK and scan.examined.get(uid):
            self._state.mark_not_junk(scan.examined[uid])

    def _status_in(self, mail: Mail) -> Status | None:
        """Return the status that a message gets by being found in its folder, or None if it keeps the one it has."""
        if mail.folder == self._session.roles.junk:
            return None if self._state.status(mail.digest) in IN_JUNK else Status.JUNKED
        return None if mail.folder == self._session.roles.unsure else Status.LEFT

    def _correct(self, mail: Mail, label: Label, reason: str) -> list[Lesson]:
        is_new = self._session.lessons.learned_as(mail.digest) != (label, "person")
        return [Lesson(mail, label, "person", reason)] if is_new else []
