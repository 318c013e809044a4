"""Lays out the chart by week. Places and lengths are percentages, so the picture fits any width."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from spamnb.history.weeks import Week

SERIES = {"caught": "Spam caught", "missed": "Spam missed", "rescued": "Mail rescued"}
MOST_WEEKS = 14
# The room for the first weeks of a history, and the number of dates that fit side by side on a phone.
_FEWEST_SLOTS, _MOST_DATES = 6, 4
_BAR_SHARE = 0.24
# Even one message among thousands must show.
_LOWEST_BAR = 1.0


class Bar(NamedTuple):
    """One count of one week."""

    series: str
    week: Week
    number: int
    x: float
    width: float
    height: float


class Chart(NamedTuple):
    """The bars, with the places of the lines across them and of the dates beneath."""

    bars: list[Bar]
    lines: list[tuple[int, float]]
    """Each line's number, and its distance from the top."""
    dates: list[tuple[Week, float]]


def lay_out(weeks: Sequence[Week]) -> Chart:
    """The chart of these weeks, oldest first. There must be at least one."""
    half = _round_half(max(getattr(week, series) for week in weeks for series in SERIES))
    slot = 100 / max(len(weeks), _FEWEST_SLOTS)
    middles = [(week, (place + 0.5) * slot) for place, week in enumerate(weeks)]
    width = slot * _BAR_SHARE
    bars = [
        Bar(
            series,
            week,
            number,
            middle + (place - len(SERIES) / 2) * width,
            width,
            max(50 * number / half, _LOWEST_BAR),
        )
        for week, middle in middles
        for place, series in enumerate(SERIES)
        if (number := getattr(week, series))
    ]
    step = -(-max(len(weeks), _FEWEST_SLOTS) // _MOST_DATES) if len(weeks) > _MOST_DATES else 1
    return Chart(bars, [(2 * half, 0), (half, 50), (0, 100)], middles[::-step])


def _round_half(highest: int) -> int:
    """The lowest round number that is at least half of this."""
    numbers: Iterator[int] = (lead * 10**power for power in count() for lead in (1, 2, 3, 4, 5, 6, 8))
    return next(number for number in numbers if 2 * number >= highest)
