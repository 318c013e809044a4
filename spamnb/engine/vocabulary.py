"""Which of a model's features count, under --min-df and --max-features."""

from weakref import WeakKeyDictionary

from spamnb.bayes.counts import Counts
from spamnb.store.interface import Snapshot
from spamnb.store.layer import Layered
from spamnb.store.model import Model
from spamnb.text.vocabulary import frequent
from spamnb.util.arrays import Array

# A limit takes a pass over the model, which all the layers over one base can share.
_limited: WeakKeyDictionary[Snapshot, Snapshot] = WeakKeyDictionary()


class Vocabulary:
    """The counts that scoring sees."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._source = _within_limits(snapshot)
        self.totals = self._source.totals

    def look_up(self, keys: Array) -> Counts:
        return self._source.look_up(keys)

    def all_counts(self) -> Counts:
        return self._source.counts()


def _within_limits(snapshot: Snapshot) -> Snapshot:
    settings = snapshot.metadata.settings
    if settings.min_df == 1 and not settings.max_features:
        return snapshot
    if isinstance(snapshot, Layered):
        # A user's few lessons could never reach the limits.
        return Layered(_within_limits(snapshot.base), snapshot.own)
    if snapshot not in _limited:
        counts = snapshot.counts()
        kept = frequent(counts.documents(), settings.min_df, settings.max_features)
        _limited[snapshot] = Model(snapshot.metadata, counts.select(kept), snapshot.ledger())
    return _limited[snapshot]
