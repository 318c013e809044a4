"""Saves a mailbox's lessons in batches, so that memory stays bounded and a lost connection costs little."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spamnb import limits
from spamnb.engine import Engine, Entry
from spamnb.errors import LostModelError
from spamnb.items import ORIGINS, Envelope, Item, Label, Origin, Skip
from spamnb.mail.canonical import digest
from spamnb.mail.email import Email
from spamnb.mailboxes import copies
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.state import State

_BATCH_BYTES = 32 * limits.MB


class Lesson(NamedTuple):
    """A message to learn, with its label, who gave that label, and the reason to show the user."""

    mail: Mail
    label: Label
    origin: Origin
    reason: str = ""


class WriteBatch:
    """Buffers lessons, and writes them to the model together."""

    def __init__(self, engine: Engine, state: State, via: str) -> None:
        self.learned: Counter[Label] = Counter()
        self.skipped: list[Skip] = []
        self._engine, self._state, self._via = engine, state, via
        self._waiting: dict[bytes, Lesson] = {}
        self._bytes = 0
        self._held = {lesson.mail.digest: lesson for lesson in _held_in(state)}
        """The lessons that the state keeps because the model was missing."""
        self._held_before = dict(self._held)

    def waiting_for_model(self) -> int:
        """Return how many lessons could not be saved, because the model is missing."""
        return len(self._held)

    def caught_up(self) -> list[Lesson]:
        """Return the lessons that an earlier run had to keep, if this run has now saved them."""
        return [] if self._held else list(self._held_before.values())

    def learned_as(self, known_as: bytes) -> Entry | None:
        """Return the label that any copy of a message has in the model or in this batch."""
        if lesson := self._waiting.get(known_as) or self._held.get(known_as):
            return Entry(lesson.label, lesson.origin)
        return self._engine.learned_as(copies.digests(self._state, known_as))

    def add(self, lesson: Lesson) -> None:
        """Buffer a lesson, and save the batch if it is full."""
        self._waiting[lesson.mail.digest] = lesson
        self._held_before.pop(lesson.mail.digest, None)
        if lesson.origin == "person":
            self._state.settle_doubts(lesson.mail.digest)
        self._bytes += len(lesson.mail.raw)
        if self._bytes > _BATCH_BYTES:
            self.save()

    def save(self) -> None:
        """Write the lessons to the model, then commit the state. A crash between the two only repeats the lessons."""
        self._held |= self._waiting
        try:
            self._write(list(self._held.values()))
        except LostModelError:
            # The state will say that these were seen, so it must keep them until the model is back.
            _hold(self._state, self._waiting.values())
        else:
            if self._held:
                self._state.execute("DELETE FROM held_lessons", [])
            self._held = {}
        self._waiting, self._bytes = {}, 0
        self._state.commit()

    def _write(self, all_lessons: list[Lesson]) -> None:
        for origin in ORIGINS:
            lessons = [lesson for lesson in all_lessons if lesson.origin == origin]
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

    def _items(self, lesson: Lesson) -> Iterator[Item]:
        """Yield the items to learn.

        If the model already holds a copy, relabel that one, so that the message counts once.
        """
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


def _hold(state: State, lessons: Iterable[Lesson]) -> None:
    for mail, label, origin, reason in lessons:
        # JSON can hold a file's name that is not UTF-8.
        details = json.dumps([mail.folder, mail.uid, mail.source, mail.arrived, mail.is_altered, label, origin, reason])
        state.execute("REPLACE INTO held_lessons VALUES (?, ?, ?)", [mail.digest, mail.raw, details])


def _held_in(state: State) -> Iterator[Lesson]:
    for known_as, raw, details in state.execute("SELECT digest, message, details FROM held_lessons", []):
        folder, uid, source, arrived, is_altered, *lesson = json.loads(details)
        yield Lesson(Mail(folder, uid, source, raw, arrived, known_as, is_altered), *lesson)
