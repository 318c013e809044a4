"""Computes an evaluation's figures, as plain data that can be printed as JSON."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from spamnb.engine import Classified
from spamnb.evaluation.corpus_index import Case
from spamnb.items import LABELS
from spamnb.util.arrays import Array

Figures = dict[str, Any]

_Z_95 = 1.959964
_HISTOGRAM_EDGES = (0, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 0.999, 1)
_CALIBRATION_BINS = 10
_MISTAKES = 10
VERDICTS = ("ham", "unsure", "spam")


def measure(judged: Sequence[Classified], wanted_rate: float, cases: Mapping[str, Case] | None = None) -> Figures:
    """Compute all the figures for the judged messages. `cases` gives each mistake its sender and subject."""
    ham, spam = scores_by_class(judged)
    return {
        **_at_even_odds(ham, spam),
        "verdicts": _with_cutoffs(judged),
        "ranking": _ranking(ham, spam),
        "wanted": _cutoff_for(wanted_rate, ham, spam),
        "calibration": _calibration(ham, spam),
        "histogram": {
            "edges": _HISTOGRAM_EDGES,
            "ham": np.histogram(expit(ham), _HISTOGRAM_EDGES)[0].tolist(),
            "spam": np.histogram(expit(spam), _HISTOGRAM_EDGES)[0].tolist(),
        },
        "mistakes": [_mistake(case, cases or {}) for case in _worst(judged)],
    }


def scores_by_class(judged: Sequence[Classified]) -> tuple[Array, Array]:
    """Return the sorted log-odds of the ham, and those of the spam."""
    ham, spam = (np.sort([case.verdict.log_odds for case in judged if case.label == label]) for label in LABELS)
    return ham, spam


def rate(count: int, total: int) -> Figures:
    """Return a share with its 95% Wilson interval, which is valid even at a count of 0."""
    centre = (count + _Z_95**2 / 2) / (total + _Z_95**2)
    spread = _Z_95 * math.sqrt(count * (total - count) / total + _Z_95**2 / 4) / (total + _Z_95**2)
    interval = [centre - spread if count else 0.0, centre + spread if count < total else 1.0]
    return {"count": count, "of": total, "rate": count / total, "interval": interval}


def _at_even_odds(ham: Array, spam: Array) -> Figures:
    matrix = {
        label: {"ham": int((scores <= 0).sum()), "spam": int((scores > 0).sum())}
        for label, scores in zip(LABELS, (ham, spam), strict=True)
    }
    classes = {}
    for label in LABELS:
        right, support = matrix[label][label], sum(matrix[label].values())
        called = sum(row[label] for row in matrix.values())
        precision, f1 = right / max(called, 1), 2 * right / (called + support)
        classes[label] = {"precision": precision, "recall": right / support, "f1": f1, "support": support}
    accuracy = rate(matrix["ham"]["ham"] + matrix["spam"]["spam"], len(ham) + len(spam))
    false_positives = rate(matrix["ham"]["spam"], len(ham))
    return {
        "classes": classes,
        "confusion_matrix": matrix,
        "accuracy": accuracy["rate"],
        "accuracy_interval": accuracy["interval"],
        "false_positive_rate": false_positives["rate"],
        "false_positive_rate_interval": false_positives["interval"],
    }


def _with_cutoffs(judged: Sequence[Classified]) -> Figures:
    counts = Counter((case.label, case.verdict.label) for case in judged)
    matrix = {label: {verdict: counts[label, verdict] for verdict in VERDICTS} for label in LABELS}
    return {
        "confusion_matrix": matrix,
        "spam_seen": rate(counts["spam", "ham"] + counts["spam", "unsure"], sum(matrix["spam"].values())),
        "ham_doubted": rate(counts["ham", "unsure"], sum(matrix["ham"].values())),
        "ham_lost": rate(counts["ham", "spam"], sum(matrix["ham"].values())),
        "spam_missed": rate(counts["spam", "ham"], sum(matrix["spam"].values())),
        "unsure": rate(counts["ham", "unsure"] + counts["spam", "unsure"], len(judged)),
    }


def _ranking(ham: Array, spam: Array) -> Figures:
    # A tie counts half.
    in_order = (np.searchsorted(ham, spam, "left") + np.searchsorted(ham, spam, "right")).sum() / 2
    wrong = float(1 - in_order / (len(ham) * len(spam)))
    return {
        "one_minus_roca_percent": 100 * wrong,
        "one_minus_roca_percent_interval": [100 * end for end in _area_interval(wrong, len(ham), len(spam))],
        "spam_missed_at_1_percent_lost": _cutoff_for(0.01, ham, spam)["spam_missed"],
        "spam_missed_at_0.1_percent_lost": _cutoff_for(0.001, ham, spam)["spam_missed"],
    }


def _area_interval(area: float, ham: int, spam: int) -> tuple[float, float]:
    """A 95% score interval with the Hanley-McNeil variance. A bootstrap would call a perfect run certain."""

    def excess(true: float) -> float:
        spread = 1 + ((ham + spam) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        return abs(true - area) - _Z_95 * math.sqrt(true * (1 - true) * spread / (ham * spam))

    inside = min(max(area, 1e-15), 1 - 1e-15)
    return brentq(excess, 0, inside) if area > 0 else 0.0, brentq(excess, inside, 1) if area < 1 else 1.0


def _cutoff_for(wanted_rate: float, ham: Array, spam: Array) -> Figures:
    """The lowest spam threshold at which at most this share of the test ham is called spam."""
    highest_kept = ham[-1 - int(len(ham) * wanted_rate)]
    return {
        "false_positive_rate": wanted_rate,
        "spam_cutoff": min((math.floor(float(expit(highest_kept)) * 1e6) + 1) / 1e6, 1.0),
        "spam_missed": rate(int((spam <= highest_kept).sum()), len(spam)),
        # With no mistake among n, the true rate is under 3/n, 19 times in 20.
        "ham_needed": math.ceil(3 / wanted_rate),
    }


def _calibration(ham: Array, spam: Array) -> Figures:
    chances = expit(np.concatenate([ham, spam]))
    is_spam = np.repeat([0, 1], [len(ham), len(spam)])
    bins = np.minimum((chances * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    sizes, said, were = (np.bincount(bins, weights) for weights in (None, chances, is_spam))
    return {
        "error": float(np.abs(said - were).sum() / len(chances)),
        "bins": [
            {"probability": float(said[i] / sizes[i]), "spam": rate(int(were[i]), int(sizes[i]))}
            for i in np.flatnonzero(sizes)
        ],
    }


def _worst(judged: Sequence[Classified]) -> list[Classified]:
    """The most confident mistakes of each class, ham first."""
    worst: list[Classified] = []
    for label in LABELS:
        wrong = [case for case in judged if case.label == label and (case.verdict.log_odds > 0) == (label == "ham")]
        worst += sorted(wrong, key=lambda case: -abs(case.verdict.log_odds))[:_MISTAKES]
    return worst


def _mistake(judged: Classified, cases: Mapping[str, Case]) -> Figures:
    (source, label, verdict), case = judged, cases.get(judged.source)
    named = {"sender": case.sender, "subject": case.subject} if case else {}
    return {"source": source, "label": label, "verdict": verdict.label, "probability": verdict.probability} | named
