"""Counts batches of messages, and gathers the counts into one change of a store."""

from typing import NamedTuple

import numpy as np

from spamnb.bayes.counts import Counts
from spamnb.engine.training import sampled_views
from spamnb.engine.training.accumulator import Accumulator
from spamnb.engine.vocabulary import column_groups
from spamnb.items import Label
from spamnb.mail.email import Email
from spamnb.store import sample
from spamnb.store.interface import Change
from spamnb.store.ledger import Entry
from spamnb.store.metadata import Metadata
from spamnb.util.arrays import Array

# A tenth more than a model keeps.
_SAMPLED_BEFORE_TRIMMING = 2.2 * (sample.FITTED_A_CLASS + sample.SPARE_A_CLASS)


class Update(NamedTuple):
    """One message to learn or unlearn. Once it is planned, `old` and `new` are its entries before and after."""

    source: str
    message: bytes
    """In its canonical form."""
    digest: bytes
    label: Label | None
    is_revision: bool
    """It is ham, and came as spam earlier in this run."""
    was_doubted: bool = False
    """It is ham, and spamnb called it spam or unsure."""
    old: Entry | None = None
    new: Entry | None = None

    @property
    def old_label(self) -> Label | None:
        """The label that the message had."""
        return self.old.label if self.old else None

    @property
    def new_label(self) -> Label | None:
        """The label that the message gets."""
        return self.new.label if self.new else None

    def changes_counts(self) -> bool:
        """Whether the label changes, and not only where it came from."""
        return self.old_label != self.new_label

    def size(self) -> int:
        """The message's size in bytes."""
        return len(self.message)


class CountingTask(NamedTuple):
    """A batch of messages to count. It needs no model, so it can run in any process."""

    messages: list[bytes]
    """In their canonical form."""
    membership: Array
    """A row for each class and a column for each message: 1 adds it, and -1 takes it away."""
    for_sample: Array
    """Whether to return each message's keys, for the calibration's sample."""


class Counted(NamedTuple):
    """The result of a counting task. `sample` and `refusals` go by a message's position in the task."""

    counts: Counts
    words: bytes
    sample: dict[int, Array]
    refusals: dict[int, str]
    """Why a message could not be read."""


def count(metadata: Metadata, task: CountingTask) -> Counted:
    """Extract the features of a batch, make its vectors, and let the model's algorithm count them."""
    extractor, algorithm = metadata.extractor(), metadata.algorithm()
    wanted = task.for_sample & algorithm.needs_calibration
    # Earlier releases can open a model of an earlier version, and would misread views in its sample.
    viewed = wanted & (extractor.version >= 3)
    features, refusals = extractor.extract(list(map(Email.from_canonical, task.messages)), viewed.tolist())
    read = np.array([place for place in range(len(task.messages)) if place not in refusals], int)
    sampled = zip(read[wanted[read]].tolist(), sampled_views.pack(features.vectors(), wanted[read]), strict=True)
    # Only a message's main view is learned.
    matrix = features.matrix.first_rows(len(read))
    vectors = matrix.vectors(binary=algorithm.takes_binary_vectors)
    frequency, weighted_count = algorithm.count(vectors, task.membership[:, read], column_groups(matrix.keys))
    return Counted(
        # A batch is small enough for these types, which halve what a worker sends back.
        Counts(matrix.keys, frequency.astype(np.int16), weighted_count.astype(np.int32)),
        features.words(),
        {place: keys for place, keys in sampled if len(keys) <= sample.MOST_FEATURES},
        refusals,
    )


class WriteBatch:
    """Updates that have been planned and counted, and that a store will take as one change."""

    def __init__(self) -> None:
        self.updates: list[Update] = []
        self.refusals: dict[bytes, str] = {}
        self.keys = self.size = 0
        self._expected: dict[bytes, Entry | None] = {}
        self._entries: dict[bytes, Entry | None] = {}
        self._sample: dict[bytes, Array] = {}
        self._accumulator = Accumulator()

    def add(self, updates: list[Update], counted: Counted) -> None:
        """Add some updates, with the counts of those that change any."""
        digests = [update.digest for update in updates if update.changes_counts()]
        self.updates += updates
        self.refusals |= {digests[place]: reason for place, reason in counted.refusals.items()}
        self.keys, self.size = self.keys + len(counted.counts.keys), self.size + sum(map(Update.size, updates))
        for update in updates:
            if update.old != update.new and update.digest not in self.refusals:
                self._expected.setdefault(update.digest, update.old)
                self._entries[update.digest] = update.new
        self._sample |= {digests[place]: keys for place, keys in counted.sample.items()}
        if len(self._sample) > _SAMPLED_BEFORE_TRIMMING:
            self._sample = dict(sample.trimmed(self._sample, lambda wanted: list(map(self._entries.get, wanted))))
        self._accumulator.add(counted.counts, counted.words)

    def change(self, metadata: Metadata) -> Change:
        """Everything that was added, as a change to a model with this metadata."""
        return Change(metadata, self._expected, self._entries, *self._accumulator.total(), self._sample)
