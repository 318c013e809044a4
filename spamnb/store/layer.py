"""A user's own lessons, read together with the base model that they lie over. Neither is changed."""

from collections.abc import Iterator, Sequence

import numpy as np

from spamnb.bayes.counts import Counts, Totals
from spamnb.store.interface import Prefetch, Snapshot
from spamnb.store.ledger import Entry, Ledger
from spamnb.store.rescues import Identity, Rescued, Rescues
from spamnb.store.sample import Sample
from spamnb.util.arrays import Array

# How much surprise is put down to chance. On the sa-mixed training half, three lessons then rescued each
# of eight senders that the base held for spam, and no lessons cost any other ham; 2 or 3 did nearly as well.
_CHANCE_SURPRISE = 1.0


class Layered(Snapshot):
    """A user's own model and its base, read as one."""

    def __init__(self, base: Snapshot, own: Snapshot) -> None:
        self.base, self.own = base, own
        # The one with more of its scarcer class has the better calibration.
        fitted = max(base, own, key=lambda model: model.totals.messages.min())
        self.metadata = base.metadata._replace(calibration=fitted.metadata.calibration)
        self._unit = 1.0
        if own.metadata.settings.algorithm != base.metadata.settings.algorithm:
            # The base was trained again with an algorithm that counts in other units.
            self._unit = _count_per_message(base.totals) / _count_per_message(own.totals)
        self.totals = Totals(
            base.totals.messages + own.totals.messages,
            # Only the smoothing uses this, and the true union would take a pass over the layer.
            np.maximum(base.totals.vocabulary, own.totals.vocabulary),
            base.totals.weighted_count + self._unit * own.totals.weighted_count,
        )

    def look_up(self, keys: Array) -> Counts:
        """The weighted counts are not whole numbers here."""
        base, own = self.base.look_up(keys), self.own.look_up(keys)
        # Most features are in none of the user's lessons, and for those the base's counts stand as they are.
        taught = np.flatnonzero(own.documents() > 0)
        share = self._base_share(base.document_frequency.take(taught, 1), own.document_frequency.take(taught, 1))
        weighted_count = base.weighted_count.astype(float)
        for counts, of_class in zip(weighted_count, share, strict=True):
            counts[taught] *= of_class
        weighted_count += self._unit * own.weighted_count
        return Counts(keys, base.document_frequency + own.document_frequency, weighted_count)

    def _base_share(self, in_base: Array, observed: Array) -> Array:
        """How much of the base's counts stand, for each class and feature, given both document frequencies.

        Three lessons cannot outvote a thousand messages. So where the user's lessons of one class hold a
        feature far more often than the base's of that class do, the base's count for the other class is
        discounted. The surprise is the Poisson log-likelihood ratio; it leaves common words alone.
        """
        lessons = self.own.totals.messages[:, None]
        expected = np.maximum(lessons, 1) * (in_base + 1) / (self.base.totals.messages[:, None] + 1)
        excess = np.maximum(observed, expected)
        surprise = excess * np.log(excess / expected) - excess + expected
        overruling = 1 - np.exp(-np.maximum(surprise - np.log1p(lessons) - _CHANCE_SURPRISE, 0))
        return np.asarray(1 - np.maximum(overruling[::-1] - overruling, 0))

    def entries(self, digests: Sequence[bytes]) -> list[Entry | None]:
        """Return each message's ledger entry, or None if it was not learned."""
        return [own or base for own, base in zip(self.own.entries(digests), self.base.entries(digests), strict=True)]

    def has_correspondents(self, digests: Sequence[bytes]) -> list[bool]:
        """Return whether each digest belongs to a known correspondent."""
        return list(map(max, self.own.has_correspondents(digests), self.base.has_correspondents(digests)))

    def prefetch(self, wanted: Prefetch, others: Sequence[Snapshot] = ()) -> None:
        """Fetch from Redis, in one round trip, what one verdict will need."""
        self.own.prefetch(wanted, [self.base, *others])
        self.base.prefetch(wanted, [self.own, *others])

    def may_have_rescues(self) -> bool:
        """Return False if it is certain that no sender is protected."""
        return self.own.may_have_rescues() or self.base.may_have_rescues()

    def rescues_of(self, senders: Sequence[Identity]) -> list[Rescued | None]:
        """Return each sender's rescued messages, or None if the sender is not in the table."""
        pairs = zip(self.own.rescues_of(senders), self.base.rescues_of(senders), strict=True)
        return [base if own is None else own for own, base in pairs]

    def rescues(self) -> Rescues:
        """Return the table of protected senders."""
        return {**self.base.rescues(), **self.own.rescues()}

    def count_pieces(self) -> Iterator[Counts]:
        """Yield all the counts in key order, a piece at a time."""
        counts = self.base.counts().plus(self.own.counts())
        return iter([counts] if len(counts.keys) else [])

    def ledger(self) -> Ledger:
        """Return the index of learned messages."""
        return self.base.ledger().updated(self.own.ledger().as_dict())

    def lexicon(self) -> bytes:
        """Return the words behind the keys, one a line."""
        return self.base.lexicon() + self.own.lexicon()

    def sample(self) -> Sample:
        """Return the keys of the messages that are kept for calibration."""
        return self.base.sample()

    def correspondents(self) -> Array:
        """Return the correspondents' digests, sorted."""
        return np.union1d(self.base.correspondents(), self.own.correspondents())


def _count_per_message(totals: Totals) -> float:
    return float(max(totals.weighted_count.sum(), 1) / max(totals.messages.sum(), 1))
