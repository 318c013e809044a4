"""One sweep: learn the owner's corrections, judge the new mail, and move the spam."""

from collections.abc import Iterator
from typing import NamedTuple

from spamnb import limits
from spamnb.errors import SpamnbError, describe
from spamnb.items import Label, Skip
from spamnb.mail import headers
from spamnb.mail.canonical import canonical
from spamnb.mail.charsets import decode_header
from spamnb.mailboxes import moves
from spamnb.mailboxes.account import Account
from spamnb.mailboxes.lessons import Lessons, source_of
from spamnb.mailboxes.mailbox import INBOX, Folder, Mail, Mailbox
from spamnb.mailboxes.state import AWAY, Move, State, Status
from spamnb.verdict import Verdict

# New mail is read for corrections before any is judged. Past this, it is fetched again to be judged.
_KEPT_BYTES = 32 * limits.MB


class Correction(NamedTuple):
    source: str
    subject: str
    label: Label


class Decision(NamedTuple):
    source: str
    subject: str
    verdict: Verdict
    target: str | None


Event = Correction | Decision | Move | Skip


class Sweep:
    def __init__(self, mailbox: Mailbox, account: Account, state: State, lessons: Lessons) -> None:
        self._mailbox, self._state, self._lessons = mailbox, state, lessons
        self._names = {"spam": mailbox.junk_folder(account.junk)}
        if account.unsure_folder:
            self._names["unsure"] = mailbox.existing(account.unsure_folder)
            if self._names["unsure"] in (INBOX, self._names["spam"]):
                raise SpamnbError("the unsure folder must be neither the inbox nor Junk")
        self._away: dict[Folder, dict[int, bytes]] = {}
        self._to_judge: dict[int, Mail | None] = {}
        self.inbox = Folder(INBOX, 0, 0)

    def plan(self) -> Iterator[Event]:
        """Changes nothing on the server."""
        for verdict, name in self._names.items():
            yield from self._survey_target(verdict, name)
        yield from self._survey_inbox()
        self._lessons.save()
        yield from self._lessons.skipped
        yield from self._judge()
        self._state.commit()

    def move(self) -> Iterator[Event]:
        return moves.carry_out(self._mailbox, self._state, self.inbox, self._away)

    def _survey_target(self, verdict: str, name: str) -> Iterator[Event]:
        folder = self._mailbox.open(name)
        first_new = self._state.enter(folder)
        present = self._mailbox.search("UNDELETED")
        held = self._away[folder] = self._state.examined(folder, present)
        for mail in self._mailbox.fetch(uid for uid in present - held.keys() if uid >= first_new):
            held[mail.uid] = mail.digest
            status = self._state.status(mail.digest)
            if verdict != "spam" or status in (Status.MOVED, Status.JUNKED):
                self._state.note(folder, mail, None)
                continue
            self._state.note(folder, mail, Status.JUNKED)
            # Mail that came straight to Junk, and that nobody has looked at, is another filter's verdict.
            if status or mail.was_looked_at or self._lessons.label(mail.digest):
                yield from self._correct(folder, mail, "spam")

    def _survey_inbox(self) -> Iterator[Event]:
        inbox = self.inbox = self._mailbox.open(INBOX)
        first_new = self._state.enter(inbox)
        present, unread = self._mailbox.search("UNDELETED"), self._mailbox.search("UNDELETED", "UNSEEN")
        new = present - self._state.examined(inbox, present).keys()
        still_away = {digest for held in self._away.values() for digest in held.values()}
        renumbered = {move.digest: move for move in self._state.planned() if move.validity != inbox.validity}
        kept = 0
        for mail in self._mailbox.fetch(uid for uid in new if uid in unread or uid >= first_new):
            status = self._state.status(mail.digest)
            if move := renumbered.get(mail.digest):
                self._state.finish(move)
                self._state.plan(move._replace(validity=inbox.validity, uid=mail.uid))
                self._state.note(inbox, mail, None)
            elif status in AWAY and mail.digest not in still_away:
                self._state.note(inbox, mail, Status.RESCUED)
                yield from self._correct(inbox, mail, "ham")
            elif status in AWAY and self._state.is_same_delivery(mail):
                # The owner's mail app has copied it back, and has yet to delete it from Junk.
                continue
            elif mail.uid in unread and status not in (Status.LEFT, Status.RESCUED):
                kept += len(mail.raw)
                self._to_judge[mail.uid] = mail if kept <= _KEPT_BYTES else None
            else:
                self._state.note(inbox, mail, None if status else Status.LEFT)

    def _correct(self, folder: Folder, mail: Mail, label: Label) -> Iterator[Event]:
        if self._lessons.label(mail.digest) != label:
            self._lessons.add(folder, mail, label)
            yield Correction(source_of(folder, mail), _subject(mail), label)

    def _judge(self) -> Iterator[Event]:
        engine = self._lessons.engine
        reason = engine.reason_to_abstain()
        if reason and self._to_judge:
            yield Skip(INBOX, f"new mail waits until the model can judge it: {reason}", True)
            return
        for mail in self._mail_to_judge():
            source, status = source_of(self.inbox, mail), None if self._state.status(mail.digest) else Status.LEFT
            try:
                if not mail.raw:
                    raise SpamnbError(limits.MESSAGE_TOO_LARGE)
                verdict = engine.classify(mail.raw)
            except Exception as error:
                self._state.note(self.inbox, mail, status)
                yield Skip(source, f"left unjudged: {describe(error)}", True)
                continue
            # A person's label wins over the model's.
            target = None if self._lessons.label(mail.digest) == "ham" else self._names.get(verdict.label)
            if target:
                status = Status.MOVED if verdict.label == "spam" else Status.SET_ASIDE
                self._state.plan(Move(self.inbox.validity, mail.uid, mail.digest, Folder(target, 0, 0)))
            self._state.note(self.inbox, mail, status)
            yield Decision(source, _subject(mail), verdict, target)

    def _mail_to_judge(self) -> Iterator[Mail]:
        yield from filter(None, self._to_judge.values())
        yield from self._mailbox.fetch(uid for uid, mail in self._to_judge.items() if mail is None)


def _subject(mail: Mail) -> str:
    fields, _ = headers.split(canonical(mail.raw[: limits.HEADER_BYTES // 2]))
    value = next((value for name, value in fields if name == b"subject"), b"")
    return " ".join(decode_header(value[: limits.HEADER_VALUE_BYTES]).split())
