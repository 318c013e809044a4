"""A whole model in memory. It never changes: each operation gives a new one, so readers need no lock."""

from collections.abc import Iterator, Sequence
from types import MappingProxyType

import numpy as np

from spamnb.bayes.counts import NO_COUNTS, Counts, Totals
from spamnb.store.interface import Change, Snapshot, totals_of
from spamnb.store.ledger import DIGEST, Entry, Ledger, as_array
from spamnb.store.metadata import Metadata
from spamnb.store.overlay import Delta, Overlay
from spamnb.store.rescues import Identity, Rescued, Rescues
from spamnb.store.sample import Sample
from spamnb.text import lexicon as lexicons
from spamnb.util.arrays import Array, locate

# About 5 MB of counts.
PIECE_FEATURES = 1 << 18
_NO_LEDGER, _NO_DIGESTS = Ledger(), np.zeros(0, DIGEST)


class Model(Snapshot):
    """A whole model in memory, which never changes."""

    # For a model that release 0.2.0 pickled.
    _rescues: Rescues = MappingProxyType({})

    def __init__(
        self,
        metadata: Metadata,
        counts: Counts = NO_COUNTS,
        ledger: Ledger = _NO_LEDGER,
        lexicon: bytes = b"",
        sample: Sample | None = None,
        correspondents: Array = _NO_DIGESTS,
        rescues: Rescues | None = None,
    ) -> None:
        self.metadata, self.totals = metadata, totals_of(counts, ledger.sizes())
        self._counts, self._ledger, self._lexicon = counts, ledger, lexicon
        self._sample, self._correspondents, self._rescues = sample or {}, correspondents, rescues or {}

    @classmethod
    def of(cls, snapshot: Snapshot, metadata: Metadata | None = None) -> "Model":
        """All of any store's model, read into memory."""
        if isinstance(snapshot, cls) and metadata is None:
            return snapshot
        tables = snapshot.counts(), snapshot.ledger(), snapshot.lexicon(), snapshot.sample()
        return cls(metadata or snapshot.metadata, *tables, snapshot.correspondents(), snapshot.rescues())

    def plus(self, change: Change) -> "Model":
        """The model after a change, at the cost of a pass over it."""
        # Merging keeps counts from going below zero and adds up the totals anew, so `Delta.of` is not needed.
        words = lexicons.among(change.words, self._counts.keys, present=False)
        tables = change.counts, change.entries, words, change.sample, change.correspondents, change.rescues
        model = Model.of(Overlay(self, Delta(change.metadata_after(self.metadata), self.totals, *tables)))
        return model._without_leftovers() if has_leftovers(model.totals) else model

    def _without_leftovers(self) -> "Model":
        has_messages = self.totals.messages[:, None] > 0
        counts = Counts(self._counts.keys, *(table * has_messages for table in self._counts[1:]))
        counts = counts.select(counts.documents() > 0)
        lexicon = lexicons.among(self._lexicon, counts.keys)
        return Model(self.metadata, counts, self._ledger, lexicon, self._sample, self._correspondents, self.rescues())

    def look_up(self, keys: Array) -> Counts:
        """Return the counts of these sorted keys, with zero for unknown ones."""
        return self._counts.look_up(keys)

    def entries(self, digests: Sequence[bytes]) -> list[Entry | None]:
        """Return each message's ledger entry, or None if it was not learned."""
        return self._ledger.entries(digests)

    def has_correspondents(self, digests: Sequence[bytes]) -> list[bool]:
        """Return whether each digest belongs to a known correspondent."""
        return list(locate(self._correspondents, as_array(digests))[1].tolist())

    def may_have_rescues(self) -> bool:
        """Return False if it is certain that no sender is protected."""
        return bool(self._rescues)

    def rescues_of(self, senders: Sequence[Identity]) -> list[Rescued | None]:
        """Return each sender's rescued messages, or None if the sender is not in the table."""
        return list(map(self._rescues.get, senders))

    def rescues(self) -> Rescues:
        """Return the table of protected senders."""
        return dict(self._rescues)

    def count_pieces(self) -> Iterator[Counts]:
        """Yield all the counts in key order, a piece at a time."""
        for start in range(0, len(self._counts.keys), PIECE_FEATURES):
            yield self._counts.between(start, start + PIECE_FEATURES)

    def counts(self) -> Counts:
        """Return all the counts."""
        return self._counts

    def ledger(self) -> Ledger:
        """Return the index of learned messages."""
        return self._ledger

    def lexicon(self) -> bytes:
        """Return the words behind the keys, one a line."""
        return self._lexicon

    def sample(self) -> Sample:
        """Return the keys of the messages that are kept for calibration."""
        return self._sample

    def correspondents(self) -> Array:
        """Return the correspondents' digests, sorted."""
        return self._correspondents


def has_leftovers(totals: Totals) -> bool:
    """Return whether approximate unlearning left counts in a class with no messages. `Model.plus` removes them."""
    return bool(totals.weighted_count[totals.messages == 0].any())
