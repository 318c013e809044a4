"""Fits a model's calibration to its own learned messages, and says when that is due."""

import numpy as np

from spamnb.bayes import platt
from spamnb.bayes.calibration import Calibration
from spamnb.bayes.formulas import log_prior
from spamnb.choices import ARRIVING
from spamnb.engine.training import sampled_views
from spamnb.engine.vocabulary import Vocabulary
from spamnb.store import sample as samples
from spamnb.store.interface import Snapshot
from spamnb.util.arrays import Array

# A fit takes as long as some 200 lessons, and a few lessons hardly move a large model's curve.
_ALWAYS_FITTED_MESSAGES = 5_000
_CHANGED_SHARE_FOR_A_FIT = 0.01
# Keeps a batch's arrays in the processor's cache.
_BATCH = 256
# The share of spam in arriving mail, until lessons show another: the public tasks' usual one. It counts
# as much as a day's mail.
_USUAL_SHARE, _USUAL_SHARE_MESSAGES = 0.3, 50
# An archive learned late can pass for arrivals with no spam, and a public spam corpus for a flood of it.
_LEAST_SHARE, _MOST_SHARE = 0.1, 0.5


def is_due(snapshot: Snapshot) -> bool:
    """Whether the model has learned enough since its last fit to need another."""
    lessons, sizes = snapshot.metadata.lessons_since_fit, snapshot.totals.sizes()
    if lessons and all(sizes) and _lacks_a_fit(snapshot):
        return True
    return lessons > 0 and (sum(sizes) <= _ALWAYS_FITTED_MESSAGES or lessons >= _CHANGED_SHARE_FOR_A_FIT * min(sizes))


def _lacks_a_fit(snapshot: Snapshot) -> bool:
    """A model of release 0.1.0 stored only a slope and an intercept."""
    return snapshot.metadata.algorithm().needs_calibration and not snapshot.metadata.calibration.sampled_ham


def fit(snapshot: Snapshot) -> Calibration:
    """Fit a calibration to the leave-one-out scores of the model's sample."""
    (scores, main_scores), is_spam = _sample_scores(snapshot)
    if not 0 < is_spam.sum() < len(is_spam):
        return Calibration()
    ham, spam, settings = scores[~is_spam], scores[is_spam], snapshot.metadata.settings
    has_usual_scale = settings.alpha == snapshot.metadata.algorithm().default_alpha
    prior = platt.USUAL_PRIOR if has_usual_scale else platt.vague_prior(min(len(ham), len(spam)))
    if settings.prior == ARRIVING:
        return platt.calibrate(ham, spam, _arriving_share(snapshot), prior, main_scores[~is_spam])
    spam_share = np.exp(log_prior(snapshot.totals.messages, settings.prior, settings.alpha))[1]
    return platt.calibrate(ham, spam, float(spam_share), prior, main_scores[~is_spam])


def _arriving_share(snapshot: Snapshot) -> float:
    """The share of spam in the mail to come.

    Junk folders get emptied, so the learned share is only a lower bound. The lessons since training
    are an upper one: they are all that arrived, or else corrections, which are mostly of spam.
    """
    sizes, entries = snapshot.totals.messages, list(filter(None, snapshot.entries(list(snapshot.sample()))))
    is_spam = np.array([entry.label == "spam" for entry in entries])
    is_later = np.array([entry.origin != "training" for entry in entries])
    share = _USUAL_SHARE
    # A model that was never trained cannot tell its archive from its arrivals.
    if not is_later.all():
        ham, spam = sizes * [is_later[~is_spam].mean(), is_later[is_spam].mean()]
        share = min(share, (spam + share * _USUAL_SHARE_MESSAGES) / (ham + spam + _USUAL_SHARE_MESSAGES))
    return float(np.clip(max(share, sizes[1] / sizes.sum()), _LEAST_SHARE, _MOST_SHARE))


def leave_one_out_scores(snapshot: Snapshot) -> tuple[Array, Array]:
    """The sample's scores as if each message were new, and which of them are spam."""
    (scores, _), is_spam = _sample_scores(snapshot)
    return scores, is_spam


def _sample_scores(snapshot: Snapshot) -> tuple[Array, Array]:
    """A row of the scores that are used and a row of those without views, and which messages are spam."""
    scores, is_spam = [np.zeros((2, 0))], [np.zeros(0, bool)]
    algorithm, min_df = snapshot.metadata.algorithm(), snapshot.metadata.settings.min_df
    if algorithm.needs_calibration:
        sample, vocabulary = snapshot.sample(), Vocabulary(snapshot)
        for label, digests in enumerate(samples.by_class(sample, snapshot.entries)):
            fitted = digests[: samples.FITTED_A_CLASS]
            for start in range(0, len(fitted), _BATCH):
                keys = [sample[digest] for digest in fitted[start : start + _BATCH]]
                scores.append(sampled_views.scores(keys, label, algorithm, vocabulary, min_df))
                is_spam.append(np.full(len(keys), bool(label)))
    return np.concatenate(scores, axis=1), np.concatenate(is_spam)
