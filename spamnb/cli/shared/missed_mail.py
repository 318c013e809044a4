"""Reports the mail that a run could not read, and makes the command fail after the rest of its work is done."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TypeVar

import click

from spamnb.errors import SourceError
from spamnb.items import Skip
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.maildir.mailbox import Maildir
from spamnb.mailboxes.session import Session
from spamnb.sources.kinds import is_gmails

T = TypeVar("T")
_MOST_NAMED = 5


def leave_out_unopenable(session: Session) -> list[Skip]:
    """Return a Skip for each folder of a Maildir that is needed and cannot be opened, and let the run go on."""
    mailbox, roles = session.mailbox, session.roles
    if not isinstance(mailbox, Maildir):
        return []
    # Nothing can be done without the inbox and Junk, so those are left to stop the run.
    used = {*roles.ham, *roles.spam, *roles.sent} - {INBOX, roles.junk}
    # '[Gmail]' has no mail of its own, but holds folders that do.
    needed = {name: reason for name, reason in mailbox.unopenable.items() if name in used or is_gmails((name,))}
    mailbox.has_missed_mail |= bool(needed)
    roles.sent = [name for name in roles.sent if name not in needed]
    roles.ham = [name for name in roles.ham if name not in needed]
    return [Skip(name, f"cannot read the folder {name}: {reason}", True) for name, reason in needed.items()]


def condensed(events: Iterable[T]) -> Iterator[T | Skip]:
    """Yield the events. If many Skips have one reason, as in an encrypted mailbox, yield a few and a count."""
    for are_skips, run in groupby(events, lambda event: isinstance(event, Skip)):
        if not are_skips:
            yield from run
            continue
        seen: set[Skip] = set()
        counts: Counter[str] = Counter()
        for skip in run:
            if isinstance(skip, Skip) and skip not in seen:
                seen.add(skip)
                counts[skip.reason] += 1
                if counts[skip.reason] <= _MOST_NAMED:
                    yield skip
        for reason, count in counts.items():
            if count > _MOST_NAMED:
                yield Skip(f"{count - _MOST_NAMED:,} more", reason, True)


def note(session: Session, *, is_unfinished: bool = False) -> None:
    """Remember for `fail_if_any` whether this run has missed mail."""
    has_missed = is_unfinished or (isinstance(session.mailbox, Maildir) and session.mailbox.has_missed_mail)
    if has_missed and (context := click.get_current_context(silent=True)):
        context.meta["has_missed_mail"] = True


def fail_if_any() -> None:
    """Raise SourceError if a run of this command has missed mail."""
    if click.get_current_context().meta.get("has_missed_mail"):
        raise SourceError("some mail could not be read (see above). The next run will try it again")
