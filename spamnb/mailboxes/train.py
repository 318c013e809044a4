"""Learns from how a mailbox is sorted now."""

from collections.abc import Callable, Iterable, Iterator

from spamnb.engine import Entry
from spamnb.items import Label, Origin
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.session import Session
from spamnb.mailboxes.state import AWAY, Status

Progress = Callable[[Iterable[Mail], str], Iterator[Mail]]


def learn_folders(session: Session, limit: int, progress: Progress) -> int:
    """Learn from the spam and ham folders, and read the sent mail. Return how many sent messages were read."""
    try:
        # Ham comes last, so that it wins for a message that is in both.
        for name in session.roles.spam:
            _learn_folder(session, name, "spam", limit, progress)
        for name in session.roles.ham:
            _learn_folder(session, name, "ham", limit, progress)
        return session.read_sent(limit)
    finally:
        session.lessons.save()


def _learn_folder(session: Session, name: str, label: Label, limit: int, progress: Progress) -> None:
    scan = session.scan(name)
    present, unread, not_junk = scan.contents
    # Nobody has looked at unread inbox mail, so it may be spam.
    sorted_by_owner = present - unread if name == INBOX else present
    if label == "spam":
        sorted_by_owner = present - not_junk
    newest = sorted(sorted_by_owner)[-limit:]
    new = [uid for uid in newest if uid not in scan.examined or _is_unlearned(session, scan.examined[uid], label)]
    for mail in progress(session.read(name, new), f"Fetching {name}"):
        origin, status = _origin_and_status(
            session.state.status(mail.digest), label, session.lessons.learned_as(mail.digest)
        )
        session.mark_examined(mail, status)
        if origin:
            session.lessons.add(Lesson(mail, label, origin, f"you moved it to {name}"))


def _is_unlearned(session: Session, digest: bytes, label: Label) -> bool:
    """Return whether an examined message is still to be learned, because only a sweep saw it or the model is new."""
    if not digest or session.lessons.learned_as(digest):
        return False
    return _origin_and_status(session.state.status(digest), label, None)[0] is not None


def _origin_and_status(
    status: Status | None, label: Label, learned: Entry | None
) -> tuple[Origin | None, Status | None]:
    """Return the origin to learn a message with, or None to skip it; and its new status, or None to keep it."""
    if label == "spam":
        if status is Status.MOVED:
            return None, None
        if status in (Status.LEFT, Status.RESCUED):
            return "person", Status.JUNKED
        if learned == Entry("ham", "person"):
            return None, Status.JUNKED
        return "training", Status.JUNKED
    if status is Status.JUNKED and learned is None:
        return "training", Status.RESCUED
    if status in AWAY:
        return "person", Status.RESCUED
    # An explicit spam label outranks the mere fact that the message was read.
    is_called_spam = learned is not None and learned.label == "spam" and learned.origin != "automatic"
    return (None if is_called_spam else "training"), (status or Status.LEFT)
