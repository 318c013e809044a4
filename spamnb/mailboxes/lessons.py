"""Saves lessons from an account in instalments: memory stays bounded, and a lost connection costs little."""

from collections import Counter
from pathlib import Path

from spamnb import limits
from spamnb.classifier import Classifier
from spamnb.items import Item, Label, Skip
from spamnb.mailboxes.mailbox import Folder, Mail
from spamnb.mailboxes.state import State

_INSTALMENT_BYTES = 32 * limits.MB


def source_of(folder: Folder, mail: Mail) -> str:
    return f"{folder.name}/{mail.uid}"


class Lessons:
    def __init__(self, model: Path, state: State, *, dry_run: bool = False) -> None:
        self.classifier = Classifier.load(model) if model.exists() else Classifier()
        self.labels = self.classifier.model.ledger.labels()
        self.learned: Counter[Label] = Counter()
        self.skipped: list[Skip] = []
        self._model, self._state, self._dry_run = model, state, dry_run
        self._waiting: dict[bytes, Item] = {}
        self._bytes = 0

    def add(self, folder: Folder, mail: Mail, label: Label) -> None:
        if not mail.raw:
            self.skipped.append(Skip(source_of(folder, mail), limits.MESSAGE_TOO_LARGE, True))
            return
        self._waiting[mail.digest] = Item(source_of(folder, mail), mail.raw, label)
        self.labels[mail.digest] = label
        self._bytes += len(mail.raw)
        if self._bytes > _INSTALMENT_BYTES:
            self.save()

    def save(self) -> None:
        """The model first, then the state: after a crash between them, the lessons are only repeated."""
        if self._waiting:
            if self._dry_run:
                report = self.classifier.teach(self._waiting.values())
            else:
                with Classifier.edit(self._model) as self.classifier:
                    report = self.classifier.teach(self._waiting.values(), jobs=None)
            self.learned += report.learned + report.moved
            self.skipped += report.skipped
            self._waiting, self._bytes = {}, 0
        self._state.commit()
