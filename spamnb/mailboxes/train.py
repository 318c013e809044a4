"""Learns from how an account's mail is sorted now."""

from collections.abc import Callable, Iterable, Iterator

from spamnb.errors import SpamnbError
from spamnb.items import Label
from spamnb.mailboxes.account import Account
from spamnb.mailboxes.lessons import Lessons
from spamnb.mailboxes.mailbox import INBOX, Mail, Mailbox
from spamnb.mailboxes.state import AWAY, State, Status

Progress = Callable[[Iterable[Mail], str], Iterator[Mail]]


def train(mailbox: Mailbox, account: Account, state: State, lessons: Lessons, limit: int, progress: Progress) -> None:
    junk = mailbox.junk_folder(account.junk)
    ham_folders = list(dict.fromkeys(map(mailbox.existing, account.ham_folders or [INBOX])))
    if junk in ham_folders:
        raise SpamnbError(f"{junk} cannot be both the Junk folder and a ham folder")
    # Ham comes last, so that it wins for a message that is in both.
    folders: list[tuple[str, Label]] = [(junk, "spam"), *((name, "ham") for name in ham_folders)]
    try:
        for name, label in folders:
            folder = mailbox.open(name)
            state.enter(folder)
            present = mailbox.search("UNDELETED")
            examined = state.examined(folder, present)
            # Nobody has looked at unread inbox mail, so it may be spam.
            newest = sorted(mailbox.search("UNDELETED", "SEEN") if name == INBOX else present)[-limit:]
            new = [uid for uid in newest if uid not in examined or _is_unlearned(examined[uid], label, state, lessons)]
            for mail in progress(mailbox.fetch(new), f"Fetching {name}"):
                is_lesson, status = _meaning(state.status(mail.digest), label, lessons.label(mail.digest))
                state.note(folder, mail, status)
                if is_lesson:
                    lessons.add(folder, mail, label)
    finally:
        lessons.save()


def _is_unlearned(digest: bytes, label: Label, state: State, lessons: Lessons) -> bool:
    """Whether a message that was fetched before must be fetched again: a sweep saw it, or the model is new."""
    return bool(digest) and not lessons.label(digest) and _meaning(state.status(digest), label, None)[0]


def _meaning(status: Status | None, label: Label, learned_as: Label | None) -> tuple[bool, Status | None]:
    """Whether a message's folder teaches anything, and the message's new status."""
    if label == "spam":
        return (False, None) if status is Status.MOVED else (True, Status.JUNKED)
    if status in AWAY:
        return True, Status.RESCUED
    # To have read a message says less than to have called it spam.
    return learned_as != "spam", status or Status.LEFT
