"""The history, summed by week."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from spamnb.history import Row

_WEEK = timedelta(weeks=1)


class Week(NamedTuple):
    """One week's verdicts and corrections."""

    monday: date
    judged: int = 0
    caught: int = 0
    """Judged spam."""
    unsure: int = 0
    missed: int = 0
    """Marked as spam by a person, when spamnb had not called it spam."""
    rescued: int = 0
    """Marked as ham by a person, when spamnb had not called it ham."""


def by_week(rows: Iterable[Row]) -> list[Week]:
    """Every week from the first row's to the last's, in local time. A correction counts when it was made."""
    counts: defaultdict[date, Counter[str]] = defaultdict(Counter)
    verdicts: dict[bytes, str | None] = {}
    corrections: dict[tuple[str, bytes], Row] = {}
    for row in rows:
        week = counts[_monday(row)]
        if row.event == "verdict":
            verdicts[row.digest] = row.label
            week.update(judged=1, caught=int(row.label == "spam"), unsure=int(row.label == "unsure"))
        elif row.event == "lesson" and row.origin == "person":
            # If a person changes their mind, their last label counts.
            corrections.pop((row.user, row.digest), None)
            if row.label not in (None, verdicts.get(row.digest)):
                corrections[row.user, row.digest] = row
    for row in corrections.values():
        counts[_monday(row)]["missed" if row.label == "spam" else "rescued"] += 1
    if not counts:
        return []
    mondays = [min(counts) + number * _WEEK for number in range((max(counts) - min(counts)) // _WEEK + 1)]
    return [Week(monday, **counts[monday]) for monday in mondays]


def _monday(row: Row) -> date:
    day = date.fromtimestamp(row.time)
    return day - timedelta(day.weekday())
