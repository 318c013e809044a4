"""Learns from how a mailbox is sorted now."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import TypeVar

from spamnb.items import Label, Origin, Skip
from spamnb.mailboxes import housekeeping, junk_keywords
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.corrections import was_seen_elsewhere
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.mailbox import INBOX, Contents, FolderError
from spamnb.mailboxes.misfiled import Candidates, Misfiled, Progress
from spamnb.mailboxes.session import FolderScan, Session
from spamnb.mailboxes.state import AWAY, Doubt, Status

T = TypeVar("T")


def learn_folders(session: Session, limit: int, progress: Progress) -> list[Misfiled]:
    """Learn the newest `limit` spam and as many ham, and return the messages that were left out as misfiled."""
    housekeeping.notice_renamed_targets(session)
    with closing(Training(session, progress, trusts_folders=session.choices.trust_folders)) as training:
        try:
            # Ham comes last, so that it wins for a message that is in both.
            _gather(session, training, session.roles.spam, "spam", limit)
            _gather(session, training, session.roles.ham, "ham", limit)
        except Exception:
            # What was fetched before a connection failed need not be fetched again.
            list(training.finish())
            raise
        return [event for event in training.finish() if isinstance(event, Misfiled)]


def shares(sizes: Mapping[str, int], limit: int) -> dict[str, int]:
    """Divide a limit equally among folders. A small one is taken whole, and the rest share what it leaves."""
    given = {}
    for place, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
        given[name] = min(sizes[name], limit // (len(sizes) - place))
        limit -= given[name]
    return given


def _gather(session: Session, training: "Training", names: list[str], label: Label, limit: int) -> None:
    sizes = {}
    for name in names:
        try:
            sizes[name] = len(training.fit(name, session.scan(name).contents, label))
        except FolderError as error:
            if name in (INBOX, session.roles.junk):
                raise
            session.lessons.skipped.append(Skip(name, str(error), True))
            session.unfinished.add(name)
    share = shares(sizes, limit)
    for name in filter(share.get, names):
        scan = session.scan(name)
        if label == "ham" and name != INBOX:
            housekeeping.notice_emptied_junk(session, scan)
        if name in session.roles.ham or label == "spam":
            training.gather(scan, label, training.unlearned(scan, label, share[name]))


def _unshown(things: Iterable[T], _doing: str, _total: int) -> Iterator[T]:
    return iter(things)


class Training:
    """Gathers messages from folders, and then learns those that are not clearly misfiled.

    With `is_automatic`, nobody asked for it, and so nothing in Junk is more than another filter's opinion.
    """

    def __init__(
        self,
        session: Session,
        progress: Progress = _unshown,
        *,
        trusts_folders: bool = False,
        is_automatic: bool = False,
    ) -> None:
        self._session, self._state, self._progress = session, session.state, progress
        self._trusts_folders, self._is_automatic = trusts_folders, is_automatic
        self._candidates = Candidates(session.state.folder)
        self._left_out: dict[bytes, Misfiled] = {}
        has_model = session.engine.admin.exists() or session.engine.admin.has_base()
        self._can_judge = has_model and not session.engine.reason_to_abstain()

    def close(self) -> None:
        """Drop what was gathered."""
        self._candidates.close()

    def fit(self, name: str, contents: Contents, label: Label) -> set[int]:
        """Return the UIDs of a folder's messages that may be learned with its label."""
        # Nobody has looked at unread inbox mail, so it may be spam. In other folders, the owner's rules chose it.
        is_unsorted = label == "ham" and (name == INBOX or self._session.roles.is_all_mail(name))
        sorted_mail = contents.present - contents.unread if is_unsorted else contents.present
        return sorted_mail - junk_keywords.against(contents.keywords, label)

    def unlearned(self, scan: FolderScan, label: Label, most: int) -> list[int]:
        """Return the UIDs, among a folder's `most` newest that are fit, that are still to be fetched."""
        newest = sorted(self.fit(scan.folder.name, scan.contents, label))[-most:]
        return [uid for uid in newest if uid not in scan.examined or self._is_unlearned(scan.examined[uid], label)]

    def gather(self, scan: FolderScan, label: Label, uids: list[int]) -> None:
        """Fetch messages from the open folder. The owner's corrections among them are learned without a check."""
        name = scan.folder.name
        for mail in self._progress(self._session.read(name, uids), f"Fetching {name}", len(uids)):
            origin = self._spam_origin(mail, scan) if label == "spam" else self._ham_origin(mail, scan)
            if origin:
                self._take(Lesson(mail, label, origin, f"you moved it to {name}" if origin == "person" else ""))

    def finish(self) -> Iterator[Lesson | Misfiled]:
        """Check what was gathered and learn it. Yield each of those lessons, and then what was left out."""
        misfiled = self._candidates.misfiled(self._session.engine, self._progress)
        for lesson in self._progress(self._candidates.lessons(), "Learning", len(self._candidates)):
            if lesson.mail.digest in misfiled:
                self._leave_out(lesson)
                continue
            if lesson.origin == "automatic":
                lesson = lesson._replace(reason=f"another filter put it in {lesson.mail.folder}")
            self._session.lessons.add(lesson)
            yield lesson
        self._session.lessons.save()
        yield from self._left_out.values()

    def _is_unlearned(self, digest: bytes, label: Label) -> bool:
        """Return whether an examined message is still to be learned, as only a sweep saw it or the model is new."""
        if not digest or self._session.lessons.learned_as(digest):
            return False
        status, is_doubted = self._state.status(digest), self._state.has_doubt(digest, Doubt.about(label))
        if label == "spam":
            return status is Status.JUNKED and not (is_doubted and self._is_automatic)
        if status in AWAY:
            return self._is_gathered_from_junk(digest) and not is_doubted
        return not self._candidates.held(digest)

    def _is_gathered_from_junk(self, digest: bytes) -> bool:
        held = self._candidates.held(digest)
        return held is not None and (held.label, held.origin) == ("spam", "training")

    def _spam_origin(self, mail: Mail, scan: FolderScan) -> Origin | None:
        """Record a message of a junk folder. Return the origin to learn it with, or None to pass it over."""
        is_new, learned = mail.uid >= scan.first_new, self._session.lessons.learned_as(mail.digest)
        if mail.uid not in scan.examined:
            is_moved_by_owner = is_new and was_seen_elsewhere(self._session, mail.digest)
            is_moved_by_spamnb = self._state.status(mail.digest) is Status.MOVED
            self._session.mark_examined(mail, None if is_moved_by_spamnb else Status.JUNKED)
            if is_moved_by_owner:
                return "person"
            if is_moved_by_spamnb:
                return None
        if learned and (learned.label == "spam" or learned.origin == "person"):
            return None
        return "automatic" if (is_new or self._is_automatic) and not self._trusts_folders else "training"

    def _ham_origin(self, mail: Mail, scan: FolderScan) -> Origin | None:
        """Record a message of a ham folder. Return the origin to learn it with, or None to pass it over."""
        status, learned = self._state.status(mail.digest), self._session.lessons.learned_as(mail.digest)
        if self._session.other_labels.rule_out(mail):
            if status not in AWAY and mail.uid not in scan.contents.unread:
                self._state.mark_examined(mail.folder, mail.uid, b"")
            return None
        if self._candidates.held(mail.digest):
            # It is under two labels, or in Junk too. Ham wins, unless a rule has filed a copy of newly junked mail.
            self._session.mark_examined(mail, None)
            return "training" if self._is_gathered_from_junk(mail.digest) else None
        if status in AWAY and self._session.is_away(mail.digest):
            return None
        if self._session.is_filed_spam(mail):
            self._session.mark_examined(mail, None)
            return None
        if status in AWAY and mail.uid >= scan.first_new:
            self._session.mark_examined(mail, Status.RESCUED)
            return "person"
        if status in AWAY:
            self._session.mark_examined(mail, Status.LEFT)
        else:
            self._session.mark_kept(mail)
        if learned is None or learned.origin == "automatic":
            return "training"
        # An explicit spam label outranks the mere fact that the message was read.
        return "training" if status in AWAY and learned == ("spam", "training") else None

    def _take(self, lesson: Lesson) -> None:
        digest = lesson.mail.digest
        if lesson.origin == "person" or self._trusts_folders or self._state.status(digest) is Status.RESCUED:
            self._candidates.drop(digest)
            self._session.lessons.add(lesson)
        elif self._state.has_doubt(digest, Doubt.about(lesson.label)) or self._is_overruled(lesson):
            self._leave_out(lesson)
        else:
            self._candidates.add(lesson)

    def _is_overruled(self, lesson: Lesson) -> bool:
        """Return whether it may be only another filter's opinion, of a message that the model calls ham."""
        if lesson.label != "spam" or not self._can_judge:
            return False
        # What was learned as ham and is now in Junk was moved there by its owner.
        was_moved = lesson.origin == "training" and self._session.lessons.learned_as(lesson.mail.digest) is not None
        return not was_moved and self._session.opinion(lesson.mail) == "ham"

    def _leave_out(self, lesson: Lesson) -> None:
        self._state.doubt(lesson.mail.digest, Doubt.about(lesson.label))
        self._left_out.setdefault(lesson.mail.digest, Misfiled.of(lesson))
