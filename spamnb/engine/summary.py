"""What `spamnb info` says of a model, as plain data: it is printed as JSON just as it is."""

from typing import Any

import numpy as np

from spamnb.bayes.formulas import log_smoothed
from spamnb.engine.advice import advice, expectation
from spamnb.engine.engine import Engine
from spamnb.store.interface import Snapshot, Store
from spamnb.store.model import Model
from spamnb.text.lexicon import words_by_key

# About two lines of a terminal.
_WORDS = 15


def summary(engine: Engine) -> dict[str, Any]:
    """For a layer, the figures are its own, with its base's under 'base'; the outlook is for the two together."""
    judging, base = engine.models.scorer("").snapshot, engine.models.base()
    own = engine.store.snapshot() if engine.store.exists() else Model(engine.models.new_metadata(""))
    facts = _facts(engine.store, own) | {"expectation": expectation(judging), "advice": advice(judging)}
    if warnings := list(dict.fromkeys(engine.store.admin.warnings() + (base.admin.warnings() if base else []))):
        facts["warnings"] = warnings
    return facts | {"base": _facts(base, base.snapshot())} if base else facts


def _facts(store: Store, model: Snapshot) -> dict[str, Any]:
    ham, spam = model.totals.sizes()
    ham_words, spam_words = _telling_words(model)
    return {
        "path": store.admin.full_name(),
        "bytes": store.admin.size() if store.exists() else 0,
        "ham": ham,
        "spam": spam,
        "features": int(model.totals.vocabulary.sum()),
        "pruned_features": model.metadata.pruned_features,
        "feature_version": model.metadata.feature_version,
        "settings": model.metadata.settings._asdict(),
        "ham_words": ham_words,
        "spam_words": spam_words,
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
