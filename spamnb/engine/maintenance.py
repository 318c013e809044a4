"""Operations that put a whole new model in a store: after training, importing, merging or pruning."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spamnb.engine import calibration
from spamnb.engine.advice import advice, expectation
from spamnb.engine.engine import Engine
from spamnb.engine.scorer import reason_to_abstain
from spamnb.errors import ModelError
from spamnb.store import export
from spamnb.store import sample as samples
from spamnb.store.interface import Findings, Snapshot
from spamnb.store.ledger import Entry
from spamnb.store.locations import open_store
from spamnb.store.metadata import Metadata, Settings
from spamnb.store.model import Model
from spamnb.text import lexicon
from spamnb.text.vocabulary import frequent
from spamnb.util.display import counted


class Saved(NamedTuple):
    name: str
    sizes: tuple[int, int]
    reason_to_abstain: str
    backups: Sequence[str] = ()
    outlook: Sequence[str] = ()
    """What to expect of the model, and what would help most."""
    dropped: int = 0
    """Messages of the replaced model that this one lacks, or has under another label."""
    dropped_lessons: int = 0
    """Those of them that are known to have been taught after its training."""


class Pruning(NamedTuple):
    features_before: int
    features_after: int
    lost_share: float
    """Of all the times that a learned message held a feature."""
    sampled: int
    mistakes_before: int
    """Sampled messages on the wrong side of 0.5, each scored as if it were new."""
    mistakes_after: int


def status(engine: Engine, backups: Sequence[str] = ()) -> Saved:
    snapshot = engine.store.snapshot()
    judging = engine.models.scorer("").snapshot if (base := engine.models.base()) and base.exists() else snapshot
    outlook = [expected, *advice(judging)[:1]] if (expected := expectation(judging)) else []
    return Saved(engine.store.name, snapshot.totals.sizes(), reason_to_abstain(judging), backups, outlook)


def save(source: Engine, target: Engine) -> Saved:
    """Put one engine's model in the place of another's, which is kept as a backup."""
    return _replace(target, source.store.snapshot)


def save_training(trained: Engine, target: Engine, trained_from: str) -> Saved:
    """Like `save`, but the target keeps its base and its correspondents, which no training gives."""
    model = Model.of(trained.store.snapshot())

    def make() -> Model:
        metadata, correspondents = model.metadata._replace(trained_from=trained_from), model.correspondents()
        with suppress(ModelError):
            metadata = metadata._replace(base=base.location if (base := target.models.base()) else "")
            correspondents = np.union1d(correspondents, target.store.snapshot().correspondents())
        return Model(metadata, model.counts(), model.ledger(), model.lexicon(), model.sample(), correspondents)

    return _replace(target, make)


def check(engine: Engine, *, repair: bool) -> Findings:
    return engine.store.admin.repair(_calibrated) if repair else engine.store.admin.check()


def export_lines(engine: Engine) -> Iterator[str]:
    return export.export_lines(engine.store.snapshot())


def import_lines(lines: Iterable[str], name: str, target: Engine) -> Saved:
    model = export.import_lines(lines, name)
    return _replace(target, lambda: model)


def merge(models: Sequence[str | Path], target: Engine) -> Saved:
    """Save the model that all these models' mail together would have given. The target may be one of them."""
    return _replace(target, lambda: _calibrated(reduce(_merged, (open_store(model).snapshot() for model in models))))


def prune(engine: Engine, min_df: int, max_features: int | None) -> tuple[Pruning, Saved] | None:
    """None, with nothing changed, if no feature is that rare."""
    outcomes: list[Pruning] = []

    def make() -> Model | None:
        model = Model.of(engine.store.snapshot())
        documents, settings = model.counts().documents(), model.metadata.settings
        kept = frequent(documents, min_df, max_features)
        if kept.all():
            return None
        # Fitted before the counts go: leaving a message out may take its features below the cut.
        least = max(int(documents[kept].min(initial=documents.max() + 1)), settings.min_df)
        most = min(filter(None, (max_features, settings.max_features)), default=None)
        limited = settings._replace(min_df=least, max_features=most)
        cut = _calibrated(Model.of(model, model.metadata._replace(settings=limited)))
        counts, lost_share = model.counts().select(kept), float(documents[~kept].sum() / documents.sum())
        outcomes.append(Pruning(len(kept), len(counts.keys), lost_share, *_mistakes(model), _mistakes(cut)[1]))
        pruned = model.metadata.pruned_features + len(kept) - len(counts.keys)
        metadata = cut.metadata._replace(settings=settings, pruned_features=pruned)
        words = lexicon.among(model.lexicon(), counts.keys)
        return Model(metadata, counts, model.ledger(), words, model.sample(), model.correspondents())

    backups = engine.store.admin.replace(make)
    return (outcomes[-1], status(engine, backups)) if outcomes else None


def _replace(target: Engine, make: Callable[[], Snapshot]) -> Saved:
    dropped: list[Entry] = []

    def make_and_compare() -> Snapshot:
        model = make()
        with suppress(ModelError):
            dropped[:] = target.store.snapshot().ledger().lost_in(model.ledger())
        return model

    saved = status(target, target.store.admin.replace(make_and_compare))
    return saved._replace(dropped=len(dropped), dropped_lessons=sum(entry.origin != "training" for entry in dropped))


def _calibrated(model: Snapshot) -> Model:
    return Model.of(model, model.metadata._replace(calibration=calibration.fit(model), lessons_since_fit=0))


def _merged(first: Snapshot, second: Snapshot) -> Snapshot:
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
    )


def _mistakes(model: Snapshot) -> tuple[int, int]:
    """How many messages the sample holds, and how many of them would be misjudged."""
    (scores, is_spam), fitted = calibration.leave_one_out_scores(model), model.metadata.calibration
    return len(scores), int(np.count_nonzero((fitted.log_odds(scores) > 0) != is_spam))
