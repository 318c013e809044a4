"""Which of an account's messages are on each list. It asks the state, the history and the model, and no server."""

from datetime import datetime
from typing import NamedTuple

from spamnb.accounts.desk.account import DeskAccount
from spamnb.engine import Engine
from spamnb.mailboxes.state import State

_IN_JUNK = "fate IN ('moved', 'junked') AND folder IN targets"
_UNSORTED = "(folder = 'INBOX' OR (folder IN targets AND fate NOT IN ('moved', 'junked')))"
_DOUBTED = "doubts CROSS JOIN examined USING (digest)"


class Listed(NamedTuple):
    """A message on a list, with what is known of it before it is fetched."""

    digest: bytes
    time: float
    probability: float | None = None
    """Of its verdict on record, if it has one."""
    is_doubted: bool = False
    """Whether a sweep or training found that it does not look like the rest of its folder."""


class _Row(NamedTuple):
    digest: bytes
    unmarked: bytes | None
    """The model knows it by this digest, if a synchroniser had marked its first copy."""
    arrived: str


def unsure(account: DeskAccount) -> list[Listed]:
    """Return the mail that was judged unsure, and that nobody has filed or labelled; the newest first."""
    with account.engine.admin.history() as history:
        verdicts = history.verdicts("unsure")
    with account.reading() as state:
        rows = _rows(state, _DOUBTED, f"doubt = 'unsure' AND {_UNSORTED}")
        # Release 0.2.0 kept only in the history which of the inbox's messages were unsure.
        for digest in verdicts.keys() - rows.keys():
            rows |= _rows(state, "examined", "examined.digest = ? AND +folder = 'INBOX' AND fate = 'left'", digest)
    return _listed(_unless_labelled(account.engine, rows, ("person", "training")), verdicts, set())


def junked(account: DeskAccount) -> list[Listed]:
    """Return the mail in Junk that its owner has not labelled; the newest first."""
    with account.engine.admin.history() as history:
        verdicts = history.verdicts("spam")
    with account.reading() as state:
        rows = _rows(state, "examined", _IN_JUNK)
        doubted = {digest for (digest,) in state.execute("SELECT digest FROM doubts WHERE doubt = 'not spam'")}
    return _listed(_unless_labelled(account.engine, rows, ("person",)), verdicts, doubted)


def left_out(account: DeskAccount) -> list[Listed]:
    """Return the mail that was not learned because it looks misfiled; the newest first."""
    with account.reading() as state:
        rows = _rows(state, _DOUBTED, f"doubt = 'not spam' AND {_IN_JUNK}")
        rows |= _rows(state, _DOUBTED, "doubt = 'not ham' AND folder NOT IN targets")
    return _listed(_unless_labelled(account.engine, rows, ("person", "training")), {}, set(rows))


def learned(account: DeskAccount, probabilities: dict[bytes, float]) -> list[Listed]:
    """Return those of some learned messages that the mailbox holds, unless its owner has labelled them."""
    listed = []
    with account.reading() as state:
        # A synchroniser's copy is learned without its mark, and the state has no index of those digests.
        query = "SELECT unmarked, known_as FROM copies WHERE unmarked != known_as"
        known_as = {one: first for one, first in state.execute(query) if one in probabilities} if probabilities else {}
        for digest, probability in probabilities.items():
            rows = _rows(state, "examined", "examined.digest = ?", known_as.get(digest, digest))
            for row in _unless_labelled(account.engine, rows, ("person",)):
                listed.append(Listed(row.digest, time_of(row.arrived), probability))
    return listed


def time_of(arrived: str) -> float:
    """Return the Unix time of an arrival as the state has it, or 0 if the mailbox gave none."""
    try:
        return int(arrived) / 1e9 if arrived.isdigit() else datetime.fromisoformat(arrived).timestamp()
    except ValueError:
        return 0.0


def _rows(state: State, tables: str, condition: str, *values: object) -> dict[bytes, _Row]:
    query = f"""SELECT examined.digest, unmarked, arrived FROM {tables}
        CROSS JOIN messages ON messages.digest = examined.digest LEFT JOIN copies ON copies.digest = examined.digest
        WHERE {condition}"""
    return {row[0]: _Row._make(row) for row in state.execute(query, values)}


def _unless_labelled(engine: Engine, rows: dict[bytes, _Row], origins: tuple[str, ...]) -> list[_Row]:
    digests = list(rows.keys() | {row.unmarked for row in rows.values() if row.unmarked})
    entries = zip(digests, engine.entries(digests) if digests else [], strict=True)
    labelled = {digest for digest, entry in entries if entry and entry.origin in origins}
    return [row for row in rows.values() if row.digest not in labelled and row.unmarked not in labelled]


def _listed(rows: list[_Row], verdicts: dict[bytes, tuple[float, float]], doubted: set[bytes]) -> list[Listed]:
    listed = []
    for digest, _, arrived in rows:
        time, probability = verdicts.get(digest) or (time_of(arrived), None)
        listed.append(Listed(digest, time, probability, digest in doubted))
    return sorted(listed, key=lambda one: one.time, reverse=True)
