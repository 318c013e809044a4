"""The two ways to test a model on labelled mail: on parts held out of its training, or online."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from spamnb.engine import Classified, Engine, Settings
from spamnb.errors import SourceError
from spamnb.evaluation import online
from spamnb.evaluation.corpus_index import Case
from spamnb.evaluation.metrics import Figures
from spamnb.items import Item, Skip
from spamnb.verdict import Cutoffs

# Reads the mail again, so that it need not be held in memory. Its argument names the step for the progress line.
Reread = Callable[[str], Iterable[Item | Skip]]
Progress = Callable[[Iterable[Classified], str], Iterable[Classified]]


class Outcome(NamedTuple):
    """The results of one trial."""

    judged: list[Classified]
    cutoffs: Cutoffs
    """The thresholds of the last model that was trained. `caveat` is any warning about them."""
    caveat: str
    figures: Figures
    """Extra figures that only this kind of trial gives."""


class Trial(Protocol):
    """A way to test a model's settings on labelled mail."""

    method: str
    """What is tested, in words."""

    def run(self, settings: Settings, cutoffs: Cutoffs) -> Outcome:
        """Train new models with these settings, and test them."""


class HeldOut:
    """Judges each test set by a model that was trained on all the other mail."""

    def __init__(
        self, reread: Reread, cases: Sequence[Case], jobs: int | None, test_sets: list[list[Case]], method: str
    ) -> None:
        self._reread, self._cases, self._jobs, self._test_sets, self.method = reread, cases, jobs, test_sets, method

    def run(self, settings: Settings, cutoffs: Cutoffs) -> Outcome:
        """Train a model for each test set, and judge that set with it."""
        judged: list[Classified] = []
        for test in self._test_sets:
            engine = _new_engine(settings, cutoffs)
            training = _only(self._reread("Training"), set(self._cases) - set(test))
            engine.learn_many(training, origin="training", jobs=self._jobs, is_only_writer=True)
            results = engine.classify_many(_only(self._reread("Testing"), test), self._jobs)
            judged += [result for result in results if isinstance(result, Classified)]
        return _outcome(engine, cutoffs, judged, {})


class Online:
    """Replays the mail in order of date, and judges each message before learning it."""

    def __init__(
        self, reread: Reread, cases: Sequence[Case], jobs: int | None, progress: Progress, *, corrections_only: bool
    ) -> None:
        self._reread, self._cases, self._jobs, self._progress = reread, cases, jobs, progress
        self._mail, self._corrections_only = online.timeline(cases), corrections_only
        how = "only after a wrong or unsure verdict" if corrections_only else "each after classifying it"
        self.method = (
            f"{len(self._mail.arrivals):,} messages in order of date, learning {how}, "
            f"after training on the first {len(self._mail.archive):,}"
        )

    def run(self, settings: Settings, cutoffs: Cutoffs) -> Outcome:
        """Replay the mail through a new model."""
        engine = _new_engine(settings, cutoffs)
        with online.spooled(_only(self._reread("Sorting"), self._cases)) as fetch:
            results = online.replay(engine, self._mail, fetch, corrections_only=self._corrections_only, jobs=self._jobs)
            judged = list(self._progress(results, "Replaying"))
        learned = sum(engine.admin.sizes()) - len(self._mail.archive)
        return _outcome(
            engine, cutoffs, judged, {"weeks": online.by_week(judged, self._mail.arrivals), "lessons": learned}
        )


def _new_engine(settings: Settings, cutoffs: Cutoffs) -> Engine:
    # Each fold would warn about the thresholds. The outcome does so once.
    return Engine.in_memory(settings, cutoffs=cutoffs, warn=lambda text: None)


def _outcome(engine: Engine, cutoffs: Cutoffs, judged: list[Classified], figures: Figures) -> Outcome:
    return Outcome(judged, *engine.admin.cutoffs_in_force(cutoffs), figures)


def _only(items: Iterable[Item | Skip], cases: Iterable[Case]) -> Iterator[Item]:
    wanted = {case.source for case in cases}
    for item in items:
        if isinstance(item, Item) and item.source in wanted:
            wanted.remove(item.source)
            yield item
    if wanted:
        raise SourceError(
            f"{min(wanted)} could not be read a second time: "
            "eval needs files that do not move or change, and cannot read a pipe"
        )
