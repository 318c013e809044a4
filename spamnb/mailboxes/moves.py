"""Carries out the planned moves, including those that an interrupted run left half done."""

from collections.abc import Iterator

from spamnb.errors import LimitError
from spamnb.items import Skip
from spamnb.mailboxes.junk_keywords import NOT_JUNK
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.session import Session
from spamnb.mailboxes.state import Move


def carry_out(session: Session) -> Iterator[Move]:
    """Make the planned moves, and yield each one. The target folders must have been scanned in this run."""
    mailbox, state = session.mailbox, session.state
    planned = state.planned()
    if not planned:
        return
    inbox = mailbox.open(INBOX, to_move=True)
    contents, keywords_before = mailbox.contents(), state.keywords(INBOX)
    # Interrupted moves go first, so that a later copy of the same text is not mistaken for their result.
    for move in sorted(planned, key=lambda move: not move.target.validity):
        is_copied = state.has_gained(move)
        if move.validity != inbox.validity:
            # The inbox was renumbered during this run. The next scan finds the message's new UID.
            continue
        if move.uid not in contents.present:
            if is_copied:
                # Its original may be marked deleted, and not yet expunged.
                mailbox.finish_move(move.uid, move.target.name)
                _record(session, move)
            state.finish(move)
            continue
        gained = contents.keywords.get(move.uid, 0) & ~keywords_before.get(move.uid, 0)
        if is_copied:
            was_made = mailbox.finish_move(move.uid, move.target.name)
        elif move.uid not in contents.unread or gained & NOT_JUNK or state.was_called_not_junk(move.digest):
            # The owner has read or marked it in the meantime, so it is theirs to sort.
            was_made = False
        else:
            state.plan(move._replace(target=mailbox.status(move.target.name)))
            state.commit()
            was_made = _moved(session, move)
        if was_made:
            _record(session, move)
        state.finish(move, was_made=was_made)
        if was_made:
            yield move
    state.commit()


def _moved(session: Session, move: Move) -> bool:
    try:
        return session.mailbox.move(move.uid, move.target.name)
    except LimitError as error:
        session.lessons.skipped.append(
            Skip(session.mailbox.source(INBOX, move.uid), f"left where it is: {error}", True)
        )
        return False


def _record(session: Session, move: Move) -> None:
    session.engine.record_move(session.envelope(move.validity, move.uid, move.digest), move.target.name)
