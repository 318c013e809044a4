"""Saves a mailbox's lessons in instalments: memory stays bounded, and a lost connection costs little."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from spamnb import limits
from spamnb.engine import Engine, Entry
from spamnb.items import ORIGINS, Envelope, Item, Label, Origin, Skip
from spamnb.mail.canonical import digest
from spamnb.mail.email import Email
from spamnb.mailboxes import copies
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.state import State

_BATCH_BYTES = 32 * limits.MB


class Lesson(NamedTuple):
    mail: Mail
    label: Label
    origin: Origin
    reason: str = ""


class WriteBatch:
    def __init__(self, engine: Engine, state: State, via: str) -> None:
        self.learned: Counter[Label] = Counter()
        self.skipped: list[Skip] = []
        self._engine, self._state, self._via = engine, state, via
        self._waiting: dict[bytes, Lesson] = {}
        self._bytes = 0

    def learned_as(self, known_as: bytes) -> Entry | None:
        """What any copy of a message is learned as, or is about to be."""
        if lesson := self._waiting.get(known_as):
            return Entry(lesson.label, lesson.origin)
        return self._engine.learned_as(copies.digests(self._state, known_as))

    def add(self, lesson: Lesson) -> None:
        self._waiting[lesson.mail.digest] = lesson
        self._bytes += len(lesson.mail.raw)
        if self._bytes > _BATCH_BYTES:
            self.save()

    def save(self) -> None:
        """The model first, then the state: after a crash between them, the lessons are only repeated."""
        for origin in ORIGINS:
            lessons = [lesson for lesson in self._waiting.values() if lesson.origin == origin]
            if not lessons:
                continue
            items = [item for lesson in lessons for item in self._items(lesson)]
            report = self._engine.learn_many(items, origin=origin, jobs=None)
            self.learned += report.learned + report.moved
            self.skipped += report.skipped
            refused = {skip.source for skip in report.skipped}
            for mail, label, _, reason in lessons:
                if origin != "training" and mail.source not in refused:
                    envelope = Envelope(copies=(mail.digest,), via=self._via, source=mail.source)
                    self._engine.record_correction(Email(mail.raw, envelope), Entry(label, origin), reason)
        self._waiting, self._bytes = {}, 0
        self._state.commit()

    def _items(self, lesson: Lesson) -> Iterator[Item]:
        """The copy that the model holds is the one that gets the label, so that the message counts once."""
        mail, label = lesson.mail, lesson.label
        known = copies.digests(self._state, mail.digest)
        held = {key: entry for key, entry in zip(known, self._engine.entries(known), strict=True) if entry}
        is_counted = False
        for form in copies.forms(self._state, mail):
            if not held:
                break
            if held.pop(digest(form), None):
                yield Item(mail.source, form, None if is_counted else label)
                is_counted = True
        if not (is_counted or any(entry.label == label for entry in held.values())):
            yield Item(mail.source, mail.raw, label)
