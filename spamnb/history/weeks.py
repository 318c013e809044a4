"""The history, summed by week."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from typing import NamedTuple

from spamnb.history import Row

_WEEK = timedelta(weeks=1)


class Week(NamedTuple):
    """One week's messages, by how each ended. A message is in at most one of the last four counts."""

    monday: date
    judged: int = 0
    caught: int = 0
    """Judged spam, and not rescued."""
    unsure: int = 0
    """Judged unsure, and not labelled by a person."""
    missed: int = 0
    """A person marked it as spam, but spamnb had not called it spam."""
    rescued: int = 0
    """A person marked it as ham, but spamnb had not called it ham."""


def by_week(rows: Iterable[Row]) -> list[Week]:
    """Every week from the first row's to the last's, in local time.

    A message counts in the week of its verdict or, if it has none, in that of its correction.
    """
    counts: defaultdict[date, Counter[str]] = defaultdict(Counter)
    verdicts: dict[tuple[str, bytes], Row] = {}
    lessons: dict[tuple[str, bytes], Row] = {}
    for row in rows:
        counts.setdefault(_monday(row.time), Counter())
        message = row.user, row.digest
        # A verdict that follows a correction only repeats it, and must not hide the mistake.
        if row.event == "verdict" and not (message in verdicts and message in lessons):
            verdicts[message] = row
        elif row.event == "lesson" and row.origin == "person":
            # If a person changes their mind, their last label counts.
            lessons[message] = row
    for message in verdicts.keys() | lessons.keys():
        verdict, lesson = verdicts.get(message), lessons.get(message)
        week = counts[_monday((verdict or lessons[message]).time)]
        week["judged"] += verdict is not None
        if ending := _ending(verdict.label if verdict else None, lesson.label if lesson else None):
            week[ending] += 1
    return _every_week(counts)


def summed(weeks: Iterable[Week]) -> list[Week]:
    """Every week from the first to the last, with the sum of the counts that are given for it."""
    counts: defaultdict[date, Counter[str]] = defaultdict(Counter)
    for week in weeks:
        counts[week.monday].update(dict(zip(Week._fields[1:], week[1:], strict=True)))
    return _every_week(counts)


def spans(first: float, last: float) -> Iterator[tuple[date, float, float]]:
    """The Monday, start and end of every week from one time's to another's, in local time."""
    monday = _monday(first)
    while monday <= _monday(last):
        midnight = datetime(monday.year, monday.month, monday.day)
        yield monday, midnight.timestamp(), (midnight + _WEEK).timestamp()
        monday += _WEEK


def _every_week(counts: defaultdict[date, Counter[str]]) -> list[Week]:
    if not counts:
        return []
    mondays = [min(counts) + number * _WEEK for number in range((max(counts) - min(counts)) // _WEEK + 1)]
    return [Week(monday, **counts[monday]) for monday in mondays]


def _ending(verdict: str | None, label: str | None) -> str | None:
    if label and label != verdict:
        return "missed" if label == "spam" else "rescued"
    return {"spam": "caught", "unsure": "unsure"}.get(verdict or "")


def _monday(time: float) -> date:
    day = date.fromtimestamp(time)
    return day - timedelta(day.weekday())
