"""Lessons that have been planned and counted, gathered into one change of a store."""

from typing import NamedTuple

from spamnb.engine.counting import Counted
from spamnb.engine.tally import Tally
from spamnb.items import Label
from spamnb.store import sample
from spamnb.store.interface import Change
from spamnb.store.ledger import Entry
from spamnb.store.metadata import Metadata
from spamnb.util.arrays import Array

# A tenth more than a model keeps.
_SAMPLED_BEFORE_TRIMMING = 2.2 * (sample.FITTED_A_CLASS + sample.SPARE_A_CLASS)


class Lesson(NamedTuple):
    source: str
    message: bytes
    digest: bytes
    label: Label | None
    is_revision: bool
    """It is ham, and came as spam earlier in this run."""
    old: Entry | None = None
    new: Entry | None = None


class Instalment:
    def __init__(self) -> None:
        self.lessons: list[Lesson] = []
        self.refusals: dict[bytes, str] = {}
        self.keys = self.size = 0
        self._expected: dict[bytes, Entry | None] = {}
        self._entries: dict[bytes, Entry | None] = {}
        self._sample: dict[bytes, Array] = {}
        self._tally = Tally()

    def add(self, lessons: list[Lesson], counted: Counted) -> None:
        moving = moving_lessons(lessons)
        self.lessons += lessons
        self.refusals |= {moving[place].digest: reason for place, reason in counted.refusals.items()}
        self.keys, self.size = self.keys + len(counted.counts.keys), self.size + sum(map(size_of, lessons))
        for lesson in lessons:
            if lesson.old != lesson.new and lesson.digest not in self.refusals:
                self._expected.setdefault(lesson.digest, lesson.old)
                self._entries[lesson.digest] = lesson.new
        self._sample |= {moving[place].digest: keys for place, keys in counted.sample.items()}
        if len(self._sample) > _SAMPLED_BEFORE_TRIMMING:
            self._sample = dict(sample.trimmed(self._sample, lambda digests: list(map(self._entries.get, digests))))
        self._tally.add(counted.counts, counted.words)

    def change(self, metadata: Metadata) -> Change:
        return Change(metadata, self._expected, self._entries, *self._tally.total(), self._sample)


def moving_lessons(lessons: list[Lesson]) -> list[Lesson]:
    """Those that change any count."""
    return [lesson for lesson in lessons if label_of(lesson.old) != label_of(lesson.new)]


def label_of(entry: Entry | None) -> Label | None:
    return entry.label if entry else None


def size_of(lesson: Lesson) -> int:
    return len(lesson.message)
