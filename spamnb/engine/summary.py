"""What `spamnb info` says of a model, as plain data: it is printed as JSON just as it is."""

from typing import Any

import numpy as np

from spamnb.bayes.formulas import log_smoothed
from spamnb.engine.advice import advice, expectation
from spamnb.engine.engine import Engine
from spamnb.store.interface import Snapshot
from spamnb.text.lexicon import words_by_key

# About two lines of a terminal.
_WORDS = 15


def summary(engine: Engine) -> dict[str, Any]:
    model = engine.store.snapshot()
    ham, spam = model.totals.sizes()
    ham_words, spam_words = _telling_words(model)
    return {
        "path": engine.store.full_name(),
        "bytes": engine.store.size(),
        "ham": ham,
        "spam": spam,
        "features": int(model.totals.vocabulary.sum()),
        "pruned_features": model.metadata.pruned_features,
        "settings": model.metadata.settings._asdict(),
        "ham_words": ham_words,
        "spam_words": spam_words,
        "expectation": expectation(model),
        "advice": advice(model),
    }


def _telling_words(model: Snapshot) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The words that most mark ham, and spam. A word must be both one-sided and common to rank."""
    keys, words = words_by_key(model.lexicon())
    frequency, sizes = model.look_up(keys).document_frequency, model.totals.messages[:, None]
    # Smoothing in proportion to the class keeps the rare words of a small class from ranking.
    ham, spam = log_smoothed(frequency / np.maximum(sizes, 1), np.ones(1), 2, 1 / max(sizes.min(), 1))

    def strongest(ratios: Any) -> list[dict[str, Any]]:
        chosen: list[dict[str, Any]] = []
        for index in np.argsort(-ratios, kind="stable"):
            if len(chosen) == _WORDS or ratios[index] <= 0:
                break
            if words.text(index)[:1].isalpha():
                in_ham, in_spam = frequency[:, index].tolist()
                chosen.append({"word": words.text(index), "ham": in_ham, "spam": in_spam})
        return chosen

    return strongest(ham - spam), strongest(spam - ham)
