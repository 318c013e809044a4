"""Trains on one part of the mail and judges the other."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from spamnb.classifier import Classifier
from spamnb.errors import SourceError
from spamnb.evaluation.census import Case
from spamnb.items import Item, Skip
from spamnb.model.judging import Judged
from spamnb.model.model import Model
from spamnb.model.settings import Settings
from spamnb.verdict import Cutoffs

# Reads the mail anew, so that memory follows the model. It is told what the reading is for.
Reread = Callable[[str], Iterable[Item | Skip]]


def run(
    reread: Reread,
    cases: Sequence[Case],
    test_sets: Sequence[Sequence[Case]],
    settings: Settings,
    cutoffs: Cutoffs,
    jobs: int | None,
) -> list[Judged]:
    """Each test message's verdict, from a model that was trained on all but its own test set."""
    judged: list[Judged] = []
    for test in test_sets:
        classifier = Classifier.of(Model(settings), cutoffs)
        classifier.teach(_only(reread("Training"), set(cases) - set(test)), jobs)
        results = classifier.judge(_only(reread("Testing"), test), jobs)
        judged += [result for result in results if isinstance(result, Judged)]
    return judged


def _only(items: Iterable[Item | Skip], cases: Iterable[Case]) -> Iterator[Item]:
    wanted = {case.source for case in cases}
    for item in items:
        if isinstance(item, Item) and item.source in wanted:
            wanted.remove(item.source)
            yield item
    if wanted:
        raise SourceError(f"{min(wanted)} could not be read a second time: evaluate files that stay put, not a pipe")
