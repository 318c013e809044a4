"""One sweep: learn the owner's corrections, judge the new mail, and move the spam."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from spamnb import limits
from spamnb.errors import LostModelError, ModelError, UnreachableError, describe
from spamnb.items import Skip
from spamnb.mail.email import Email
from spamnb.mailboxes import housekeeping, moves, refiling, starting
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.corrections import Corrections
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.mailbox import INBOX, Folder, FolderError
from spamnb.mailboxes.misfiled import Misfiled
from spamnb.mailboxes.self_training import SelfTraining
from spamnb.mailboxes.session import NEWEST, FolderScan, Session
from spamnb.mailboxes.state import Doubt, Move, Status
from spamnb.verdict import Verdict

# All new mail is read for corrections before any is judged. This much stays in memory, and the rest is fetched again.
_KEPT_BYTES = 32 * limits.MB


class Decision(NamedTuple):
    """The verdict on a new message, and the folder that it will be moved to, if any."""

    source: str
    subject: str
    verdict: Verdict
    target: str | None


Event = Lesson | Decision | Misfiled | Move | Skip


class Sweep:
    """One pass over a mailbox: call `plan`, and then `move` unless it is a dry run."""

    def __init__(self, session: Session, self_training_days: float | None) -> None:
        self._session, self._state, self._roles = session, session.state, session.roles
        self._self_training = SelfTraining(session, self_training_days)
        self._corrections = Corrections(session, self._self_training)
        self._to_judge: dict[int, Mail | None] = {}
        self._arrived: dict[int, Mail] = {}
        """Those to judge that are new in this sweep, without their bytes."""
        self._scanned: list[tuple[FolderScan, bytes]] = []
        self.inbox = Folder(INBOX, 0, 0)

    def plan(self) -> Iterator[Event]:
        """Learn the corrections, judge the new mail and plan its moves, without changing the mailbox."""
        housekeeping.notice_renamed_targets(self._session)
        yield from self._scan_targets()
        yield from self._scan_folder(INBOX, self._in_inbox)
        for name in self._roles.ham:
            if name != INBOX and name not in self._roles.sent:
                try:
                    yield from self._scan_folder(name, self._in_other_folder, with_keywords=False)
                except FolderError as error:
                    yield Skip(name, str(error), True)
        # Sent mail is read after the inbox, so that any message that a new one replies to is already known.
        # While the model is missing, it stays unread, and a later sweep reads it.
        with suppress(LostModelError):
            self._session.read_sent()
        self._session.lessons.save()
        yield from self._session.lessons.caught_up()
        if self._session.engine.admin.is_lost():
            # With Redis there is no copy to classify with. This then raises LostModelError, and the watch waits.
            self._session.engine.require_model()
            waiting = "mail is still sorted, and corrections wait until the model is back"
            yield Skip(self._session.engine.name, f"the model has gone; {waiting}", True)
        yield from starting.start_if_ready(self._session)
        yield from self._judge()
        yield from self._finish()

    def move(self) -> Iterator[Event]:
        """Create the unsure folder if it is missing, and carry out the planned moves."""
        if self._roles.unsure and self._roles.unsure not in self._roles.found:
            self._session.mailbox.create(self._roles.unsure)
            self._roles.found[self._roles.unsure] = None
            yield from self._scan_folder(self._roles.unsure, self._corrections.in_unsure)
        refiling.finish_interrupted(self._session.mailbox, self._state)
        has_moved = False
        for move in moves.carry_out(self._session):
            has_moved = True
            yield move
        if has_moved:
            # Scan the moved messages now, so that their timers start and the next sweep has nothing to fetch.
            yield from self._scan_targets()
        yield from self._finish()

    def _scan_targets(self) -> Iterator[Event]:
        yield from self._scan_folder(self._roles.junk, self._corrections.in_junk)
        if self._roles.unsure and self._roles.unsure in self._roles.found:
            yield from self._scan_folder(self._roles.unsure, self._corrections.in_unsure)

    def _scan_folder(
        self, name: str, in_new_mail: Callable[[FolderScan], Iterable[Event]], *, with_keywords: bool = True
    ) -> Iterator[Event]:
        signature = self._session.mailbox.signature(name, with_keywords=with_keywords)
        if self._state.is_up_to_date(name, signature) and not self._self_training.due(name):
            return
        scan = self._session.scan(name)
        self._self_training.update_timers(scan)
        for find in (self._corrections.in_place, self._self_training.lessons, in_new_mail):
            for event in find(scan):
                if isinstance(event, Lesson):
                    self._session.lessons.add(event)
                yield event
        self._scanned.append((scan, signature))

    def _finish(self) -> Iterator[Event]:
        for scan, signature in self._scanned:
            self._self_training.update_timers(scan)
            if scan.folder.name not in self._session.unfinished:
                self._state.mark_up_to_date(scan.folder.name, signature)
        self._scanned.clear()
        self._session.lessons.save()
        yield from self._session.lessons.skipped
        self._session.lessons.skipped.clear()

    def _in_inbox(self, scan: FolderScan) -> Iterator[Lesson]:
        inbox = self.inbox = scan.folder
        unread, kept = scan.contents.unread, 0
        renumbered = [move for move in self._state.planned() if move.validity != inbox.validity]
        self._to_judge = dict.fromkeys(self._state.waiting(INBOX) & unread)
        for mail in self._session.read(INBOX, scan.arrivals() | (scan.unexamined() & unread)):
            if move := next((move for move in renumbered if move.digest == mail.digest), None):
                renumbered.remove(move)
                self._state.finish(move)
                self._state.plan(move._replace(validity=inbox.validity, uid=mail.uid))
                self._session.mark_examined(mail, None)
            elif (lessons := self._corrections.in_kept_folder(mail)) is not None:
                yield from lessons
            elif mail.uid in unread and self._state.status(mail.digest) not in (Status.LEFT, Status.RESCUED):
                kept += len(mail.raw)
                self._arrived[mail.uid] = mail._replace(raw=b"")
                self._to_judge[mail.uid] = mail if kept <= _KEPT_BYTES else None
            else:
                self._leave(mail)
        for move in renumbered:
            self._state.finish(move)

    def _in_other_folder(self, scan: FolderScan) -> Iterator[Lesson]:
        name = scan.folder.name
        housekeeping.notice_emptied_junk(self._session, scan)
        # A folder that was renamed is new as a whole, and may be large.
        for mail in self._session.read(name, scan.arrivals() & scan.newest(NEWEST)):
            if (lessons := self._corrections.in_kept_folder(mail)) is not None:
                yield from lessons
            elif self._roles.is_all_mail(name) and self._state.status(mail.digest) is not Status.LEFT:
                # It may be sent mail, so self-training must not learn it.
                self._session.mark_kept(mail)
            else:
                self._leave(mail)

    def _leave(self, mail: Mail) -> None:
        self._session.mark_kept(mail)
        self._self_training.expect(mail, "ham")

    def _judge(self) -> Iterator[Event]:
        for mail in self._arrived.values():
            # Mail that has left another folder for the inbox was moved by its owner. If it is in both, as with
            # Gmail's labels, it may be a delivery that the last sweep saw only there.
            others = (name for name in self._roles.ham if name != INBOX)
            is_filed = self._state.status(mail.digest) is Status.FILED
            if is_filed and not self._state.is_in_or_bound_for(others, mail.digest):
                del self._to_judge[mail.uid]
                self._leave(mail)
        if self._session.engine.reason_to_abstain():
            for mail in self._arrived.values():
                if mail.uid in self._to_judge:
                    self._session.mark_examined(mail, Status.WAITING)
            if self._to_judge:
                self._session.unfinished.add(INBOX)
            needed = starting.what_is_needed(self._session)
            yield Skip(INBOX, f"new mail waits, because the model has learned too little: {needed}", True)
            return
        for mail in self._mail_to_judge():
            email = Email(mail.raw, self._session.envelope(self.inbox.validity, mail.uid, mail.digest))
            try:
                verdict = self._session.engine.classify(email)
            except (ModelError, UnreachableError):
                raise
            except Exception as error:
                self._leave(mail)
                yield Skip(mail.source, f"could not be classified: {describe(error)}", True)
                continue
            target = {"spam": self._roles.junk, "unsure": self._roles.unsure}.get(verdict.label)
            if verdict.label == "unsure":
                self._state.doubt(mail.digest, Doubt.UNSURE)
            if target:
                self._state.plan(Move(self.inbox.validity, mail.uid, mail.digest, Folder(target, 0, 0)))
                self._session.mark_examined(mail, Status.MOVED if verdict.label == "spam" else Status.SET_ASIDE)
            else:
                self._leave(mail)
            yield Decision(mail.source, email.header_text(b"subject"), verdict, target)

    def _mail_to_judge(self) -> Iterator[Mail]:
        yield from filter(None, self._to_judge.values())
        not_kept = [uid for uid, mail in self._to_judge.items() if mail is None]
        if not_kept and self._session.mailbox.open(INBOX).validity == self.inbox.validity:
            yield from self._session.read(INBOX, not_kept)
