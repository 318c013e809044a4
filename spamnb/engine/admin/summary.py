"""Describes a model for people: what it holds, what to expect of it, and what would improve it."""

from typing import Any

import numpy as np

from spamnb.bayes.formulas import log_smoothed
from spamnb.engine.models import Models
from spamnb.engine.scorer import reason_to_abstain
from spamnb.store.interface import Snapshot, Store
from spamnb.text.extractor import NEWEST_VERSION
from spamnb.text.lexicon import words_by_key
from spamnb.util.display import counted

# About two lines of a terminal.
_WORDS = 15
# SpamAssassin's Bayes also waits for 200 of each.
_THIN_CLASS = 200
_LOPSIDED = 10
# Of 1,000 well-sorted ham in the public tasks' training halves, none or one looks like spam.
_SUSPECT_HAM = 3
# No model junked this much wanted mail from sources that were left out of the table (docs/internals/accuracy.md).
_UNFAMILIAR_JUNKED = 0.1
# What training again would bring to a model of each earlier feature version.
_GAINS_SINCE = {
    1: "also reads attachments, checks who sent a message, and does better on short ones",
    2: "recognises more disguised words, and copes better with hidden text and padding",
}


def summary(models: Models, user: str) -> dict[str, Any]:
    """The JSON of `info`. A layer's figures are its own, but its expectation and advice include its base."""
    judging, store, own = models.scorer(user).snapshot, models.own_store(user), models.own_snapshot(user)
    base = models.base()
    if user:
        base = models.main_store if own.metadata.base and models.main_store.exists() else None
    facts = _facts(store, own) | {"expectation": expectation(judging), "advice": advice(judging)}
    if warnings := list(dict.fromkeys(store.admin.warnings() + (base.admin.warnings() if base else []))):
        facts["warnings"] = warnings
    return facts | {"base": _facts(base, base.snapshot())} if base else facts


def expectation(model: Snapshot) -> str:
    """A forecast for the default cut-offs, from the learned messages; '' if the model has not measured them."""
    fitted = model.metadata.calibration
    if not fitted.sampled_ham or reason_to_abstain(model):
        return ""
    # By the rule of succession, since a sample with no mistake does not show that there will be none.
    missed = (fitted.sampled_spam_seen + 1) / (fitted.sampled_spam + 2)
    junked = (fitted.sampled_ham_lost + 1) / (fitted.sampled_ham + 2)
    unfamiliar = f"up to {_one_in(junked + _UNFAMILIAR_JUNKED)}" if fitted.common_mail_table else "far more"
    return (
        f"Expect about {max(missed, 0.01):.0%} of spam to get through, as ham or unsure. "
        f"Up to {_one_in(junked)} wanted messages may be marked as spam by mistake. "
        f"For types of mail that you have not trained on, it may be {unfamiliar}."
    )


def _one_in(share: float) -> str:
    """Such as '1 in 300', rounded to one digit towards the larger share."""
    messages = max(int(1 / share), 1)
    unit = 10 ** (len(str(messages)) - 1)
    return f"1 in {messages // unit * unit:,}"


def advice(model: Snapshot) -> list[str]:
    """Ways to improve the model, the most useful first."""
    (ham, spam), lines = model.totals.sizes(), []
    fitted = model.metadata.calibration
    if fitted.sampled_ham_lost >= _SUSPECT_HAM:
        lines.append(
            "Some of your training ham looks like spam. Spam that is labelled as ham makes the model catch less spam. "
            "Find such messages with 'spamnb eval --folds 5', and correct them with 'spamnb learn --spam'."
        )
    if model.metadata.may_use_common_mail() and not fitted.fit_version and not reason_to_abstain(model):
        lines.append(
            "This model is from an earlier release. If it was trained on email, it starts to use the table of "
            "common mail the next time that it learns. That table helps to keep unfamiliar ham out of Junk."
        )
    lines += [
        f"The model has learned only {counted(size, label + ' message')}. Many verdicts will be 'unsure' until it "
        f"has about {_THIN_CLASS}. Add more with 'spamnb learn --{label}'."
        for label, size in (("ham", ham), ("spam", spam))
        if size < _THIN_CLASS
    ]
    if 0 < _LOPSIDED * ham < spam:
        lines.append(
            "The model has learned far more spam than ham, so it may mark wanted mail as spam. "
            "Add more ham with 'spamnb learn --ham'."
        )
    if _THIN_CLASS <= spam < ham / _LOPSIDED:
        lines.append(
            "The model has learned far more ham than spam, so new types of spam will get through. "
            "Add more spam with 'spamnb learn --spam'."
        )
    if model.metadata.feature_version < NEWEST_VERSION and model.metadata.settings.features == "mail":
        version = model.metadata.feature_version
        lines.append(
            f"This model has the features of spamnb 0.{version}. Run 'spamnb train' on your mail again to get a "
            f"model that {_GAINS_SINCE[version]}."
        )
    return lines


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
        "common_mail_table": model.metadata.calibration.common_mail_table,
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
