"""Recognises tidying, which is not a correction: a renamed unsure folder, or most of Junk moved somewhere else.

Such mail turns up in a ham folder, and learning it would turn all the spam into ham. It gets the doubt NOT_HAM
instead, which stays with it from folder to folder until it reaches the inbox or its owner labels it.
"""

from collections.abc import Collection
from contextlib import suppress

from spamnb.items import Skip
from spamnb.mail.addresses import addresses
from spamnb.mail.email import Email
from spamnb.mailboxes.mailbox import FolderError
from spamnb.mailboxes.session import NEWEST, FolderScan, Session
from spamnb.mailboxes.state import IN_JUNK, Doubt

_MOST_READ = 20
# One sender's many messages, or a few senders', may well be wanted.
_FEWEST_SPAMMERS = 5
_REMEDY = "If you want one of these messages, move it to the inbox"


def notice_renamed_targets(session: Session) -> None:
    """Look for the mail of a Junk or unsure folder that has gone, in the folders that are new."""
    state, candidates = session.state, [name for name in session.roles.ham if name in session.new_folders]
    for target in sorted(name for name in state.targets() if candidates and _has_gone(session, name)):
        held = state.digests_in(target)
        for name in candidates:
            if held and _holds_most(session, name, held):
                session.stop_learning_from(name)
                _doubt(
                    session,
                    name,
                    held,
                    f"this seems to be {target} under a new name, so its mail is not learned as ham",
                )


def notice_emptied_junk(session: Session, scan: FolderScan) -> None:
    """Look whether the open folder has taken in most of Junk. Junk must have been scanned first."""
    had = session.junk_before
    fewest = max(_FEWEST_SPAMMERS, had / 2)
    if session.junk_lost < fewest or len(arrivals := scan.arrivals() & scan.newest(NEWEST)) < fewest:
        return
    name, moved, spammers = scan.folder.name, set(), set[tuple[str, ...]]()
    for mail in session.read(name, arrivals):
        if session.state.status(mail.digest) in IN_JUNK and not session.is_away(mail.digest):
            moved.add(mail.digest)
            if len(spammers) < _FEWEST_SPAMMERS and session.opinion(mail) == "spam":
                spammers.add(tuple(addresses(Email(mail.raw).headers, b"from")))
    if 2 * len(moved) > had and len(spammers) >= _FEWEST_SPAMMERS:
        if name in session.new_folders:
            session.stop_learning_from(name)
        what = f"{len(moved):,} of the {had:,} messages in {session.roles.junk} were moved here at once"
        _doubt(session, name, moved, f"{what}, so they are not learned as ham")


def _has_gone(session: Session, name: str) -> bool:
    """A server may put an empty Junk in the place of one that is renamed. It is then numbered anew."""
    if name not in session.roles.found:
        return True
    known = session.state.validity(name)
    return known is not None and known != session.mailbox.status(name).validity


def _holds_most(session: Session, name: str, held: set[bytes]) -> bool:
    """Return whether a folder seems to hold most of these messages. Only its newest are read."""
    # A folder that cannot be opened is reported by the scan that follows.
    with suppress(FolderError):
        session.mailbox.open(name)
        uids = sorted(session.mailbox.contents().present)
        newest = uids[-_MOST_READ:]
        known = sum(mail.digest in held for mail in session.read(name, newest))
        return 2 * known * len(uids) > len(held) * len(newest)
    return False


def _doubt(session: Session, folder: str, digests: Collection[bytes], warning: str) -> None:
    for digest in digests:
        session.state.doubt(digest, Doubt.NOT_HAM)
    session.lessons.skipped.append(Skip(folder, f"{warning}. {_REMEDY}", True))
