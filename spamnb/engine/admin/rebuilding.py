"""Makes a whole new model out of others, by merging or pruning."""

from collections.abc import Mapping

import numpy as np

from spamnb.bayes.counts import Counts
from spamnb.engine.results import Pruning
from spamnb.engine.training import calibration
from spamnb.errors import ModelError
from spamnb.store import sample as samples
from spamnb.store.interface import Snapshot
from spamnb.store.ledger import Ledger
from spamnb.store.metadata import Metadata, Settings
from spamnb.store.model import Model
from spamnb.store.rescues import Rescues
from spamnb.text import lexicon
from spamnb.text.vocabulary import most_frequent
from spamnb.util.display import counted


def calibrated(model: Snapshot) -> Model:
    """The model with a calibration that is fitted anew."""
    return Model.of(model, model.metadata._replace(calibration=calibration.fit(model), lessons_since_fit=0))


def pruned(model: Model, min_df: int, max_features: int | None) -> tuple[Model, Pruning] | None:
    """The model without its rare features, and what that costs; None if no feature is that rare."""
    documents, settings = model.counts().documents(), model.metadata.settings
    kept = most_frequent(documents, min_df, max_features)
    if kept.all():
        return None
    # The calibration is fitted before the counts go, because leaving a message out may make a feature too rare.
    least = max(int(documents[kept].min(initial=documents.max() + 1)), settings.min_df)
    most = min(filter(None, (max_features, settings.max_features)), default=None)
    limited = settings._replace(min_df=least, max_features=most)
    cut = calibrated(Model.of(model, model.metadata._replace(settings=limited)))
    counts, lost_share = model.counts().select(kept), float(documents[~kept].sum() / documents.sum())
    cost = Pruning(len(kept), len(counts.keys), lost_share, *_mistakes(model), _mistakes(cut)[1])
    removed = model.metadata.pruned_features + len(kept) - len(counts.keys)
    metadata = cut.metadata._replace(settings=settings, pruned_features=removed)
    words = lexicon.among(model.lexicon(), counts.keys)
    return Model(metadata, counts, model.ledger(), words, model.sample(), model.correspondents(), model.rescues()), cost


def merged(first: Snapshot, second: Snapshot) -> Snapshot:
    """The model that the mail of both would have given, not yet calibrated. Raises ModelError."""
    one, other = first.metadata, second.metadata
    if differing := [name for name, a, b in zip(Settings._fields, one.settings, other.settings, strict=True) if a != b]:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in differing)
        raise ModelError(f"the models were trained with different {flags}: train one again with the other's settings")
    if one.feature_version != other.feature_version:
        raise ModelError(
            "the models have different feature versions, from different releases: train the older one again"
        )
    entries = second.ledger().as_dict()
    if shared := sum(entry is not None for entry in first.entries(list(entries))):
        # The counts do not say which message gave what, so the overlap cannot be taken out here.
        raise ModelError(
            f"the models overlap: {counted(shared, 'message')} learned by both would be counted twice. "
            "Run 'spamnb unlearn' on one model with the other's mail, then merge"
        )
    pruned_features, base = one.pruned_features + other.pruned_features, one.base if one.base == other.base else ""
    metadata = Metadata(one.settings, one.feature_version, pruned_features=pruned_features, base=base)
    return _joined(metadata, first.counts().plus(second.counts()), first.ledger().updated(entries), first, second)


def common_base(bases: Mapping[str, str]) -> str:
    """The base of a merged model, given the base of each model in it, by location. Raises ModelError if they differ."""
    # A layer that is merged with its own base needs it no more.
    outside = {location: base for location, base in bases.items() if base not in bases}
    if len(set(outside.values())) > 1:
        named = "; ".join(f"{location} has {base or 'no base'}" for location, base in outside.items())
        raise ModelError(f"the models have different bases ({named}): choose one for the result, with --base")
    return next(iter(outside.values()), "")


def united(own: Snapshot, other: Snapshot) -> Snapshot | None:
    """One user's two layers as one; None if `own` has all that `other` has. Raises ModelError.

    Unlike `merged`, it takes layers that overlap. A message in both then counts twice, and keeps its label in `own`.
    """
    entries = other.ledger().as_dict()
    new = {
        digest: entries[digest] for digest, entry in zip(entries, own.entries(list(entries)), strict=True) if not entry
    }
    is_known = np.isin(other.correspondents(), own.correspondents()).all()
    if not new and is_known and other.rescues().keys() <= own.rescues().keys():
        return None
    if not (own.metadata.base and other.metadata.base):
        raise ModelError("one of the two is a complete model, and has no base model")
    if own.metadata.settings.algorithm != other.metadata.settings.algorithm:
        raise ModelError("the two models use different algorithms")
    counts, ledger = own.counts().plus(other.counts()) if new else own.counts(), own.ledger().updated(new)
    # No feature can be in more messages than there are.
    frequency = np.minimum(counts.document_frequency, np.array(ledger.sizes())[:, None])
    counts = Counts(counts.keys, frequency, counts.weighted_count * (frequency > 0)).select(frequency.any(axis=0))
    metadata = max(own.metadata, other.metadata, key=lambda one: one.feature_version)
    return calibrated(_joined(metadata, counts, ledger, own, other))


def _joined(metadata: Metadata, counts: Counts, ledger: Ledger, first: Snapshot, second: Snapshot) -> Model:
    return Model(
        metadata,
        counts,
        ledger,
        lexicon.among(first.lexicon() + second.lexicon(), counts.keys),
        samples.trimmed({**first.sample(), **second.sample()}, ledger.entries),
        np.union1d(first.correspondents(), second.correspondents()),
        _merged_rescues(first.rescues(), second.rescues()),
    )


def _merged_rescues(first: Rescues, second: Rescues) -> Rescues:
    return {sender: tuple(sorted({*first.get(sender, ()), *second.get(sender, ())})) for sender in {*first, *second}}


def _mistakes(model: Snapshot) -> tuple[int, int]:
    """How many messages the sample holds, and how many of them would be misjudged."""
    fitted = model.metadata.calibration
    scores, is_spam, _ = calibration.sample_scores(model, fitted.common_mail_table)
    return len(scores), int(np.count_nonzero((fitted.log_odds(scores) > 0) != is_spam))
