"""Carries out the planned moves, from wherever an earlier run was cut off."""

from collections.abc import Iterator

from spamnb.errors import LimitError
from spamnb.items import Skip
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.state import Move
from spamnb.mailboxes.visit import Visit


def carry_out(visit: Visit) -> Iterator[Move]:
    """Yields each move as it is made. The targets must have been surveyed in this run."""
    mailbox, state = visit.mailbox, visit.state
    planned = state.planned()
    if not planned:
        return
    inbox = mailbox.open(INBOX, to_move=True)
    contents = mailbox.contents()
    # A move that was begun comes first: a later copy of the same text must not be taken for its own.
    for move in sorted(planned, key=lambda move: not move.target.validity):
        is_copied = state.has_gained(move)
        if move.validity != inbox.validity:
            # Renumbered in mid-run, its new UID is found by the next survey.
            continue
        if move.uid not in contents.present:
            if is_copied:
                # Its original may be marked deleted, and not yet expunged.
                mailbox.finish_move(move.uid, move.target.name)
                _record(visit, move)
            state.finish(move)
            continue
        if is_copied:
            was_made = mailbox.finish_move(move.uid, move.target.name)
        elif move.uid not in contents.unread or move.uid in contents.not_junk:
            # The owner has read or marked it in the meantime, so it is theirs to sort.
            was_made = False
        else:
            state.plan(move._replace(target=mailbox.status(move.target.name)))
            state.commit()
            was_made = _moved(visit, move)
        if was_made:
            _record(visit, move)
        state.finish(move, was_made=was_made)
        if was_made:
            yield move
    state.commit()


def _moved(visit: Visit, move: Move) -> bool:
    try:
        return visit.mailbox.move(move.uid, move.target.name)
    except LimitError as error:
        visit.lessons.skipped.append(Skip(visit.mailbox.source(INBOX, move.uid), f"left where it is: {error}", True))
        return False


def _record(visit: Visit, move: Move) -> None:
    visit.engine.record_move(visit.envelope(move.validity, move.uid, move.digest), move.target.name)
