"""Chooses the test messages. Each class keeps its share, and copies stay together."""

import math
from collections import defaultdict
from collections.abc import Sequence

from spamnb.errors import SourceError
from spamnb.evaluation.corpus_index import Case
from spamnb.items import LABELS, Label
from spamnb.mail.canonical import digest

Copies = list[Case]


def at_random(cases: Sequence[Case], share: float, seed: int) -> list[Case]:
    """Choose a random share of each class to test on."""
    test: list[Case] = []
    for groups in _by_class(cases, seed, 2):
        room = _test_size(groups, share)
        chosen = []
        for group in groups:
            if len(group) <= room:
                chosen.append(group)
                room -= len(group)
        test += [case for group in chosen or [min(groups, key=len)] for case in group]
    return test


def by_date(cases: Sequence[Case], share: float) -> list[Case]:
    """Choose the newest share of each class to test on. A message with no date is used for training."""
    test: list[Case] = []
    for label, groups in zip(LABELS, _by_class(cases, 0, 2), strict=True):
        dated = [group for group in groups if math.isfinite(_first_seen(group))]
        if 2 * len(dated) < len(groups) or len(dated) < 2:
            raise SourceError(f"most of the {label} has no Received or Date header, so --by-date cannot sort it")
        goal = len(test) + _test_size(groups, share)
        # The oldest is always left for training.
        for group in reversed(sorted(dated, key=_first_seen)[1:]):
            if len(test) < goal:
                test += group
    return test


def in_folds(cases: Sequence[Case], count: int, seed: int) -> list[list[Case]]:
    """Divide all the mail into `count` test sets, for cross-validation."""
    folds: list[list[Case]] = [[] for _ in range(count)]
    for groups in _by_class(cases, seed, count):
        parts: list[list[Case]] = [[] for _ in folds]
        for group in sorted(groups, key=len, reverse=True):
            min(parts, key=len).extend(group)
        for fold, part in zip(folds, parts, strict=True):
            fold += part
    return folds


def _by_class(cases: Sequence[Case], seed: int, fewest: int) -> list[list[Copies]]:
    """Each class's groups of copies, shuffled in a way that depends on the seed and the mail alone."""
    copies: dict[bytes, Copies] = defaultdict(list)
    for case in cases:
        copies[case.body_hash].append(case)
    classes: dict[Label, list[Copies]] = {label: [] for label in LABELS}
    for body_hash in sorted(copies, key=lambda body_hash: digest(b"%d %s" % (seed, body_hash))):
        # Copies under both labels go with the ham, which sorts first.
        classes[min(case.label for case in copies[body_hash])].append(copies[body_hash])
    for label, groups in classes.items():
        if len(groups) < fewest:
            raise SourceError(f"this test needs at least {fewest} different {label} messages, but found {len(groups)}")
    return list(classes.values())


def _test_size(groups: list[Copies], share: float) -> int:
    size = sum(map(len, groups))
    return min(max(round(size * share), 1), size - 1)


def _first_seen(group: Copies) -> float:
    return min((case.date for case in group if case.date is not None), default=math.inf)
