"""Carries out the planned moves, from wherever an earlier run was cut off."""

from collections.abc import Iterator, Mapping

from spamnb.mailboxes.mailbox import Folder, Mailbox
from spamnb.mailboxes.state import Move, State

Holdings = Mapping[Folder, dict[int, bytes]]


def carry_out(mailbox: Mailbox, state: State, inbox: Folder, away: Holdings) -> Iterator[Move]:
    """Yields each move as it is made. `away` has the digests that the target folders held at the start."""
    planned = state.planned()
    if not planned:
        return
    mailbox.reopen_to_move(inbox)
    present, unread = mailbox.search("ALL"), mailbox.search("UNSEEN", "UNDELETED")
    # A move that was begun comes first: a later copy of the same text must not be taken for its own.
    for move in sorted(planned, key=lambda move: not move.target.validity):
        if move.validity != inbox.validity or move.uid not in present:
            state.finish(move)
        elif _is_copied(move, away):
            mailbox.remove_original(move.uid)
            state.finish(move)
            yield move
        elif move.uid not in unread:
            # The owner has read or deleted it in the meantime, so it is theirs to sort.
            state.finish(move, was_made=False)
        else:
            state.plan(move._replace(target=mailbox.status(move.target.name)))
            state.commit()
            was_made = mailbox.move(move.uid, move.target.name)
            state.finish(move, was_made=was_made)
            yield from [move] * was_made
    state.commit()


def _is_copied(move: Move, away: Holdings) -> bool:
    """Whether the target has gained this message since the move began."""
    return any(
        uid >= move.target.next_uid and digest == move.digest
        for folder, digests in away.items()
        if (folder.name, folder.validity) == (move.target.name, move.target.validity)
        for uid, digest in digests.items()
    )
