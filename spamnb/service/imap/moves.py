"""Carries out the planned moves, from wherever an earlier run was cut off."""

from collections.abc import Iterator, Mapping

from spamnb.service.imap.mailbox import Folder, Mailbox
from spamnb.service.imap.state import Move, State

Holdings = Mapping[Folder, dict[int, bytes]]


def carry_out(mailbox: Mailbox, state: State, inbox: Folder, away: Holdings) -> Iterator[Move]:
    """Yields each move as it is made. `away` has the digests that the target folders held at the start."""
    planned = state.planned()
    if not planned:
        return
    mailbox.reopen(inbox, to_move=True)
    present, unread = mailbox.search("ALL"), mailbox.search("UNSEEN", "UNDELETED")
    # Those that are gone claim their copies first, in case another has the same text.
    for move in sorted(planned, key=lambda move: move.uid in present):
        is_copied = _claim_copy(move, away)
        if move.validity != inbox.validity or move.uid not in present:
            state.finish(move)
        elif is_copied:
            mailbox.remove_original(move.uid)
            state.finish(move)
            yield move
        else:
            # A message that the owner has read or deleted in the meantime is theirs to sort.
            was_made = move.uid in unread and mailbox.move(move.uid, move.target.name)
            state.finish(move, was_made=was_made)
            yield from [move] * was_made
        state.commit()


def _claim_copy(move: Move, away: Holdings) -> bool:
    """Whether this very move has made a copy. Each copy vouches for one original."""
    for folder, digests in away.items():
        if folder[:2] == move.target[:2]:
            for uid, digest in digests.items():
                if uid >= move.target.next_uid and digest == move.digest:
                    del digests[uid]
                    return True
    return False
