"""Verdicts for batches of messages, and the evidence behind one."""

from typing import NamedTuple

import numpy as np

from spamnb.arrays import Array
from spamnb.errors import LimitError
from spamnb.items import LABELS, Item, Label, Skip
from spamnb.model.reading import read_batch
from spamnb.model.scorer import Scorer
from spamnb.text.features import punctuation_keys
from spamnb.text.matrix import Matrix
from spamnb.verdict import Cutoffs, Evidence, Explanation, Verdict

# With fewer in a class, the weighted model has too little to calibrate on.
FEWEST_A_CLASS = 10


class Judged(NamedTuple):
    source: str
    label: Label | None
    """What the source says that the message is."""
    verdict: Verdict


def judge_batch(scorer: Scorer, cutoffs: Cutoffs, batch: list[Item | Skip]) -> list[Judged | Skip]:
    places = [place for place, item in enumerate(batch) if isinstance(item, Item)]
    features, refusals = read_batch([item.raw for item in batch if isinstance(item, Item)], scorer.settings, raw=True)
    reasons = {places[index]: reason for index, reason in refusals.items()}
    matrix = features.matrix()
    verdicts = iter(_verdicts(scorer, cutoffs, matrix, *scorer.contributions(matrix)))
    results: list[Judged | Skip] = []
    for place, item in enumerate(batch):
        if isinstance(item, Skip):
            results.append(item)
        elif place in reasons:
            results.append(Skip(item.source, reasons[place], True))
        else:
            results.append(Judged(item.source, item.label, next(verdicts)))
    return results


def explain(scorer: Scorer, cutoffs: Cutoffs, raw: bytes, top: int) -> Explanation:
    features, refusals = read_batch([raw], scorer.settings, raw=True)
    if refusals:
        raise LimitError(refusals[0])
    matrix = features.matrix()
    contributions, known = scorer.contributions(matrix)
    (verdict,) = _verdicts(scorer, cutoffs, matrix, contributions, known)
    evidence, shown = [], np.zeros(0, int)
    if top:
        order = np.argsort(-contributions, kind="stable")
        shown = np.concatenate([order[contributions[order] > 0][:top], order[contributions[order] < 0][-top:]])
        keys = matrix.keys[shown]
        columns = features.names(keys), contributions[shown].tolist(), *scorer.look_up(keys)[1].holding.tolist()
        evidence = [Evidence(*row) for row in zip(*columns, strict=True)]
    rest = float(contributions.sum() - contributions[shown].sum())
    return Explanation(verdict, scorer.baseline, evidence, rest, int(np.count_nonzero(known)) - len(shown))


def doubt(sizes: tuple[int, int], *, weighted: bool) -> str:
    """Why a model with this much ham and spam can be sure of nothing; '' if it can."""
    if not all(sizes):
        missing = " or ".join(label for label, size in zip(LABELS, sizes, strict=True) if not size)
        return f"no {missing} has been learned"
    if weighted and min(sizes) < FEWEST_A_CLASS:
        return f"only {sizes[0]} ham and {sizes[1]} spam learned; needs {FEWEST_A_CLASS} of each"
    return ""


def _verdicts(scorer: Scorer, cutoffs: Cutoffs, matrix: Matrix, contributions: Array, known: Array) -> list[Verdict]:
    log_odds = np.bincount(matrix.rows, contributions, matrix.messages) + scorer.baseline
    telling = known.copy()
    if len(telling):
        places = matrix.keys.searchsorted(punctuation_keys())
        telling[places[matrix.keys.take(places, mode="clip") == punctuation_keys()]] = False
    is_known = np.bincount(matrix.rows, matrix.spread(telling), matrix.messages) > 0
    reason = doubt(scorer.sizes, weighted=scorer.settings.is_weighted)
    return [
        cutoffs.judge(score, reason or ("" if any_known else "nothing in the message is known"))
        for score, any_known in zip(log_odds.tolist(), is_known.tolist(), strict=True)
    ]
