"""Replays mail in order of date, judging each message before learning it, as the TREC spam track did."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from spamnb.choices import FEWEST_A_CLASS
from spamnb.engine import Classified, Engine
from spamnb.errors import SourceError
from spamnb.evaluation.corpus_index import Case
from spamnb.evaluation.metrics import Figures
from spamnb.items import LABELS, Item

# Calibration takes as long as learning some 200 messages, so it waits until a class has grown by this share.
_GROWTH_FOR_A_FIT = 0.05
# Messages are learned at the end of the day, or after this many, since people do not sort mail at once either.
_MOST_WAITING = 50


class Timeline(NamedTuple):
    """The mail of a replay: an archive to train on first, and then the arrivals in order of date."""

    archive: list[Case]
    """The undated mail, and the oldest mail until there is enough of each class for verdicts."""
    arrivals: list[Case]


def timeline(cases: Sequence[Case]) -> Timeline:
    """Divide the mail into an archive and arrivals. Raise SourceError if too little of it has a date."""
    archive = [case for case in cases if case.date is None]
    for label in LABELS:
        if 2 * sum(case.label == label for case in archive) > sum(case.label == label for case in cases):
            raise SourceError(f"most of the {label} has no Received or Date header, so --online cannot sort it by date")
    dated = sorted((case for case in cases if case.date is not None), key=lambda case: (case.date, case.digest))
    sizes, start = Counter(case.label for case in archive), 0
    while start < len(dated) and min(sizes[label] for label in LABELS) < FEWEST_A_CLASS:
        sizes[dated[start].label] += 1
        start += 1
    for label in LABELS:
        if not any(case.label == label for case in dated[start:]):
            raise SourceError(
                f"no {label} is left to test after training on the first {FEWEST_A_CLASS} ham and "
                f"{FEWEST_A_CLASS} spam: --online needs more of both, from the same period"
            )
    return Timeline(archive + dated[:start], dated[start:])


def replay(
    engine: Engine, mail: Timeline, fetch: Callable[[Case], Item], *, corrections_only: bool, jobs: int | None
) -> Iterator[Classified]:
    """Yield each arrival's verdict, and then learn it. With `corrections_only`, learn only the wrong or unsure."""
    engine.learn_many(map(fetch, mail.archive), origin="training", jobs=jobs, is_only_writer=True)
    fitted_sizes = engine.admin.sizes()
    for cases in _daily_batches(mail.arrivals):
        items = {case.source: fetch(case) for case in cases}
        judged = [result for result in engine.classify_many(items.values()) if isinstance(result, Classified)]
        yield from judged
        learn = [items[source] for source, label, verdict in judged if not corrections_only or verdict.label != label]
        if learn:
            engine.learn_many(learn, maintain=False)
        if any(
            now >= then * (1 + _GROWTH_FOR_A_FIT) for now, then in zip(engine.admin.sizes(), fitted_sizes, strict=True)
        ):
            engine.admin.maintain()
            fitted_sizes = engine.admin.sizes()


@contextmanager
def spooled(items: Iterable[Item]) -> Iterator[Callable[[Case], Item]]:
    """Copy the messages to a temporary file, since they may not fit in memory, and give a function to fetch one."""
    with tempfile.TemporaryFile() as spool:
        places = {item.source: (spool.tell(), spool.write(item.raw)) for item in items}

        def fetch(case: Case) -> Item:
            start, size = places[case.source]
            spool.seek(start)
            return Item(case.source, spool.read(size), case.label)

        yield fetch


def by_week(judged: Iterable[Classified], arrivals: Sequence[Case]) -> list[Figures]:
    """Count the verdicts of each week that had mail. A week is named by its Monday."""
    days = {case.source: day_of(case) for case in arrivals}
    weeks: dict[date, Counter[tuple[str | None, str]]] = defaultdict(Counter)
    for source, label, verdict in judged:
        weeks[days[source] - timedelta(days[source].weekday())][label, verdict.label] += 1
    return [
        {
            "week": monday.isoformat(),
            "spam": counts["spam", "ham"] + counts["spam", "unsure"] + counts["spam", "spam"],
            "spam_seen": counts["spam", "ham"] + counts["spam", "unsure"],
            "ham": counts["ham", "ham"] + counts["ham", "unsure"] + counts["ham", "spam"],
            "ham_lost": counts["ham", "spam"],
            "ham_doubted": counts["ham", "unsure"],
        }
        for monday, counts in sorted(weeks.items())
    ]


def day_of(case: Case) -> date:
    """Return the day on which a message arrived, in UTC."""
    return datetime.fromtimestamp(case.date or 0, UTC).date()


def _daily_batches(arrivals: Sequence[Case]) -> Iterator[list[Case]]:
    for _, cases in groupby(arrivals, day_of):
        day = list(cases)
        for start in range(0, len(day), _MOST_WAITING):
            yield day[start : start + _MOST_WAITING]
