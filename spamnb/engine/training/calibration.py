"""Fits a model's calibration to its own learned messages, and says when that is due."""

from typing import NamedTuple

import numpy as np

from spamnb import common_mail
from spamnb.bayes import platt
from spamnb.bayes.calibration import Calibration
from spamnb.bayes.formulas import log_prior
from spamnb.bayes.prior import SecondOpinion
from spamnb.choices import ARRIVING
from spamnb.engine import second_opinion
from spamnb.engine.training import sampled_views
from spamnb.engine.views import combine
from spamnb.engine.vocabulary import Vocabulary
from spamnb.store import sample as samples
from spamnb.store.interface import Snapshot
from spamnb.store.metadata import Metadata
from spamnb.text.features.body import has_subject
from spamnb.text.keys import HEADERS, group_sizes
from spamnb.util.arrays import Array

# Raised when every model should be fitted again as soon as it learns, such as for a new table of common mail.
_FIT_VERSION = 1
# A model is of mail if more than this share of so many sampled messages have a header or a subject.
_LEAST_SHARE_OF_MAIL, _EXAMINED_FOR_MAIL = 0.25, 100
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


class SampleScores(NamedTuple):
    """What each message of the model's sample would get, had it not been learned."""

    scores: Array
    is_spam: Array
    ceilings: Array
    """The second opinion's limit on the log-odds. Ham is given none, so that a forecast of junked ham errs high."""


def is_due(snapshot: Snapshot) -> bool:
    """Whether the model has learned enough since its last fit to need another."""
    lessons, sizes = snapshot.metadata.lessons_since_fit, snapshot.totals.sizes()
    if is_outdated(snapshot):
        return True
    return lessons > 0 and (sum(sizes) <= _ALWAYS_FITTED_MESSAGES or lessons >= _CHANGED_SHARE_FOR_A_FIT * min(sizes))


def is_outdated(snapshot: Snapshot) -> bool:
    """Whether an earlier release fitted the model, and it has learned since. It then gains the table of common mail."""
    metadata = snapshot.metadata
    has_learned = metadata.lessons_since_fit > 0 and all(snapshot.totals.sizes())
    return has_learned and metadata.algorithm().needs_calibration and metadata.calibration.fit_version < _FIT_VERSION


def fit(snapshot: Snapshot) -> Calibration:
    """Fit a calibration to the leave-one-out scores of the model's sample."""
    settings, algorithm = snapshot.metadata.settings, snapshot.metadata.algorithm()
    table = common_mail.NEWEST_TABLE if _uses_common_mail(snapshot) else 0
    scores, is_spam, ceilings = sample_scores(snapshot, table)
    if not 0 < is_spam.sum() < len(is_spam):
        return Calibration()
    ham, spam = scores[~is_spam], scores[is_spam]
    has_usual_scale = settings.alpha == algorithm.default_alpha
    prior = platt.USUAL_PRIOR if has_usual_scale else platt.vague_prior(min(len(ham), len(spam)))
    if settings.prior == ARRIVING:
        spam_share = _arriving_share(snapshot)
    else:
        spam_share = float(np.exp(log_prior(snapshot.totals.messages, settings.prior, settings.alpha))[1])
    fitted = platt.calibrate(ham, spam, spam_share, prior)
    is_junked = np.minimum(fitted.log_odds(scores), ceilings) >= second_opinion.SURE
    return fitted._replace(
        sampled_ham_lost=int(np.count_nonzero(is_junked & ~is_spam)),
        sampled_spam_seen=int(np.count_nonzero(is_spam & ~is_junked)),
        common_mail_table=table,
        fit_version=_FIT_VERSION,
    )


def _uses_common_mail(snapshot: Snapshot) -> bool:
    """The table is for a model of mail. Texts, comments and the like have other words."""
    if not snapshot.metadata.may_use_common_mail():
        return False
    sample = snapshot.sample()
    examined = [sampled_views.without_marks(sample[digest]) for digest in sorted(sample)[:_EXAMINED_FOR_MAIL]]
    is_mail = [bool(group_sizes(keys)[HEADERS]) or has_subject(keys) for keys in examined]
    return sum(is_mail) > _LEAST_SHARE_OF_MAIL * len(is_mail)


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


def sample_scores(snapshot: Snapshot, table: int) -> SampleScores:
    """Score the model's sample, with the table of common mail that has this number, or with none for 0."""
    pieces = [SampleScores(np.zeros(0), np.zeros(0, bool), np.zeros(0))]
    if snapshot.metadata.algorithm().needs_calibration:
        sample, vocabulary = snapshot.sample(), Vocabulary(snapshot)
        for label, digests in enumerate(samples.by_class(sample, snapshot.entries)):
            fitted = digests[: samples.FITTED_A_CLASS]
            for start in range(0, len(fitted), _BATCH):
                keys = [sample[digest] for digest in fitted[start : start + _BATCH]]
                pieces.append(_batch_scores(keys, label, vocabulary, snapshot.metadata, table))
    return SampleScores(*map(np.concatenate, zip(*pieces, strict=True)))


def held_out_log_odds(snapshot: Snapshot) -> dict[bytes, float]:
    """The log-odds that each message of the model's sample would get, had it not been learned."""
    calibration = snapshot.metadata.calibration
    scores, _, ceilings = sample_scores(snapshot, calibration.common_mail_table)
    if not len(scores):
        return {}
    by_class = samples.by_class(snapshot.sample(), snapshot.entries)
    digests = [digest for of_class in by_class for digest in of_class[: samples.FITTED_A_CLASS]]
    return dict(zip(digests, np.minimum(calibration.log_odds(scores), ceilings).tolist(), strict=True))


def _batch_scores(
    keys: list[Array], label: int, vocabulary: Vocabulary, metadata: Metadata, table: int
) -> SampleScores:
    batch, min_df = sampled_views.SampledBatch(keys, label), metadata.settings.min_df
    learned, ceilings = vocabulary.look_up(batch.keys), np.full(len(keys), np.inf)
    if table:
        prior = common_mail.table(table).look_up(batch.keys)
        if label:
            opinions = batch.group_scores(SecondOpinion(), second_opinion.statistics(learned, prior), min_df)
            ceilings = second_opinion.ceilings(opinions, batch.owners, batch.kinds, learned.totals.messages[0])
        learned = prior.added_to(learned)
    scores, _ = combine(
        batch.group_scores(metadata.algorithm(), learned, min_df), batch.sizes, batch.owners, batch.kinds
    )
    return SampleScores(scores, np.full(len(keys), bool(label)), ceilings)
