"""Fits a model's calibration to its own learned messages, and says when that is due."""

import numpy as np

from spamnb.arrays import Array
from spamnb.bayes.calibration import Calibration, platt_scaling
from spamnb.bayes.formulas import log_prior
from spamnb.engine.vocabulary import Vocabulary
from spamnb.store import sample as samples
from spamnb.store.interface import Snapshot
from spamnb.text.matrix import Matrix

# A fit takes as long as some 200 lessons, and a few lessons hardly move a large model's curve.
_ALWAYS_FITTED_MESSAGES = 5_000
_CHANGED_SHARE_FOR_A_FIT = 0.01
# Keeps a batch's arrays in the processor's cache.
_BATCH = 256


def is_due(snapshot: Snapshot) -> bool:
    lessons, sizes = snapshot.metadata.lessons_since_fit, snapshot.totals.sizes()
    return lessons > 0 and (sum(sizes) <= _ALWAYS_FITTED_MESSAGES or lessons >= _CHANGED_SHARE_FOR_A_FIT * min(sizes))


def fit(snapshot: Snapshot) -> Calibration:
    scores, is_spam = leave_one_out_scores(snapshot)
    if not 0 < is_spam.sum() < len(is_spam):
        return Calibration()
    settings = snapshot.metadata.settings
    spam_share = np.exp(log_prior(snapshot.totals.messages, settings.prior, settings.alpha))[1]
    return platt_scaling(scores, is_spam, float(spam_share))


def leave_one_out_scores(snapshot: Snapshot) -> tuple[Array, Array]:
    """The sample's scores as if each message were new, and which of them are spam."""
    scores, is_spam = [np.zeros(0)], [np.zeros(0, bool)]
    algorithm, min_df = snapshot.metadata.algorithm(), snapshot.metadata.settings.min_df
    if algorithm.needs_calibration:
        sample, vocabulary = snapshot.sample(), Vocabulary(snapshot)
        for label, digests in enumerate(samples.by_class(sample, snapshot.entries)):
            fitted = digests[: samples.FITTED_A_CLASS]
            for start in range(0, len(fitted), _BATCH):
                placed = [sample[digest] | np.uint64(row) for row, digest in enumerate(fitted[start : start + _BATCH])]
                matrix = Matrix.of(np.concatenate(placed), len(placed))
                counts = vocabulary.look_up(matrix.keys)
                scores.append(algorithm.leave_one_out_scores(matrix, label, counts, vocabulary.totals, min_df))
                is_spam.append(np.full(matrix.messages, bool(label)))
    return np.concatenate(scores), np.concatenate(is_spam)
