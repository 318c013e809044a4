"""Counts the mail that waits for its owner to look at it."""

from spamnb.mailboxes import copies
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.session import Session
from spamnb.mailboxes.state import Doubt


def unsure(session: Session) -> int:
    """Return how many messages were judged unsure, and have been neither filed nor labelled since."""
    return _unlabelled(session, Doubt.UNSURE, [INBOX, session.roles.unsure or INBOX])


def perhaps_wanted(session: Session) -> int:
    """Return how many messages in Junk look like ham, and have not been labelled since."""
    return _unlabelled(session, Doubt.NOT_SPAM, [session.roles.junk])


def _unlabelled(session: Session, doubt: Doubt, folders: list[str]) -> int:
    doubted = {digest for name in folders for digest in session.state.doubted_in(name, doubt)}
    messages = {copy: digest for digest in doubted for copy in copies.digests(session.state, digest)}
    # The model may be on a network, so it is asked once for them all.
    entries = session.engine.entries(list(messages)) if messages else []
    labelled = {
        digest
        for digest, entry in zip(messages.values(), entries, strict=True)
        if entry and entry.origin != "automatic"
    }
    return len(doubted - labelled)
