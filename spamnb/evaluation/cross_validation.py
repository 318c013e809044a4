"""Trains on one part of the mail and judges the other."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from spamnb.engine.engine import Classified, Engine
from spamnb.engine.settings import Settings
from spamnb.errors import SourceError
from spamnb.evaluation.corpus_index import Case
from spamnb.items import Item, Skip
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
) -> list[Classified]:
    """Each test message's verdict, from a model that was trained on all but its own test set."""
    judged: list[Classified] = []
    for test in test_sets:
        engine = Engine.in_memory(settings, cutoffs)
        engine.learn_many(_only(reread("Training"), set(cases) - set(test)), origin="training", jobs=jobs)
        results = engine.classify_many(_only(reread("Testing"), test), jobs)
        judged += [result for result in results if isinstance(result, Classified)]
    return judged


def _only(items: Iterable[Item | Skip], cases: Iterable[Case]) -> Iterator[Item]:
    wanted = {case.source for case in cases}
    for item in items:
        if isinstance(item, Item) and item.source in wanted:
            wanted.remove(item.source)
            yield item
    if wanted:
        raise SourceError(f"{min(wanted)} could not be read a second time: evaluate files that stay put, not a pipe")
