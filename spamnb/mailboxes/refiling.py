"""Moves messages between any two folders outside a sweep, so that no sweep takes the move for a correction.

A message's new status is saved before it is moved, along with a record of the move. Whatever stops the run, the
next one either completes that move or gives the message its old status back.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.mailboxes import finding
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.mailbox import Mailbox
from spamnb.mailboxes.state import State, Status


class Refiling(NamedTuple):
    """A copy of a message, the folder that it is to go to, and the status that it gets there."""

    mail: Mail
    target: str
    status: Status


class _Begun(NamedTuple):
    folder: str
    validity: int
    uid: int
    digest: bytes
    status_before: str
    target: str
    target_next_uid: int


def refile(mailbox: Mailbox, state: State, refilings: Sequence[Refiling]) -> None:
    """Make these moves. Afterwards the state says where each message is."""
    before = {one.mail.digest: state.status(one.mail.digest) or Status.LEFT for one in refilings}
    for (name, target), group in groupby(sorted(refilings, key=_route), _route):
        next_uid, validity = mailbox.status(target).next_uid, mailbox.open(name, to_move=True).validity
        begun = []
        for mail, _, status in group:
            begun.append(_Begun(name, validity, mail.uid, mail.digest, before[mail.digest].value, target, next_uid))
            state.execute("REPLACE INTO refilings VALUES (?, ?, ?, ?, ?, ?, ?)", begun[-1])
            set_status(state, mail.digest, status)
        state.commit()
        try:
            for move in begun:
                mailbox.refile(move.uid, target)
        except SpamnbError:
            finish_interrupted(mailbox, state)
            raise
        _conclude(mailbox, state, begun, was_interrupted=False)
        state.execute("DELETE FROM refilings")
        state.commit()


def finish_interrupted(mailbox: Mailbox, state: State) -> None:
    """Find out what became of each move that was begun, and put that on record."""
    begun = [_Begun(*row) for row in state.execute("SELECT * FROM refilings ORDER BY folder, target")]
    if not begun:
        return
    folders = mailbox.folders()
    for (name, target), group in groupby(begun, lambda move: (move.folder, move.target)):
        if name in folders and target in folders:
            _conclude(mailbox, state, list(group), was_interrupted=True)
    state.execute("DELETE FROM refilings")
    state.commit()


def set_status(state: State, digest: bytes, status: Status) -> None:
    """Change a message's status, and keep its time of arrival."""
    statement = "INSERT INTO messages VALUES (?1, ?2, '') ON CONFLICT (digest) DO UPDATE SET fate = ?2"
    state.execute(statement, [digest, status.value])


def _conclude(mailbox: Mailbox, state: State, moves: list[_Begun], *, was_interrupted: bool) -> None:
    """Conclude the moves from one folder to one other."""
    name, target = moves[0].folder, moves[0].target
    mailbox.open(target)
    new = [uid for uid in mailbox.contents().present if uid >= moves[0].target_next_uid]
    arrived: dict[bytes, list[int]] = {move.digest: [] for move in moves}
    for mail in finding.read(mailbox, state, target, new):
        if mail.digest in arrived:
            arrived[mail.digest].append(mail.uid)
            state.mark_examined(target, mail.uid, mail.digest)
    is_same_folder = mailbox.open(name, to_move=True).validity == moves[0].validity
    present = mailbox.contents().present if is_same_folder else set()
    # Of two copies of one text, the one that has left accounts for an arrival first.
    copies_left = {digest: len(uids) for digest, uids in arrived.items()}
    for move in sorted(moves, key=lambda move: move.uid in present):
        if not arrived[move.digest]:
            set_status(state, move.digest, Status(move.status_before))
        # A server without MOVE may have made the copy, and not yet deleted or expunged the original.
        is_half_done = was_interrupted and is_same_folder and copies_left[move.digest] > 0
        if (is_half_done and mailbox.finish_move(move.uid, target)) or move.uid not in present:
            finding.forget_copy(state, name, move.uid)
        copies_left[move.digest] -= 1


def _route(refiling: Refiling) -> tuple[str, str]:
    return refiling.mail.folder, refiling.target
