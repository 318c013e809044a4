"""Saves lessons from an account in instalments: memory stays bounded, and a lost connection costs little."""

from collections import Counter

from spamnb import limits
from spamnb.engine.engine import Engine
from spamnb.items import Item, Label, Origin, Skip
from spamnb.mailboxes.mailbox import Folder, Mail
from spamnb.mailboxes.state import State

_INSTALMENT_BYTES = 32 * limits.MB


def source_of(folder: Folder, mail: Mail) -> str:
    return f"{folder.name}/{mail.uid}"


class Lessons:
    def __init__(self, engine: Engine, state: State, origin: Origin) -> None:
        self.engine = engine
        self.learned: Counter[Label] = Counter()
        self.skipped: list[Skip] = []
        self._state, self._origin = state, origin
        self._waiting: dict[bytes, Item] = {}
        self._bytes = 0

    def label(self, digest: bytes) -> Label | None:
        """What a message is learned as, or is about to be."""
        if digest in self._waiting:
            return self._waiting[digest].label
        (entry,) = self.engine.entries([digest]) if digest else [None]
        return entry.label if entry else None

    def add(self, folder: Folder, mail: Mail, label: Label) -> None:
        if not mail.raw:
            self.skipped.append(Skip(source_of(folder, mail), limits.MESSAGE_TOO_LARGE, True))
            return
        self._waiting[mail.digest] = Item(source_of(folder, mail), mail.raw, label)
        self._bytes += len(mail.raw)
        if self._bytes > _INSTALMENT_BYTES:
            self.save()

    def save(self) -> None:
        """The model first, then the state: after a crash between them, the lessons are only repeated."""
        if self._waiting:
            report = self.engine.learn_many(self._waiting.values(), origin=self._origin, jobs=None)
            self.learned += report.learned + report.moved
            self.skipped += report.skipped
            self._waiting, self._bytes = {}, 0
        self._state.commit()
