"""Stores the labels that a site's users gave their mail. It keeps no message, only enough to recognise a copy."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import NamedTuple

from spamnb.engine.site.likeness import Outline
from spamnb.errors import ModelError
from spamnb.items import Label
from spamnb.store.records import Records

REPORTS = "reports"
"""The name of the model's records that hold the votes."""
# Verdicts need only the second table, which is by far the smaller.
WAITING, IN_LESSONS = "waiting", "lessons"


class Vote(NamedTuple):
    """One user's label on one message: a report if it is spam, and a rescue if it is ham."""

    user: str
    digest: bytes
    label: Label
    time: float
    outline: Outline
    subject: str
    lesson: str = ""
    """The ID of the site's lesson that it belongs to, if any."""
    is_undone: bool = False

    def key(self) -> bytes:
        """Return the vote's unique key."""
        return self.digest + self.user.encode()

    def table(self) -> str:
        """Return the name of the table that holds it."""
        return IN_LESSONS if self.lesson else WAITING


def backup_names() -> Iterator[str]:
    """Yield the names under which `restore` keeps the votes that it replaces, in the order that it uses them."""
    yield f"{REPORTS}.bak"
    yield from (f"{REPORTS}.bak.{number}" for number in count(1))


def votes_in(records: Records, table: str) -> list[Vote]:
    """Return a table's votes, oldest first."""
    return sorted(map(_decoded, records.table(table).values()), key=lambda vote: vote.time)


class ReportBook:
    """All the votes as they were when the book was opened, and the changes that `save` will store."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._votes = {vote.key(): vote for table in (WAITING, IN_LESSONS) for vote in votes_in(records, table)}
        self._changes: dict[tuple[str, bytes], bytes | None] = {}

    def all(self) -> list[Vote]:
        """Return the votes, oldest first."""
        return sorted(self._votes.values(), key=lambda vote: vote.time)

    def put(self, votes: Iterable[Vote]) -> None:
        """Add these votes, each in place of any earlier one of its user on its message."""
        for vote in list(votes):
            self.delete([vote])
            self._votes[vote.key()] = vote
            self._changes[vote.table(), vote.key()] = _encoded(vote)

    def delete(self, votes: Iterable[Vote]) -> None:
        """Delete these votes."""
        for key in [vote.key() for vote in votes]:
            if stored := self._votes.pop(key, None):
                self._changes[stored.table(), key] = None

    def delete_of(self, is_theirs: Callable[[str], bool]) -> list[Vote]:
        """Delete the votes of the users that `is_theirs` accepts, and return them."""
        self.delete(theirs := [vote for vote in self.all() if is_theirs(vote.user)])
        return theirs

    def save(self) -> None:
        """Store all the changes as one step."""
        if self._changes:
            self._records.write(self._changes)


def _encoded(vote: Vote) -> bytes:
    outline = vote.outline._asdict() | {"sites": sorted(vote.outline.sites)}
    return json.dumps(vote._asdict() | {"outline": outline}, default=bytes.hex).encode()


def _decoded(stored: bytes) -> Vote:
    try:
        fields = json.loads(stored)
        outline = fields["outline"]
        outline |= {"sketch": bytes.fromhex(outline["sketch"]), "sites": frozenset(outline["sites"])}
        return Vote(**fields | {"digest": bytes.fromhex(fields["digest"]), "outline": Outline(**outline)})
    except (ValueError, LookupError, TypeError):
        raise ModelError("one of the site's reports is damaged: restore a backup, or delete the reports") from None
