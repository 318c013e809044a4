"""What the desk's calls return. A sender wrote much of the text here, so whoever shows it must escape it."""

from collections.abc import Sequence
from typing import NamedTuple

from spamnb.items import Label
from spamnb.verdict import Explanation


class Entry(NamedTuple):
    """One message, as a row of a list."""

    id: str
    """The `message` of its rows in the history."""
    account: str
    """Empty if no saved account has seen the message."""
    folder: str
    """Where it is now; '' if it is gone, or that is not known."""
    sender: str
    """The address."""
    sender_name: str
    subject: str
    time: float
    """When it was first judged, or else when it arrived."""
    label: str
    """Its verdict: as judged now if it could be fetched, else as on record, else ''."""
    probability: float | None
    learned_as: Label | None
    first_lines: str
    summary: str
    """The reasons for the verdict, in plain sentences."""
    note: str
    """What else the owner should know, such as that the message is gone."""
    junked_by: str = ""
    """For a message in Junk, 'spamnb' or 'other'."""
    arrived: float = 0.0
    """The date to show: when it reached the mailbox, or `time` if that is not known."""


class Page(NamedTuple):
    """A part of a list."""

    entries: list[Entry]
    total: int
    """The length of the whole list."""
    problems: list[str]
    """A sentence for each account that failed."""


class Counts(NamedTuple):
    """The length of each list."""

    to_review: int
    junked: int
    doubtful: int


class Opened(NamedTuple):
    """A message with its verdict's evidence."""

    entry: Entry
    raw: bytes
    """As the model reads it: with LF endings, and without the headers that filters and mailboxes add."""
    explanation: Explanation


class Labelled(NamedTuple):
    """What labelling did, or undoing that."""

    done: list[str]
    """The IDs of the messages that got the label, or lost it."""
    notes: list[str]
    """A sentence for each message that had moved or gone, and for each account that failed."""
    settled: int
    """How many other messages are no longer unsure or, after an undo, are unsure again."""
    undo: str
    """The token for `Desk.undo`; '' if there is nothing to undo."""
    has_failed: bool = False
    """Whether an account failed, so that a message may have its label and yet not have been moved."""
    junked: Sequence[str] = ()
    """The IDs of the settled messages that went to Junk."""
