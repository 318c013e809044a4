"""Labels an account's messages, classifies its other unsure mail again (settles it), and undoes both."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from spamnb.accounts.desk.account import Access, DeskAccount
from spamnb.accounts.desk.entries import name_of
from spamnb.engine import Engine, Entry, Identity
from spamnb.items import Envelope, Label
from spamnb.lists import Lists
from spamnb.mail.addresses import addresses
from spamnb.mail.canonical import digest as digest_of
from spamnb.mail.email import Email
from spamnb.mailboxes import copies, finding, refiling
from spamnb.mailboxes.finding import Found
from spamnb.mailboxes.lessons import Lesson, WriteBatch
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.refiling import Refiling
from spamnb.mailboxes.roles import Roles
from spamnb.mailboxes.state import AWAY, IN_JUNK, Doubt, State, Status

_REASONS: dict[Label, str] = {"ham": "you marked it as wanted", "spam": "you marked it as spam"}


class _Before(NamedTuple):
    """What an undo needs to know of one message."""

    copies: list[Found]
    status: Status
    doubts: list[Doubt]
    target: str
    """The folder that it belongs in."""
    entries: dict[bytes, Entry | None]
    """What the model had, by the digest of each of its forms."""
    label: Label | None
    """What it was taught as; None if it was only judged again."""


@dataclass
class Act:
    """One visit to an account, which labels or settles messages.

    It is filled in step by step, so that what was done before a failure can be undone too.
    """

    account: str
    via: str
    messages: dict[bytes, _Before] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    protections: tuple[dict[Identity, tuple[bytes, ...]], ...] = ({}, {})
    """The protected senders before and after."""
    start: float = 0
    end: float = 0

    def taught(self) -> list[bytes]:
        """Return the messages that got a label."""
        return [digest for digest, before in self.messages.items() if before.label]

    def junked(self) -> list[bytes]:
        """Return the messages that went to Junk without a label."""
        return [digest for digest, before in self.messages.items() if not before.label and before.target != INBOX]


def label(account: DeskAccount, act: Act, digests: Collection[bytes], label: Label) -> None:
    """Teach messages as their owner, and move each to where it belongs."""
    engine = account.engine
    with account.changing() as access:
        found = _find(access, engine, digests, act.notes)
        for digest, its_copies in found.items():
            if not its_copies[0].is_on_record:
                act.notes.append(f"{_named(engine, digest, its_copies)} had been moved to {its_copies[0].mail.folder}.")
        befores = {
            digest: _before(access, engine, found[digest], label, is_taught=True)
            for digest in digests
            if digest in found
        }
        act.start, protections = time.time(), engine.admin.protections()
        try:
            # The lesson comes first: if the run ends here, it is not lost, and no sweep learns it a second time.
            batch = WriteBatch(engine, access.state, act.via)
            for its_copies in found.values():
                batch.add(Lesson(its_copies[0].mail, label, "person", _REASONS[label]))
            batch.save()
            refused = {skip.source: skip.reason for skip in batch.skipped}
            for digest, before in befores.items():
                if reason := refused.get(before.copies[0].mail.source):
                    act.notes.append(f"{_named(engine, digest, before.copies)} cannot be learned: {reason}.")
                else:
                    act.messages[digest] = before
            act.protections = protections, engine.admin.protections()
            act.notes += _contradicting(account.lists(), act.messages.values(), label)
            _file(access, engine, act)
        finally:
            act.end = time.time()


def covered_by(entry: str, account: DeskAccount, digests: list[bytes]) -> list[bytes]:
    """Return those of some fetched messages that have a sender whom this entry of a list covers."""
    lists = account.lists()
    return [digest for digest in digests if any(entry in one for one in _entries_by_sender(lists, account.raw(digest)))]


def settle(account: DeskAccount, act: Act, digests: Collection[bytes]) -> None:
    """Judge unsure messages again, and treat those that are now sure as a sweep treats new mail."""
    engine = account.engine
    with account.changing() as access:
        act.start, state = time.time(), access.state
        try:
            for digest, found in _find(access, engine, digests, []).items():
                known = tuple(copies.digests(state, digest))
                learned, mail = engine.learned_as(known), found[0].mail
                is_sorted = not found[0].is_on_record or mail.folder not in (INBOX, access.roles.unsure)
                if is_sorted or (learned and learned.origin != "automatic"):
                    continue
                label = engine.classify(Email(mail.raw, Envelope(copies=known))).label
                is_unseen = all(copy.is_unread for copy in found) and not state.was_called_not_junk(digest)
                # As in a sweep, mail that its owner has read is never junked.
                if label == "unsure" or (label == "spam" and not is_unseen):
                    continue
                # This time the verdict goes on record.
                engine.classify(Email(mail.raw, Envelope(copies=known, via=act.via, source=mail.source)))
                sure: Label = "spam" if label == "spam" else "ham"
                act.messages[digest] = _before(access, engine, found, sure, is_taught=False)
                state.settle_doubts(digest, [Doubt.UNSURE])
            _file(access, engine, act)
            account.records().note_junked(len(act.junked()))
        finally:
            act.end = time.time()


def undo(account: DeskAccount, act: Act) -> tuple[list[bytes], list[str]]:
    """Put the mailbox, its state, the model and the history back. Return the messages that were, and any notes."""
    engine, notes = account.engine, list[str]()
    with account.changing() as access:
        state, undone = access.state, {}
        for digest, before in act.messages.items():
            learned = engine.learned_as(copies.digests(state, digest))
            if (learned.label if learned and learned.origin == "person" else None) == before.label:
                undone[digest] = before
            elif before.label:
                notes.append(
                    f"{_named(engine, digest, before.copies)} has been marked again since then, so it stays as it is."
                )
        found, moves = _find(access, engine, undone, notes), []
        in_place = [digest for digest in found if _is_as_left(found[digest], undone[digest])]
        for digest in found.keys() - in_place:
            name, folder = _named(engine, digest, found[digest]), found[digest][0].mail.folder
            notes.append(f"{name} has been moved to {folder} since then, so it stays there.")
        for digest in in_place:
            before = undone[digest]
            # Of several copies, the ones that were moved are the newest in their folder.
            moved = sorted((one.mail for one in found[digest] if one.mail.folder == before.target), reverse=True)
            origins = [copy.mail.folder for copy in _misplaced(before, access.roles)]
            moves += [Refiling(mail, origin, before.status) for mail, origin in zip(moved, origins, strict=False)]
        refiling.refile(access.mailbox, state, [move for move in moves if move.target in access.roles.found])
        engine.restore([form for before in undone.values() for form in _forms_to_restore(state, before)])
        kept = {one for digest in act.messages.keys() - undone.keys() for one in copies.digests(state, digest)}
        engine.admin.revert_protections(act.protections[0], act.protections[1], kept)
        engine.admin.take_back_history(undone, act.via, act.start, act.end)
        for digest, before in undone.items():
            for doubt in before.doubts:
                state.doubt(digest, doubt)
            if digest in in_place:
                _restore_record(state, digest, before)
        state.commit()
    account.records().note_junked(-len(undone.keys() & act.junked()))
    return list(undone), notes


def _find(access: Access, engine: Engine, digests: Collection[bytes], notes: list[str]) -> dict[bytes, list[Found]]:
    """Return the copies of each message that can be dealt with, and add a note on each other one."""
    found: defaultdict[bytes, list[Found]] = defaultdict(list)
    for copy in finding.find(*access, digests):
        found[copy.mail.digest].append(copy)
    notes += [
        f"{_named(engine, digest, [])} is no longer in any folder that spamnb looks at, or cannot be read."
        for digest in digests
        if digest not in found
    ]
    for move in access.state.planned():
        if move.digest in found and move.target.validity:
            # It may be in both folders, and only the sweep can tell which copy is its own.
            name = _named(engine, move.digest, found.pop(move.digest))
            notes.append(f"{name} was being moved when a sweep stopped: run 'spamnb sweep', and then try again.")
    for its_copies in found.values():
        its_copies.sort(key=lambda copy: access.roles.is_all_mail(copy.mail.folder))
    return dict(found)


def _before(access: Access, engine: Engine, found: list[Found], label: Label, *, is_taught: bool) -> _Before:
    digest, state = found[0].mail.digest, access.state
    known = copies.digests(state, digest)
    return _Before(
        found,
        state.status(digest) or Status.LEFT,
        [doubt for doubt in Doubt if state.has_doubt(digest, doubt)],
        access.roles.junk if label == "spam" else INBOX,
        dict(zip(known, engine.entries(known), strict=True)),
        label if is_taught else None,
    )


def _entries_by_sender(lists: Lists, raw: bytes) -> list[list[str]]:
    """Return the entries that cover each listed sender of a message, the most exact first."""
    return list(filter(None, map(lists.entries_for, addresses(Email(raw).headers, b"from"))))


def _contradicting(lists: Lists, messages: Iterable[_Before], label: Label) -> list[str]:
    """Return a note on each entry of a list that will overrule this label in the senders' later mail."""
    deciding = {entries[0] for one in messages for entries in _entries_by_sender(lists, one.copies[0].mail.raw)}
    if label == "ham":
        key, outcome, entries = "block", "goes to Junk", deciding - lists.allow
    else:
        key, outcome, entries = "allow", "stays in your inbox", deciding & lists.allow
    return [f"Your {key} list still has {entry}, so later mail from there {outcome}." for entry in sorted(entries)]


def _misplaced(before: _Before, roles: Roles) -> list[Found]:
    """Return the copies that are to go to the message's target."""
    in_spam = [copy for copy in before.copies if copy.mail.folder in (roles.junk, *roles.spam)]
    if before.target == INBOX:
        return in_spam + [copy for copy in before.copies if copy.mail.folder == roles.unsure]
    others = [copy for copy in before.copies if copy not in in_spam]
    # At Gmail the copies are one message, which leaves all its labels when it is junked.
    return others[:1] if any(map(roles.is_all_mail, roles.found)) else others


def _file(access: Access, engine: Engine, act: Act) -> None:
    """Move the messages of an act, and put their new places on record."""
    state, moves = access.state, []
    for move in state.planned():
        if move.digest in act.messages:
            state.finish(move, was_made=False)
    for digest, before in act.messages.items():
        status, misplaced = _status_after(before), _misplaced(before, access.roles)
        moves += [Refiling(copy.mail, before.target, status) for copy in misplaced]
        if before.label and not misplaced:
            for copy in before.copies:
                state.mark_examined(copy.mail.folder, copy.mail.uid, digest)
            refiling.set_status(state, digest, status)
    state.commit()
    refiling.refile(access.mailbox, state, moves)
    for digest, (mail, target, _) in {move.mail.digest: move for move in moves}.items():
        if target in dict(finding.recorded_places(state, digest)):
            envelope = Envelope(copies=(digest,), via=act.via, source=mail.source)
            engine.record_move(envelope, target, is_by_owner=act.messages[digest].label is not None)
        else:
            name = _named(engine, digest, act.messages[digest].copies)
            act.notes.append(f"{name} left {mail.folder} before it could be moved to {target}.")


def _status_after(before: _Before) -> Status:
    if before.label is None:
        return Status.LEFT if before.target == INBOX else Status.MOVED
    if before.label == "spam":
        return before.status if before.status in IN_JUNK else Status.JUNKED
    if before.status in AWAY:
        return Status.RESCUED
    return Status.LEFT if before.status is Status.WAITING else before.status


def _is_as_left(found: list[Found], before: _Before) -> bool:
    """Return whether nobody has moved a message since the act."""
    folders = {before.target, *(copy.mail.folder for copy in before.copies)}
    return found[0].mail.folder in folders and all(copy.is_on_record for copy in found)


def _restore_record(state: State, digest: bytes, before: _Before) -> None:
    refiling.set_status(state, digest, before.status)
    # Its owner's own move is still to be learned by a sweep.
    unswept = {copy.mail.folder for copy in before.copies if not copy.is_on_record}
    for folder, uid in finding.recorded_places(state, digest):
        if folder in unswept:
            finding.forget_copy(state, folder, uid)


def _forms_to_restore(state: State, before: _Before) -> Iterable[tuple[bytes, Entry | None]]:
    forms = {digest_of(form): form for form in copies.forms(state, before.copies[0].mail)} if before.label else {}
    return [(forms[digest], entry) for digest, entry in before.entries.items() if digest in forms]


def _named(engine: Engine, digest: bytes, found: list[Found]) -> str:
    return name_of(engine, digest, found[0].mail.raw if found else b"")
