"""Operations on whole models: merging, pruning, and finding the most telling words."""

from typing import NamedTuple

import numpy as np

from spamnb.arrays import locate
from spamnb.bayes.formulas import log_smoothed
from spamnb.display import counted
from spamnb.errors import ModelError
from spamnb.model import lexicon
from spamnb.model.ledger import Ledger
from spamnb.model.model import Model
from spamnb.model.sample import Sample
from spamnb.model.settings import Settings
from spamnb.text.vocabulary import frequent
from spamnb.verdict import Evidence


class PruningCost(NamedTuple):
    lost_share: float
    """Of all the times that a learned message held a feature."""
    sampled: int
    mistakes_before: int
    """Sampled messages on the wrong side of 0.5, each scored as if it were new."""
    mistakes_after: int


def merge(first: Model, second: Model) -> Model:
    """The model that the two models' mail together would have given."""
    differing = [name for name, a, b in zip(Settings._fields, first.settings, second.settings, strict=True) if a != b]
    if differing:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in differing)
        raise ModelError(f"the models were trained with different {flags}: train one again with the other's settings")
    labels, other_labels = first.ledger.labels(), second.ledger.labels()
    if shared := labels.keys() & other_labels.keys():
        # The counts do not say which message gave what, so the overlap cannot be taken out here.
        raise ModelError(
            f"the models overlap: {counted(len(shared), 'message')} learned by both would be counted twice. "
            "Run 'spamnb unlearn' on one model with the other's mail, then merge"
        )
    labels |= other_labels
    counts = first.counts.plus(second.counts)
    return Model(
        first.settings,
        counts,
        Ledger.of(labels),
        lexicon.among(first.lexicon + second.lexicon, counts.keys),
        Sample.of(first.sample.by_digest() | second.sample.by_digest(), labels),
        pruned_features=first.pruned_features + second.pruned_features,
    ).calibrated()


def prune(model: Model, min_df: int, max_features: int | None) -> tuple[Model, PruningCost]:
    documents = model.counts.documents()
    kept = frequent(documents, min_df, max_features)
    if kept.all():
        return model, PruningCost(0.0, 0, 0, 0)
    # Fitted before the counts go: leaving a message out may take its features below the cut.
    least = max(int(documents[kept].min(initial=documents.max() + 1)), model.settings.min_df)
    most = min(filter(None, (max_features, model.settings.max_features)), default=None)
    cut = model._replace(settings=model.settings._replace(min_df=least, max_features=most)).calibrated()
    counts = model.counts.select(kept)
    pruned = cut._replace(
        settings=model.settings,
        counts=counts,
        lexicon=lexicon.among(model.lexicon, counts.keys),
        pruned_features=model.pruned_features + len(kept) - len(counts.keys),
    )
    sampled, before = _mistakes(model)
    return pruned, PruningCost(float(documents[~kept].sum() / documents.sum()), sampled, before, _mistakes(cut)[1])


def telling_words(model: Model, top: int) -> tuple[list[Evidence], list[Evidence]]:
    """The words that most mark ham, and spam. A word must be both one-sided and common to rank."""
    keys, words = lexicon.words_by_key(model.lexicon)
    places, found = locate(model.counts.keys, keys)
    holding, words = model.counts.at(places[found]).holding, words.select(found)
    sizes = np.array(model.ledger.sizes())[:, None]
    # Smoothing in proportion to the class keeps the rare words of a small class from ranking.
    ham, spam = log_smoothed(holding / np.maximum(sizes, 1), np.ones(1), 2, 1 / max(sizes.min(), 1))
    ratios = spam - ham

    def strongest(sign: int) -> list[Evidence]:
        chosen: list[Evidence] = []
        for index in np.argsort(-sign * ratios, kind="stable"):
            if len(chosen) == top or sign * ratios[index] <= 0:
                break
            if words.text(index)[:1].isalpha():
                chosen.append(Evidence(words.text(index), float(ratios[index]), *holding[:, index].tolist()))
        return chosen

    return strongest(-1), strongest(1)


def _mistakes(model: Model) -> tuple[int, int]:
    scores, is_spam = model.left_out_scores()
    return len(scores), int(np.count_nonzero((model.curve.slope * scores + model.curve.intercept > 0) != is_spam))
