"""Learning, relearning and unlearning: one operation that moves messages from one label to another."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from spamnb import parallel
from spamnb.arrays import Array
from spamnb.errors import LimitError
from spamnb.items import LABELS, Item, Label, Skip
from spamnb.mail.canonical import canonical, digest
from spamnb.model import lexicon, sample
from spamnb.model.counts import Counts, tally, total
from spamnb.model.ledger import Ledger
from spamnb.model.model import Model
from spamnb.model.reading import read_batch
from spamnb.model.settings import Settings

# Changes wait until they are worth a pass over the model.
_PENDING_KEYS = 2_400_000


class Report:
    """What came of the lessons."""

    def __init__(self) -> None:
        self.read: Counter[Label | None] = Counter()
        self.learned: Counter[Label] = Counter()
        self.moved: Counter[Label] = Counter()
        """Messages that changed to this label."""
        self.repeated = 0
        self.features = 0
        """Distinct features in each batch, summed."""
        self.unlearned = 0
        self.unknown = 0
        self.both_labels: list[tuple[str, str]] = []
        """The sources of messages that came as ham and as spam."""
        self.skipped: list[Skip] = []

    def changes(self) -> int:
        return self.learned.total() + self.moved.total() + self.unlearned


class _Lesson(NamedTuple):
    source: str
    digest: bytes
    old: Label | None
    new: Label | None
    for_sample: bool


class _Studied(NamedTuple):
    lessons: list[_Lesson]
    refused: list[Skip]
    change: Counts
    words: bytes
    sampled: dict[bytes, Array]


def teach(model: Model, items: Iterable[Item | Skip], jobs: int | None) -> tuple[Model, Report]:
    """Give each item its label; one with none is unlearned. Given both labels, a message is ham."""
    course = _Course(model)
    batches = parallel.batched(course.lessons(items), lambda pair: len(pair[1]))
    for studied in parallel.run(partial(_study, model.settings), batches, jobs):
        course.absorb(studied)
    return course.result(), course.report


def _study(settings: Settings, batch: list[tuple[_Lesson, bytes]]) -> _Studied:
    features, refusals = read_batch([message for _, message in batch], settings, raw=False)
    lessons = [lesson for place, (lesson, _) in enumerate(batch) if place not in refusals]
    matrix = features.matrix()
    signs = np.array([[(lesson.new == label) - (lesson.old == label) for lesson in lessons] for label in LABELS], int)
    wanted = np.array([lesson.for_sample for lesson in lessons], bool)
    sampled = zip([lesson.digest for lesson in lessons if lesson.for_sample], matrix.keys_of(wanted), strict=True)
    return _Studied(
        lessons,
        [Skip(batch[place][0].source, reason, True) for place, reason in refusals.items()],
        tally(matrix, signs, weighted=settings.is_weighted),
        features.words(),
        {message: keys for message, keys in sampled if len(keys) <= sample.MOST_FEATURES},
    )


class _Course:
    """Plans lessons on one side, and adds up their results on the other, which may lag behind."""

    def __init__(self, model: Model) -> None:
        self.report = Report()
        self._model = model
        self._labels = model.ledger.labels()
        self._before = self._labels.copy()
        self._counts, self._lexicon = model.counts, model.lexicon
        self._pending: list[_Studied] = []
        self._candidates = model.sample.by_digest()
        self._sample_changed = False
        self._trim_sample()

    def lessons(self, items: Iterable[Item | Skip]) -> Iterator[tuple[_Lesson, bytes]]:
        met: dict[bytes, tuple[Label | None, str]] = {}
        for item in items:
            if isinstance(item, Skip):
                self.report.skipped.append(item)
            elif message := self._canonical(item):
                self.report.read[item.label] += 1
                key = digest(message)
                old, earlier_source = met.get(key, (self._before.get(key), None))
                if earlier_source is not None and old != item.label:
                    pair = earlier_source, item.source
                    self.report.both_labels.append(pair if old == "ham" else (pair[1], pair[0]))
                    if old == "ham":
                        continue
                met[key] = item.label, item.source
                if old != item.label:
                    yield _Lesson(item.source, key, old, item.label, self._is_for_sample(key, item.label)), message
                elif item.label or earlier_source is not None:
                    self.report.repeated += 1
                else:
                    self.report.unknown += 1

    def absorb(self, studied: _Studied) -> None:
        self.report.skipped += studied.refused
        self.report.features += len(studied.change.keys)
        for lesson in studied.lessons:
            self._record(lesson)
        self._candidates.update(studied.sampled)
        self._sample_changed |= bool(studied.sampled)
        self._trim_sample()
        self._pending.append(studied._replace(lessons=[], sampled={}))
        if sum(len(waiting.change.keys) for waiting in self._pending) > _PENDING_KEYS:
            self._apply_pending()

    def result(self) -> Model:
        if not self.report.changes():
            return self._model
        self._apply_pending()
        model = self._model._replace(counts=self._counts, ledger=Ledger.of(self._labels), lexicon=self._lexicon)
        if self.report.unlearned:
            model = model._replace(lexicon=lexicon.among(self._lexicon, self._counts.keys))
        if self._sample_changed:
            model = model._replace(sample=sample.Sample.of(self._candidates, self._labels))
        return model.after_lessons(self.report.changes())

    def _canonical(self, item: Item) -> bytes:
        try:
            message = canonical(item.raw)
        except LimitError as error:
            self.report.skipped.append(Skip(item.source, str(error), True))
            return b""
        if not message or message.isspace():
            self.report.skipped.append(Skip(item.source, "empty"))
            return b""
        return message

    def _record(self, lesson: _Lesson) -> None:
        self._sample_changed |= lesson.digest in self._candidates
        if lesson.new is None:
            del self._labels[lesson.digest]
            self.report.unlearned += 1
            return
        self._labels[lesson.digest] = lesson.new
        first = self._before.get(lesson.digest)
        tallies = self.report.moved if first else self.report.learned
        if lesson.old and lesson.old != first:
            tallies[lesson.old] -= 1
        if lesson.new != first:
            tallies[lesson.new] += 1

    def _is_for_sample(self, key: bytes, label: Label | None) -> bool:
        if label is None or not self._model.settings.is_weighted:
            return False
        ceiling = self._ceilings[label]
        return ceiling is None or key < ceiling

    def _trim_sample(self) -> None:
        chosen = sample.lowest(self._candidates, self._labels)
        self._candidates = {key: self._candidates[key] for digests in chosen for key in digests}
        self._ceilings = dict(zip(LABELS, map(sample.ceiling, chosen), strict=True))

    def _apply_pending(self) -> None:
        if self._pending:
            words = b"".join(waiting.words for waiting in self._pending)
            self._lexicon += lexicon.among(words, self._counts.keys, present=False)
            self._counts = self._counts.plus(total([waiting.change for waiting in self._pending]))
            self._pending = []
