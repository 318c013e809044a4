"""A model's vocabulary: the features that count under --min-df and --max-features, with their statistics."""

from weakref import WeakKeyDictionary

from spamnb.bayes.algorithm import Groups, Statistics
from spamnb.bayes.counts import Counts
from spamnb.store.interface import Snapshot
from spamnb.store.layer import Layered
from spamnb.store.model import Model
from spamnb.text.keys import GROUP_WEIGHTS, group_sizes
from spamnb.text.vocabulary import most_frequent
from spamnb.util.arrays import Array

# Applying a limit takes a pass over the model, which all the layers over one base can share.
_limited: WeakKeyDictionary[Snapshot, Snapshot] = WeakKeyDictionary()


class Vocabulary:
    """Gives an algorithm the statistics of a model's features. A feature outside the limits has none."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._source = _within_limits(snapshot)
        self.totals = self._source.totals

    def look_up(self, keys: Array) -> Statistics:
        """The statistics of these sorted keys."""
        return self._statistics(self._source.look_up(keys))

    def whole_model(self) -> Statistics:
        """The statistics of every feature."""
        return self._statistics(self._source.counts())

    def _statistics(self, counts: Counts) -> Statistics:
        return Statistics(counts.document_frequency, counts.weighted_count, self.totals, column_groups(counts.keys))


def column_groups(keys: Array) -> Groups:
    """The groups that the columns of a matrix with these keys fall into."""
    return Groups(group_sizes(keys), GROUP_WEIGHTS)


def _within_limits(snapshot: Snapshot) -> Snapshot:
    settings = snapshot.metadata.settings
    if settings.min_df == 1 and not settings.max_features:
        return snapshot
    if isinstance(snapshot, Layered):
        # A user's few lessons could never reach the limits.
        return Layered(_within_limits(snapshot.base), snapshot.own)
    if snapshot not in _limited:
        counts = snapshot.counts()
        kept = most_frequent(counts.documents(), settings.min_df, settings.max_features)
        _limited[snapshot] = Model(snapshot.metadata, counts.select(kept), snapshot.ledger())
    return _limited[snapshot]
