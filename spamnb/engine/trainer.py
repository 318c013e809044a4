"""Learning, relearning and unlearning: one operation that moves messages from one ledger entry to another.

Lessons are planned against the ledger, counted without any lock, and applied in instalments. If
another writer has touched one of an instalment's messages meanwhile, it is planned and counted again.
A store's only writer needs no instalments, and so holds no mail.
"""

from bisect import insort
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from spamnb.engine.counting import Assignment, Counted, count
from spamnb.engine.instalment import Instalment, Lesson, label_of, moving_lessons, size_of
from spamnb.engine.report import Report
from spamnb.errors import LimitError, MissingModelError
from spamnb.items import LABELS, Item, Label, Origin, Skip
from spamnb.mail.bare_text import as_learned
from spamnb.mail.canonical import canonical, digest
from spamnb.store import sample
from spamnb.store.interface import Snapshot, Store
from spamnb.store.ledger import Entry
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model
from spamnb.util import parallel

# Bounds what an instalment holds of mail that is mostly attachments.
_INSTALMENT_BYTES = 64_000_000


_Batch = tuple[list[Lesson], Counted]


class Trainer:
    def __init__(
        self, store: Store, start: Callable[[], Metadata], origin: Origin, *, only_new: bool, is_only_writer: bool
    ) -> None:
        """`start` is asked for a store that holds no model yet."""
        self._store, self._start, self._origin, self._only_new = store, start, origin, only_new
        self._is_only_writer, self._report = is_only_writer, Report()
        self._entries = {label: Entry(label, origin) for label in LABELS}
        self._lowest: dict[Label, list[bytes]] = {label: [] for label in LABELS}
        self._first: dict[bytes, Entry | None] = {}
        """What the ledger said of each spam before this run, in case it is revised."""

    def run(self, items: Iterable[Item | Skip], jobs: int | None) -> Report:
        """Give each item its label; one with none is unlearned. Given both labels, a message is ham."""
        snapshot, instalment = self._snapshot(), Instalment()
        for lessons, counted in self._counted(self._distinct(items), snapshot, jobs):
            if self._is_only_writer:
                instalment.add([lesson._replace(message=b"") for lesson in lessons], counted)
                continue
            instalment.add(lessons, counted)
            if instalment.keys > self._store.write_batch_keys or instalment.size > _INSTALMENT_BYTES:
                self._apply(instalment, snapshot.metadata)
                instalment = Instalment()
        self._apply(instalment, snapshot.metadata)
        return self._report

    def _snapshot(self) -> Snapshot:
        try:
            return self._store.snapshot()
        except MissingModelError:
            return Model(self._start())

    def _distinct(self, items: Iterable[Item | Skip]) -> Iterator[Lesson]:
        met: dict[bytes, tuple[Label | None, str]] = {}
        for item in items:
            if isinstance(item, Skip):
                self._report.skipped.append(item)
            elif message := self._canonical(item):
                self._report.read[item.label] += 1
                key = digest(message)
                if key in met:
                    label, source = met[key]
                    if label == item.label:
                        self._report.repeated += 1
                        continue
                    self._report.both_labels.append((source, item.source) if label == "ham" else (item.source, source))
                    if label == "ham":
                        continue
                yield Lesson(item.source, message, key, item.label, key in met)
                met[key] = item.label, item.source

    def _canonical(self, item: Item) -> bytes:
        try:
            message = as_learned(canonical(item.raw), lambda key: any(self._snapshot().entries([key])))
        except LimitError as error:
            self._report.skipped.append(Skip(item.source, str(error), True))
            return b""
        if not message or message.isspace():
            self._report.skipped.append(Skip(item.source, "empty"))
            return b""
        return message

    def _counted(self, lessons: Iterable[Lesson], snapshot: Snapshot, jobs: int | None) -> Iterator[_Batch]:
        planned: dict[bytes, Entry | None] = {}
        batches = (self._plan(batch, snapshot, planned) for batch in parallel.batched(lessons, size_of))
        return parallel.run_paired(partial(count, snapshot.metadata), self._assignment, batches, jobs)

    def _plan(self, lessons: list[Lesson], snapshot: Snapshot, planned: dict[bytes, Entry | None]) -> list[Lesson]:
        """Each lesson with its message's entry before and after."""
        stored = snapshot.entries([lesson.digest for lesson in lessons])
        for place, (lesson, entry) in enumerate(zip(lessons, stored, strict=True)):
            old = planned.get(lesson.digest, entry)
            if lesson.label == "spam":
                self._first[lesson.digest] = old
            new = self._overruled(self._first.get(lesson.digest, old) if lesson.is_revision else old, lesson.label)
            planned[lesson.digest] = new
            lessons[place] = lesson._replace(old=old, new=new)
        return lessons

    def _overruled(self, old: Entry | None, label: Label | None) -> Entry | None:
        """Whose label wins."""
        if old and (self._only_new or (self._origin == "automatic" and old.origin != "automatic")):
            return old
        if old and old.label == label and old.origin != "automatic":
            return old
        return self._entries[label] if label else None

    def _assignment(self, lessons: list[Lesson]) -> Assignment:
        moving = moving_lessons(lessons)
        membership = [[(label_of(m.new) == label) - (label_of(m.old) == label) for m in moving] for label in LABELS]
        for_sample = np.array([self._may_be_sampled(lesson) for lesson in moving], bool)
        return Assignment([lesson.message for lesson in moving], np.array(membership, np.int64), for_sample)

    def _may_be_sampled(self, lesson: Lesson) -> bool:
        """False only if this run alone has enough messages with lower digests."""
        if lesson.new is None:
            return False
        lowest, room = self._lowest[lesson.new.label], sample.FITTED_A_CLASS + sample.SPARE_A_CLASS
        if len(lowest) >= room and lesson.digest > lowest[-1]:
            return False
        insort(lowest, lesson.digest)
        del lowest[room:]
        return True

    def _apply(self, instalment: Instalment, metadata: Metadata) -> None:
        while (change := instalment.change(metadata)).entries and not self._store.apply(change):
            assert not self._is_only_writer
            snapshot, lessons, instalment = self._snapshot(), instalment.lessons, Instalment()
            metadata = snapshot.metadata
            for batch in self._counted(lessons, snapshot, 1):
                instalment.add(*batch)
        self._report.features += instalment.keys
        for lesson in instalment.lessons:
            if lesson.digest in instalment.refusals:
                self._report.skipped.append(Skip(lesson.source, instalment.refusals[lesson.digest], True))
            else:
                self._note(lesson)

    def _note(self, lesson: Lesson) -> None:
        old = lesson.old
        if lesson.is_revision:
            old = self._first.get(lesson.digest)
            self._report.note(label_of(old), label_of(lesson.old), "spam", -1)
        self._report.note(label_of(old), label_of(lesson.new), lesson.label)
