"""Which of an account's messages are on each list. It asks the state, the history and the model, and no server."""

from collections.abc import Mapping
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


_Arrivals = dict[bytes, str]
"""When each message arrived, as the state has it, by digest."""
_Verdicts = Mapping[bytes, tuple[float, float | None]]
"""When a sweep met each message, and the probability that it gave, if any."""


def unsure(account: DeskAccount) -> list[Listed]:
    """Return the mail that was judged unsure, and that nobody has filed or labelled; the newest first."""
    with account.engine.admin.history() as history, account.reading() as state:
        found = _arrivals(state, _DOUBTED, f"doubt = 'unsure' AND {_UNSORTED}")
        verdicts = history.verdicts("unsure", found)
        found = _unless_labelled(account.engine, state, found, ("person", "training"))
    return _listed(found, verdicts, set())


def junked(account: DeskAccount) -> list[Listed]:
    """Return the mail in Junk that its owner has not labelled; the newest first."""
    with account.engine.admin.history() as history, account.reading() as state:
        found = _unless_labelled(account.engine, state, _arrivals(state, "examined", _IN_JUNK), ("person",))
        noticed = {digest: (time, None) for digest, time in state.noticed().items()}
        verdicts = {**noticed, **history.verdicts("spam", found)}
        doubted = {digest for (digest,) in state.execute("SELECT digest FROM doubts WHERE doubt = 'not spam'")}
    return _listed(found, verdicts, doubted)


def left_out(account: DeskAccount) -> list[Listed]:
    """Return the mail that was not learned because it looks misfiled; the newest first."""
    with account.reading() as state:
        found = _arrivals(state, _DOUBTED, f"doubt = 'not spam' AND {_IN_JUNK}")
        found |= _arrivals(state, _DOUBTED, "doubt = 'not ham' AND folder NOT IN targets")
        found = _unless_labelled(account.engine, state, found, ("person", "training"))
    return _listed(found, {}, set(found))


def learned(account: DeskAccount, probabilities: dict[bytes, float]) -> list[Listed]:
    """Return those of some learned messages that the mailbox holds, unless its owner has labelled them."""
    if not probabilities:
        return []
    with account.reading() as state:
        known_as = _first_copies(state)
        by_first = {known_as.get(digest, digest): probability for digest, probability in probabilities.items()}
        found: _Arrivals = {}
        for digest in by_first:
            found |= _arrivals(state, "examined", "digest = ?", digest)
        found = _unless_labelled(account.engine, state, found, ("person",))
    return [Listed(digest, time_of(arrived), by_first[digest]) for digest, arrived in found.items()]


def time_of(arrived: str) -> float:
    """Return the Unix time of an arrival as the state has it, or 0 if the mailbox gave none."""
    try:
        return int(arrived) / 1e9 if arrived.isdigit() else datetime.fromisoformat(arrived).timestamp()
    except ValueError:
        return 0.0


def _arrivals(state: State, tables: str, condition: str, *values: object) -> _Arrivals:
    query = f"SELECT digest, arrived FROM {tables} CROSS JOIN messages USING (digest) WHERE {condition}"
    return dict(state.execute(query, values))


def _first_copies(state: State) -> dict[bytes, bytes]:
    """Return what the state knows a message by, for each other digest that the model may know it by."""
    return dict(state.execute("SELECT unmarked, known_as FROM copies WHERE unmarked != known_as"))


def _unless_labelled(engine: Engine, state: State, found: _Arrivals, origins: tuple[str, ...]) -> _Arrivals:
    if not found:
        return {}
    known_as = _first_copies(state)
    digests = [*found, *(digest for digest, first in known_as.items() if first in found)]
    entries = zip(digests, engine.entries(digests), strict=True)
    labelled = {known_as.get(digest, digest) for digest, entry in entries if entry and entry.origin in origins}
    return {digest: arrived for digest, arrived in found.items() if digest not in labelled}


def _listed(found: _Arrivals, verdicts: _Verdicts, doubted: set[bytes]) -> list[Listed]:
    listed = []
    for digest, arrived in found.items():
        time, probability = verdicts.get(digest) or (time_of(arrived), None)
        listed.append(Listed(digest, time, probability, digest in doubted))
    return sorted(listed, key=lambda one: one.time, reverse=True)
