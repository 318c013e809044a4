"""The one way in to a model, for every command and for other programs."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Self

from spamnb import files, parallel
from spamnb.errors import MissingModelError, SourceError
from spamnb.items import LABELS, Item, Label, Skip, size_of
from spamnb.model import file, judging, settings
from spamnb.model.judging import Judged
from spamnb.model.model import Model
from spamnb.model.scorer import Scorer
from spamnb.model.teaching import Report, teach
from spamnb.verdict import Cutoffs, Explanation, Verdict

PathLike = str | os.PathLike[str]


class Classifier:
    """A spam filter. A message is raw mail or bare text, as bytes or as a string."""

    def __init__(
        self,
        *,
        algorithm: str = "weighted",
        features: str = "mail",
        alpha: float | None = None,
        prior: str = "empirical",
        stop_words: Iterable[str] = (),
        min_df: int = 1,
        max_features: int | None = None,
    ) -> None:
        self.model = Model(settings.choose(algorithm, features, alpha, prior, stop_words, min_df, max_features))
        self.ham_cutoff, self.spam_cutoff = Cutoffs()
        self._scoring: tuple[Model, Scorer] | None = None

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls.of(file.load(Path(path)))

    @classmethod
    @contextmanager
    def edit(cls, path: PathLike) -> Iterator[Self]:
        """Load or start a model under the writers' lock, and save it at the end if it has changed."""
        with files.locked(Path(path)):
            try:
                classifier = cls.load(path)
            except MissingModelError:
                classifier = cls()
            # Only the ledger is kept, so that the old counts' memory is free for the save.
            before = classifier.model.ledger
            yield classifier
            if classifier.model.ledger is not before:
                file.save(classifier.model, Path(path))

    def save(self, path: PathLike) -> list[Path]:
        """Write the model. A file that it replaces is kept as a backup; returns the backups' paths."""
        from spamnb.model import backup

        with files.locked(Path(path)):
            return backup.replace(self.model, Path(path))

    def train(self, ham: Iterable[bytes | str], spam: Iterable[bytes | str]) -> Self:
        """Learn many messages, on top of any learned before."""
        if isinstance(ham, bytes | str) or isinstance(spam, bytes | str):
            raise TypeError("train takes two lists of messages; for one message, use learn")
        self._teach_all(
            _item(message, label) for label, messages in zip(LABELS, (ham, spam), strict=True) for message in messages
        )
        return self

    def learn(self, message: bytes | str, label: Label) -> bool:
        """Learn a message as 'ham' or 'spam', in place of any earlier label. False if nothing changed."""
        if label not in LABELS:
            raise ValueError("label must be 'ham' or 'spam'")
        return self._teach_all([_item(message, label)])

    def unlearn(self, message: bytes | str) -> bool:
        """Take a message out of the model. False if it was not in it."""
        return self._teach_all([_item(message, None)])

    def classify(self, message: bytes | str) -> Verdict:
        return self.explain(message, top=0).verdict

    def explain(self, message: bytes | str, *, top: int = 10) -> Explanation:
        """The verdict, with the `top` strongest features each way."""
        return judging.explain(self._scorer(), self._cutoffs(), _item(message, None).raw, top)

    # What follows, and `model`, serve spamnb's own commands. They are not offered to other programs.

    @classmethod
    def of(cls, model: Model, cutoffs: Cutoffs | None = None) -> Self:
        classifier = cls()
        classifier.model = model
        classifier.ham_cutoff, classifier.spam_cutoff = cutoffs or Cutoffs()
        return classifier

    def teach(self, items: Iterable[Item | Skip], jobs: int | None = 1) -> Report:
        self.model, report = teach(self.model, items, jobs)
        return report

    def judge(self, items: Iterable[Item | Skip], jobs: int | None = 1) -> Iterator[Judged | Skip]:
        batches = parallel.batched(items, size_of)
        work = partial(judging.judge_batch, self._scorer(), self._cutoffs())
        return chain.from_iterable(parallel.run(work, batches, jobs))

    def _teach_all(self, items: Iterable[Item]) -> bool:
        model, report = teach(self.model, items, 1)
        for skip in report.skipped:
            if skip.is_error:
                raise SourceError(f"a message cannot be read, so nothing was learned: {skip.reason}")
        self.model = model
        return report.changes() > 0

    def _cutoffs(self) -> Cutoffs:
        return Cutoffs(self.ham_cutoff, self.spam_cutoff).checked()

    def _scorer(self) -> Scorer:
        if self._scoring is None or self._scoring[0] is not self.model:
            self._scoring = self.model, self.model.scorer()
        return self._scoring[1]


def _item(message: bytes | str, label: Label | None) -> Item:
    if not isinstance(message, bytes | str):
        raise TypeError(f"a message is bytes or a string, not {type(message).__name__}")
    return Item("", message.encode(errors="replace") if isinstance(message, str) else message, label)
