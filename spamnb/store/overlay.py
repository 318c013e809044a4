"""A model with later changes laid over it, so that a lesson need not copy the model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spamnb.bayes.counts import NO_COUNTS, Counts, Totals, summed
from spamnb.items import LABELS
from spamnb.store import sample as samples
from spamnb.store.interface import Change, Snapshot, totals_of
from spamnb.store.ledger import Entry, Ledger, as_array
from spamnb.store.metadata import Metadata
from spamnb.store.rescues import Identity, RescueChanges, Rescued, Rescues, updated
from spamnb.store.sample import Sample
from spamnb.text import lexicon as lexicons
from spamnb.util.arrays import Array


class Delta(NamedTuple):
    """An update's net effect on a model. Several deltas can simply be added up."""

    metadata: Metadata
    totals: Totals
    """Of the model afterwards, like `metadata`."""
    counts: Counts
    entries: Mapping[bytes, Entry | None]
    words: bytes
    sample: Sample
    correspondents: frozenset[bytes]
    rescues: RescueChanges

    @classmethod
    def of(cls, change: Change, snapshot: Snapshot) -> "Delta":
        """Work out the net effect of a change on this model."""
        before = snapshot.look_up(change.counts.keys)
        after = before.added(change.counts)
        old, new = (totals_of(*pair) for pair in ((before, _sizes(change.expected)), (after, _sizes(change.entries))))
        return cls(
            change.metadata_after(snapshot.metadata),
            Totals(*(total + plus - minus for total, plus, minus in zip(snapshot.totals, new, old, strict=True))),
            Counts(after.keys, *(now - then for now, then in zip(after[1:], before[1:], strict=True))),
            change.entries,
            lexicons.among(change.words, after.keys[after.documents() * (before.documents() == 0) > 0]),
            change.sample,
            change.correspondents,
            change.rescues,
        )

    @classmethod
    def joined(cls, deltas: Sequence["Delta"]) -> "Delta":
        """Combine successive deltas into one."""
        return deltas[-1]._replace(
            counts=summed([delta.counts for delta in deltas]),
            entries={key: entry for delta in deltas for key, entry in delta.entries.items()},
            words=b"".join(delta.words for delta in deltas),
            sample={key: keys for delta in deltas for key, keys in delta.sample.items()},
            correspondents=frozenset().union(*(delta.correspondents for delta in deltas)),
            rescues={sender: rescued for delta in deltas for sender, rescued in delta.rescues.items()},
        )


class Overlay(Snapshot):
    """A model and the changes made to it since, read as one."""

    def __init__(self, under: Snapshot, delta: Delta) -> None:
        self.under, self.delta = under, delta
        self.metadata, self.totals = delta.metadata, delta.totals

    def look_up(self, keys: Array) -> Counts:
        """Return the counts of these sorted keys, with zero for unknown ones."""
        under, over = self.under.look_up(keys), self.delta.counts.look_up(keys)
        return Counts(keys, *map(np.add, under[1:], over[1:]))

    def entries(self, digests: Sequence[bytes]) -> list[Entry | None]:
        """Return each message's ledger entry, or None if it was not learned."""
        return list(map(self.delta.entries.get, digests, self.under.entries(digests)))

    def has_correspondents(self, digests: Sequence[bytes]) -> list[bool]:
        """Return whether each digest belongs to a known correspondent."""
        known = zip(digests, self.under.has_correspondents(digests), strict=True)
        return [is_known or digest in self.delta.correspondents for digest, is_known in known]

    def may_have_rescues(self) -> bool:
        """Return False if it is certain that no sender is protected."""
        return bool(self.delta.rescues) or self.under.may_have_rescues()

    def rescues_of(self, senders: Sequence[Identity]) -> list[Rescued | None]:
        """Return each sender's rescued messages, or None if the sender is not in the table."""
        return list(map(self.delta.rescues.get, senders, self.under.rescues_of(senders)))

    def rescues(self) -> Rescues:
        """Return the table of protected senders."""
        return updated(self.under.rescues(), self.delta.rescues)

    def count_pieces(self) -> Iterator[Counts]:
        """Yield all the counts in key order, a piece at a time."""
        changes, start = self.delta.counts, 0
        for piece in self.under.count_pieces():
            end = int(changes.keys.searchsorted(piece.keys[-1], side="right"))
            if len((merged := piece.plus(changes.between(start, end))).keys):
                yield merged
            start = end
        if len((rest := NO_COUNTS.plus(changes.between(start, len(changes.keys)))).keys):
            yield rest

    def counts(self) -> Counts:
        """Return all the counts."""
        return self.under.counts().plus(self.delta.counts)

    def ledger(self) -> Ledger:
        """Return the index of learned messages."""
        return self.under.ledger().updated(self.delta.entries)

    def lexicon(self) -> bytes:
        """Return the words behind the keys, one a line."""
        lexicon = self.under.lexicon() + self.delta.words
        if None not in self.delta.entries.values() and self.delta.counts.documents().min(initial=1) > 0:
            return lexicon
        changed = self.look_up(self.delta.counts.keys)
        return lexicons.among(lexicon, changed.keys[changed.documents() == 0], present=False)

    def sample(self) -> Sample:
        """Return the keys of the messages that are kept for calibration."""
        return samples.trimmed({**self.under.sample(), **self.delta.sample}, self.entries)

    def correspondents(self) -> Array:
        """Return the correspondents' digests, sorted."""
        return np.union1d(self.under.correspondents(), as_array(self.delta.correspondents))


def _sizes(entries: Mapping[bytes, Entry | None]) -> list[int]:
    labels = [entry.label for entry in entries.values() if entry]
    return [labels.count(label) for label in LABELS]
