"""Makes a whole new model out of others, by merging or pruning."""

import numpy as np

from spamnb.engine.results import Pruning
from spamnb.engine.training import calibration
from spamnb.errors import ModelError
from spamnb.store import sample as samples
from spamnb.store.interface import Snapshot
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
        raise ModelError("the models have different feature versions: train the older one again")
    entries = second.ledger().as_dict()
    if shared := sum(entry is not None for entry in first.entries(list(entries))):
        # The counts do not say which message gave what, so the overlap cannot be taken out here.
        raise ModelError(
            f"the models overlap: {counted(shared, 'message')} learned by both would be counted twice. "
            "Run 'spamnb unlearn' on one model with the other's mail, then merge"
        )
    counts, ledger = first.counts().plus(second.counts()), first.ledger().updated(entries)
    return Model(
        Metadata(
            one.settings,
            one.feature_version,
            pruned_features=one.pruned_features + other.pruned_features,
            base=one.base if one.base == other.base else "",
        ),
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
