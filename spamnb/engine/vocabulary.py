"""Which of a model's features count, under --min-df and --max-features."""

from spamnb.arrays import Array
from spamnb.bayes.counts import Counts, Totals
from spamnb.store.interface import Snapshot
from spamnb.store.model import Model
from spamnb.text.vocabulary import frequent


class Vocabulary:
    """The counts that scoring sees. A limit takes one pass over the model, when this is made."""

    def __init__(self, snapshot: Snapshot) -> None:
        settings = snapshot.metadata.settings
        self._source, self.totals = snapshot, snapshot.totals
        if settings.min_df > 1 or settings.max_features:
            counts = snapshot.counts()
            counts = counts.select(frequent(counts.documents(), settings.min_df, settings.max_features))
            self._source, self.totals = Model(snapshot.metadata, counts), Totals.of(counts, snapshot.totals.messages)

    def look_up(self, keys: Array) -> Counts:
        return self._source.look_up(keys)

    def all_counts(self) -> Counts:
        return self._source.counts()
