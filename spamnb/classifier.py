"""The filter, for other programs. It shows what docs/python.md offers, and nothing else."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from spamnb.engine.engine import Engine
from spamnb.engine.settings import choose
from spamnb.errors import SourceError
from spamnb.items import LABELS, Item, Label, Origin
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
        settings = choose(
            algorithm=algorithm,
            features=features,
            alpha=alpha,
            prior=prior,
            stop_words=stop_words,
            min_df=min_df,
            max_features=max_features,
        )
        self._engine = Engine.in_memory(settings)
        self._has_learned = False
        self.ham_cutoff, self.spam_cutoff = Cutoffs().ham, Cutoffs().spam

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model file. What is learned afterwards stays in memory until `save`."""
        classifier = cls()
        classifier._engine = Engine.open(Path(path)).scratch(detached=True)
        return classifier

    @classmethod
    @contextmanager
    def edit(cls, path: PathLike) -> Iterator[Self]:
        """Load or start a model under the writers' lock, and save it at the end if it has changed."""
        classifier = cls()
        with Engine.open(Path(path)).all_or_nothing() as classifier._engine:
            yield classifier
            classifier._engine.maintain()

    def save(self, path: PathLike) -> list[Path]:
        """Write the model. A file that it replaces is kept as a backup; returns the backups' paths."""
        from spamnb.engine.maintenance import save

        return list(map(Path, save(self._ready(), Engine.open(Path(path))).backups))

    def train(self, ham: Iterable[bytes | str], spam: Iterable[bytes | str]) -> Self:
        """Learn many messages, on top of any learned before."""
        if isinstance(ham, bytes | str) or isinstance(spam, bytes | str):
            raise TypeError("train takes two lists of messages; for one message, use learn")
        labelled = zip(LABELS, (ham, spam), strict=True)
        self._learn(
            (Item("", _raw(message), label) for label, messages in labelled for message in messages), "training"
        )
        return self

    def learn(self, message: bytes | str, label: Label) -> bool:
        """Learn a message as 'ham' or 'spam', in place of any earlier label. False if nothing changed."""
        if label not in LABELS:
            raise ValueError("label must be 'ham' or 'spam'")
        return self._learn([Item("", _raw(message), label)], "person")

    def unlearn(self, message: bytes | str) -> bool:
        """Take a message out of the model. False if it was not in it."""
        return self._learn([Item("", _raw(message))], "person")

    def classify(self, message: bytes | str) -> Verdict:
        return self._ready().classify(_raw(message))

    def explain(self, message: bytes | str, *, top: int = 10) -> Explanation:
        """The verdict, with the `top` strongest features each way."""
        return self._ready().explain(_raw(message), top=top)

    def _learn(self, items: Iterable[Item], origin: Origin) -> bool:
        with self._engine.all_or_nothing() as trial:
            report = trial.learn_many(items, origin=origin, maintain=False)
            for skip in report.skipped:
                if skip.is_error:
                    raise SourceError(f"a message cannot be read, so nothing was learned: {skip.reason}")
        self._has_learned |= report.changes() > 0
        return report.changes() > 0

    def _ready(self) -> Engine:
        # Calibrating here spares a loop of lessons from doing it after each.
        if self._has_learned:
            self._engine.maintain()
            self._has_learned = False
        self._engine.cutoffs = Cutoffs(self.ham_cutoff, self.spam_cutoff).checked()
        return self._engine


def _raw(message: bytes | str) -> bytes:
    if not isinstance(message, bytes | str):
        raise TypeError(f"a message is bytes or a string, not {type(message).__name__}")
    return message.encode(errors="replace") if isinstance(message, str) else message
