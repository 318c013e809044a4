"""What every store offers. tests/store/test_stores.py holds each of them to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from spamnb.bayes.calibration import Calibration
from spamnb.bayes.counts import NO_COUNTS, Counts, Totals, joined
from spamnb.errors import MissingModelError
from spamnb.store.ledger import Entry, Ledger
from spamnb.store.metadata import LARGEST_COUNT, Metadata
from spamnb.store.records import Records
from spamnb.store.rescues import Identity, RescueChanges, Rescued, Rescues
from spamnb.store.sample import MOST_FEATURES, Sample
from spamnb.text.keys import GROUPS, group_edges
from spamnb.util.arrays import Array


class Change(NamedTuple):
    """One update, which a store makes whole or not at all."""

    metadata: Metadata
    """The metadata of the model that the change was planned for. A store that holds no model starts one with it."""
    expected: Mapping[bytes, Entry | None] = MappingProxyType({})
    """The messages' ledger entries when the change was planned."""
    entries: Mapping[bytes, Entry | None] = MappingProxyType({})
    """Their new entries. None removes a message."""
    counts: Counts = NO_COUNTS
    words: bytes = b""
    """The words, one a line. The store keeps those that it does not have yet."""
    sample: Sample = MappingProxyType({})
    correspondents: frozenset[bytes] = frozenset()
    calibration: Calibration | None = None
    """A new fit, which covers the lessons that `metadata` counts."""
    expected_rescues: RescueChanges = MappingProxyType({})
    rescues: RescueChanges = MappingProxyType({})
    """Like `expected` and `entries`, for the protected senders."""

    def fits(self, snapshot: "Snapshot") -> bool:
        """False if another writer has made a conflicting change since this one was planned."""
        current = snapshot.metadata
        if self.calibration and (
            current.calibration != self.metadata.calibration
            or current.lessons_since_fit < self.metadata.lessons_since_fit
        ):
            return False
        if snapshot.rescues_of(list(self.expected_rescues)) != list(self.expected_rescues.values()):
            return False
        is_as_expected = snapshot.entries(list(self.expected)) == list(self.expected.values())
        return is_as_expected and current.counts_like(self.metadata)

    def metadata_after(self, current: Metadata) -> Metadata:
        """Return the model's metadata after this change."""
        lessons = current.lessons_since_fit + len(self.entries)
        if self.calibration is None:
            return current._replace(lessons_since_fit=lessons)
        return current._replace(
            calibration=self.calibration, lessons_since_fit=lessons - self.metadata.lessons_since_fit
        )


class Findings(NamedTuple):
    """What a check found, in words for the user."""

    damage: list[str]
    lost: list[str]
    """What a repair cannot save."""
    notes: list[str]
    """Findings that are not damage, but are worth knowing."""
    can_repair: bool = False
    kept_as: str = ""
    """After a repair, where the damaged model is."""


class Prefetch(NamedTuple):
    """What judging one message will look up. Each part is computed only if the store asks for it."""

    keys: Callable[[], Array]
    entries: Callable[[], Sequence[bytes]]
    correspondents: Callable[[], Sequence[bytes]]
    senders: Callable[[], Sequence[Identity]]


class Snapshot(ABC):
    """A model at one moment. Any number of threads may read it."""

    metadata: Metadata
    totals: Totals

    # These cost what is asked for, whatever the model's size.

    @abstractmethod
    def look_up(self, keys: Array) -> Counts:
        """The counts of these sorted keys, as 64-bit numbers; zero for those that are unknown."""

    @abstractmethod
    def entries(self, digests: Sequence[bytes]) -> list[Entry | None]:
        """Return each message's ledger entry, or None if it was not learned."""

    @abstractmethod
    def has_correspondents(self, digests: Sequence[bytes]) -> list[bool]:
        """Which of these 16-byte digests, of addresses and the like, were stored."""

    @abstractmethod
    def may_have_rescues(self) -> bool:
        """Return False if it is certain that no sender is protected."""

    @abstractmethod
    def rescues_of(self, senders: Sequence[Identity]) -> list[Rescued | None]:
        """Return each sender's rescued messages, or None if the sender is not in the table."""

    def prefetch(self, wanted: Prefetch, others: Sequence["Snapshot"] = ()) -> None:  # noqa: B027
        """Lets a distant store fetch in one round trip what this snapshot, and those others, will be asked."""

    # These scan a whole table.

    @abstractmethod
    def count_pieces(self) -> Iterator[Counts]:
        """All the counts in the keys' order, a few megabytes at a time."""

    def counts(self) -> Counts:
        """Return all the counts."""
        return joined(list(self.count_pieces()))

    @abstractmethod
    def ledger(self) -> Ledger:
        """Return the index of learned messages."""

    @abstractmethod
    def lexicon(self) -> bytes:
        """The words behind the keys, one a line, for people to read. Scoring never needs them."""

    @abstractmethod
    def sample(self) -> Sample:
        """Return the keys of the messages that are kept for calibration."""

    @abstractmethod
    def correspondents(self) -> Array:
        """Their digests, sorted."""

    @abstractmethod
    def rescues(self) -> Rescues:
        """Return the table of protected senders."""


class Store(ABC):
    """A place that keeps one model, for reading it and learning."""

    name: str
    """For people, so it never holds a password."""
    location: str
    """What `open_store` takes to reach it again, from any folder; empty if nothing does. It holds no password."""
    write_batch_keys = 2_400_000
    """The keys that bulk lessons gather for one change: some 30 MB of mail, to be worth a pass over the model."""
    is_remote = False
    """Whether a snapshot asks a server for its counts, and so cannot outlive the model there."""

    @property
    @abstractmethod
    def admin(self) -> "StoreAdmin":
        """The calls that look after the model as a whole, which classifying never needs."""

    @abstractmethod
    def snapshot(self) -> Snapshot:
        """The model as it is now: the same object for as long as nothing changes. Raises MissingModelError."""

    @abstractmethod
    def apply(self, change: Change) -> bool:
        """Apply the change durably. If it no longer `fits`, do nothing and return False.

        Raises LostModelError, and starts no new model, if one that it has read has gone.
        """

    def last_read(self) -> Snapshot | None:
        """The last snapshot that was given out, if there was one."""
        return None

    def transaction(self, start: Metadata) -> AbstractContextManager["Store"]:
        """Be the only writer. All that the yielded store learns becomes one step, or with an error none.

        `start` is for a store that holds no model yet.
        """
        raise NotImplementedError

    def pinned(self, others: Sequence["Store"] = ()) -> AbstractContextManager[None]:
        """Lets a distant store answer this thread's calls of `snapshot`, and those others', with one round trip."""
        return nullcontext()

    def private_location(self) -> str:
        """Like `location`, with any password: never to be shown or stored."""
        return self.location

    def exists(self) -> bool:
        """Return whether the store holds a model."""
        try:
            self.snapshot()
        except MissingModelError:
            return False
        return True

    def companion(self, suffix: str) -> Path:
        """Where a file belongs that goes with this model, such as a mailbox's state."""
        raise NotImplementedError


class StoreAdmin(ABC):
    """Replaces, checks, measures and compacts the model in a store."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @abstractmethod
    def replace(self, make: Callable[[], Snapshot | None]) -> list[str]:
        """Put what `make` returns, if anything, in the model's place. No lesson lands while `make` runs.

        Returns the names of the backups made: first of the model replaced, then of any older one.
        """

    def records(self, name: str) -> Records:
        """The records of this name that go with the model. Replacing the model leaves them as they are."""
        raise NotImplementedError

    def warnings(self) -> list[str]:
        """Warnings about settings of the storage that could lose the model."""
        return []

    def full_name(self) -> str:
        """Like `name`, but the same from any folder."""
        return self._store.name

    def size(self) -> int:
        """In bytes, if that is known."""
        return 0

    def modified(self) -> float:
        """The Unix time of the last change, if that is known."""
        return 0.0

    def check(self) -> Findings:
        """Reads all of the model."""
        return Findings(verify(self._store.snapshot()), [], self.warnings())

    def repair(self, finish: Callable[[Snapshot], Snapshot]) -> Findings:
        """Like `check`; then, if it can, keeps the damaged model aside and stores `finish` of what is whole."""
        return self.check()

    def needs_compaction(self) -> bool:
        """Return whether appended lessons are due to be merged into the tables."""
        return False

    def compact(self) -> None:  # noqa: B027
        """Merge appended lessons into the tables. The caller holds the lock of `try_lock`."""

    def try_lock(self) -> AbstractContextManager[bool]:
        """Try for the lock on calibrating and compacting without waiting, and yield whether it was taken."""
        return nullcontext(True)


def totals_of(counts: Counts, messages: Sequence[int] | Array) -> Totals:
    """Add up the counts of each feature group. `messages` is the number of ham and of spam."""
    is_held = np.logical_or(*counts.document_frequency)
    totals = Totals(np.array(messages, np.int64), np.zeros(GROUPS, np.int64), np.zeros((2, GROUPS), np.int64))
    for group, (start, end) in enumerate(pairwise(group_edges(counts.keys))):
        if start < end:
            totals.vocabulary[group] = np.count_nonzero(is_held[start:end])
            totals.weighted_count[:, group] = counts.weighted_count[:, start:end].sum(axis=1, dtype=np.int64)
    return totals


def verify(model: Snapshot) -> list[str]:
    """Each way in which a model's tables could not have come from learning."""
    counts, ledger = model.counts(), model.ledger()
    is_held = counts.document_frequency > 0
    faults = {
        "a feature is repeated or out of order": not _rises(counts.keys),
        "a feature's count is out of range": max(table.max(initial=0) for table in counts[1:]) >= LARGEST_COUNT,
        "a feature's counts contradict each other": (is_held != (counts.weighted_count > 0)).any(),
        "a feature is held by no message": not is_held.any(axis=0).all(),
        "a message is repeated or out of order": not _rises(ledger.rows["key"]),
        "a correspondent is repeated or out of order": not _rises(model.correspondents()),
        "a sampled message's keys are repeated, out of order or too many": any(
            len(keys) > MOST_FEATURES or not _rises(keys) for keys in model.sample().values()
        ),
        "its totals do not match its tables": not all(
            map(np.array_equal, model.totals, totals_of(counts, ledger.sizes()))
        ),
    }
    return [fault for fault, is_found in faults.items() if is_found]


def _rises(values: Array) -> bool:
    return bool((values[1:] > values[:-1]).all())
