"""A whole model in memory. It never changes: each operation gives a new one, so readers need no lock."""

from collections.abc import Iterator, Sequence

import numpy as np

from spamnb.bayes.counts import NO_COUNTS, Counts
from spamnb.store import sample as samples
from spamnb.store.interface import Change, Snapshot, totals_of
from spamnb.store.ledger import DIGEST, Entry, Ledger, as_array
from spamnb.store.metadata import Metadata
from spamnb.store.sample import Sample
from spamnb.text import lexicon as lexicons
from spamnb.util.arrays import Array, locate

# About 5 MB of counts.
PIECE_FEATURES = 1 << 18
_NO_LEDGER, _NO_DIGESTS = Ledger(), np.zeros(0, DIGEST)


class Model(Snapshot):
    def __init__(
        self,
        metadata: Metadata,
        counts: Counts = NO_COUNTS,
        ledger: Ledger = _NO_LEDGER,
        lexicon: bytes = b"",
        sample: Sample | None = None,
        correspondents: Array = _NO_DIGESTS,
    ) -> None:
        self.metadata, self.totals = metadata, totals_of(counts, ledger.sizes())
        self._counts, self._ledger, self._lexicon = counts, ledger, lexicon
        self._sample, self._correspondents = sample or {}, correspondents

    @classmethod
    def of(cls, snapshot: Snapshot, metadata: Metadata | None = None) -> "Model":
        """All of any store's model, read into memory."""
        if isinstance(snapshot, cls) and metadata is None:
            return snapshot
        tables = snapshot.counts(), snapshot.ledger(), snapshot.lexicon(), snapshot.sample()
        return cls(metadata or snapshot.metadata, *tables, snapshot.correspondents())

    def plus(self, change: Change) -> "Model":
        """The model after a change, at the cost of a pass over it."""
        counts, ledger = self._counts.plus(change.counts), self._ledger.updated(change.entries)
        lexicon = self._lexicon + lexicons.among(change.words, self._counts.keys, present=False)
        if None in change.entries.values() or any(change.expected.values()):
            # Approximate unlearning must leave nothing in a class that has no messages.
            has_messages = np.array(ledger.sizes())[:, None] > 0
            counts = Counts(counts.keys, *(table * has_messages for table in counts[1:]))
            counts = counts.select(counts.documents() > 0)
            lexicon = lexicons.among(lexicon, counts.keys)
        sample = samples.trimmed({**self._sample, **change.sample}, ledger.entries)
        correspondents = np.union1d(self._correspondents, as_array(change.correspondents))
        return Model(change.metadata_after(self.metadata), counts, ledger, lexicon, sample, correspondents)

    def look_up(self, keys: Array) -> Counts:
        return self._counts.look_up(keys)

    def entries(self, digests: Sequence[bytes]) -> list[Entry | None]:
        return self._ledger.entries(digests)

    def has_correspondents(self, digests: Sequence[bytes]) -> list[bool]:
        return list(locate(self._correspondents, as_array(digests))[1].tolist())

    def count_pieces(self) -> Iterator[Counts]:
        for start in range(0, len(self._counts.keys), PIECE_FEATURES):
            yield self._counts.between(start, start + PIECE_FEATURES)

    def counts(self) -> Counts:
        return self._counts

    def ledger(self) -> Ledger:
        return self._ledger

    def lexicon(self) -> bytes:
        return self._lexicon

    def sample(self) -> Sample:
        return self._sample

    def correspondents(self) -> Array:
        return self._correspondents
