"""One sweep: learn the owner's corrections, judge the new mail, and move the spam."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from spamnb import limits
from spamnb.errors import ModelError, UnreachableError, describe
from spamnb.items import Skip
from spamnb.mail.email import Email
from spamnb.mailboxes import moves
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.corrections import Corrections
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.mailbox import INBOX, Folder
from spamnb.mailboxes.quiet import QuietLearning
from spamnb.mailboxes.state import Move, Status
from spamnb.mailboxes.visit import Survey, Visit
from spamnb.verdict import Verdict

# New mail is read for corrections before any is judged. Past this, it is fetched again to be judged.
_KEPT_BYTES = 32 * limits.MB


class Decision(NamedTuple):
    source: str
    subject: str
    verdict: Verdict
    target: str | None


Event = Lesson | Decision | Move | Skip


class Sweep:
    def __init__(self, visit: Visit, quiet_days: float | None) -> None:
        self._visit, self._state, self._roles = visit, visit.state, visit.roles
        self._quiet = QuietLearning(visit, quiet_days)
        self._corrections = Corrections(visit, self._quiet)
        self._to_judge: dict[int, Mail | None] = {}
        self._looked_at: list[tuple[Survey, bytes]] = []
        self.inbox = Folder(INBOX, 0, 0)

    def plan(self) -> Iterator[Event]:
        """Changes nothing in the mailbox."""
        yield from self._look_at_targets()
        yield from self._look_at(INBOX, self._in_inbox)
        for name in self._roles.ham:
            if name != INBOX and name not in self._roles.sent:
                yield from self._look_at(name, self._in_archive, with_keywords=False)
        # After the inbox, so that whatever a new message answers is known.
        self._visit.read_sent()
        self._visit.lessons.save()
        yield from self._judge()
        yield from self._conclude()

    def move(self) -> Iterator[Event]:
        has_moved = False
        for move in moves.carry_out(self._visit):
            has_moved = True
            yield move
        if has_moved:
            # Their days in Junk begin now, and the next sweep finds nothing to read.
            yield from self._look_at_targets()
        yield from self._conclude()

    def _look_at_targets(self) -> Iterator[Event]:
        yield from self._look_at(self._roles.junk, self._corrections.in_junk)
        if self._roles.unsure:
            yield from self._look_at(self._roles.unsure, self._corrections.in_unsure)

    def _look_at(
        self, name: str, in_new_mail: Callable[[Survey], Iterable[Lesson]], *, with_keywords: bool = True
    ) -> Iterator[Event]:
        signature = self._visit.mailbox.signature(name, with_keywords=with_keywords)
        if self._state.is_settled(name, signature) and not self._quiet.due(name):
            return
        survey = self._visit.survey(name)
        self._quiet.set_clocks(survey)
        for find in (self._corrections.in_place, self._quiet.lessons, in_new_mail):
            for lesson in find(survey):
                self._visit.lessons.add(lesson)
                yield lesson
        self._looked_at.append((survey, signature))

    def _conclude(self) -> Iterator[Event]:
        for survey, signature in self._looked_at:
            self._quiet.set_clocks(survey)
            if survey.folder.name not in self._visit.unfinished:
                self._state.settle(survey.folder.name, signature)
        self._looked_at.clear()
        self._visit.lessons.save()
        yield from self._visit.lessons.skipped
        self._visit.lessons.skipped.clear()

    def _in_inbox(self, survey: Survey) -> Iterator[Lesson]:
        inbox = self.inbox = survey.folder
        unread, kept = survey.contents.unread, 0
        renumbered = [move for move in self._state.planned() if move.validity != inbox.validity]
        for mail in self._visit.read(INBOX, survey.arrivals() | (survey.unexamined() & unread)):
            if move := next((move for move in renumbered if move.digest == mail.digest), None):
                renumbered.remove(move)
                self._state.finish(move)
                self._state.plan(move._replace(validity=inbox.validity, uid=mail.uid))
                self._visit.note(mail, None)
            elif (lessons := self._corrections.of_kept(mail, survey)) is not None:
                yield from lessons
            elif mail.uid in unread and self._state.status(mail.digest) not in (Status.LEFT, Status.RESCUED):
                kept += len(mail.raw)
                self._to_judge[mail.uid] = mail if kept <= _KEPT_BYTES else None
            else:
                self._leave(mail)
        for move in renumbered:
            self._state.finish(move)

    def _in_archive(self, survey: Survey) -> Iterator[Lesson]:
        for mail in self._visit.read(survey.folder.name, survey.arrivals()):
            if (lessons := self._corrections.of_kept(mail, survey)) is None:
                self._leave(mail)
            else:
                yield from lessons

    def _leave(self, mail: Mail) -> None:
        self._visit.note(mail, None if self._state.status(mail.digest) else Status.LEFT)
        self._quiet.expect(mail, "ham")

    def _judge(self) -> Iterator[Event]:
        if self._to_judge and (reason := self._visit.engine.reason_to_abstain()):
            self._visit.unfinished.add(INBOX)
            yield Skip(INBOX, f"new mail waits until the model can judge it: {reason}", True)
            return
        for mail in self._mail_to_judge():
            email = Email(mail.raw, self._visit.envelope(self.inbox.validity, mail.uid, mail.digest))
            try:
                verdict = self._visit.engine.classify(email)
            except (ModelError, UnreachableError):
                raise
            except Exception as error:
                self._leave(mail)
                yield Skip(mail.source, f"left unjudged: {describe(error)}", True)
                continue
            target = {"spam": self._roles.junk, "unsure": self._roles.unsure}.get(verdict.label)
            if target:
                self._state.plan(Move(self.inbox.validity, mail.uid, mail.digest, Folder(target, 0, 0)))
                self._visit.note(mail, Status.MOVED if verdict.label == "spam" else Status.SET_ASIDE)
            else:
                self._leave(mail)
            yield Decision(mail.source, email.header_text(b"subject"), verdict, target)

    def _mail_to_judge(self) -> Iterator[Mail]:
        yield from filter(None, self._to_judge.values())
        not_kept = [uid for uid, mail in self._to_judge.items() if mail is None]
        if not_kept and self._visit.mailbox.open(INBOX).validity == self.inbox.validity:
            yield from self._visit.read(INBOX, not_kept)
