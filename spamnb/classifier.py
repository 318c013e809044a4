"""The filter, for other programs. Its public names are those in docs/reference/python.md."""

import email.message
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeAlias

from spamnb.config import is_url
from spamnb.engine import Engine, choose
from spamnb.errors import LimitError, SourceError
from spamnb.items import LABELS, Item, Label, Origin, Skip
from spamnb.mail.bare_text import read_as
from spamnb.verdict import Cutoffs, Explanation, Verdict

PathLike = str | os.PathLike[str]
Message: TypeAlias = bytes | str | email.message.Message


class Classifier:
    """A spam filter. A message is raw mail or bare text, as bytes, a string or an `email.message` object.

    `input` says which: 'mail', 'text', or 'auto' to tell by the message's first lines.
    """

    def __init__(
        self,
        *,
        algorithm: str = "weighted",
        features: str = "mail",
        alpha: float | None = None,
        prior: str | None = None,
        stop_words: Iterable[str] = (),
        min_df: int = 1,
        max_features: int | None = None,
        common_mail: bool = True,
    ) -> None:
        settings = choose(
            algorithm=algorithm,
            features=features,
            alpha=alpha,
            prior=prior,
            stop_words=stop_words,
            min_df=min_df,
            max_features=max_features,
            common_mail=common_mail,
        )
        self._engine = Engine.in_memory(settings)
        self._has_learned = False
        self.ham_cutoff, self.spam_cutoff = Cutoffs().ham, Cutoffs().spam
        self.false_positive_rate: float | None = None

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model file. What is learned afterwards stays in memory until `save`."""
        classifier = cls()
        classifier._engine = _open(path).in_memory_copy(detached=True)
        return classifier

    @classmethod
    @contextmanager
    def edit(cls, path: PathLike) -> Iterator[Self]:
        """Load or start a model under the writers' lock, and save it at the end if it has changed."""
        classifier = cls()
        with _open(path).transaction() as classifier._engine:
            yield classifier
            classifier._engine.admin.maintain()

    def save(self, path: PathLike) -> list[Any]:
        """Write the model. Returns the backups made of the one it replaces: paths, or for Redis names."""
        backups = _open(path).admin.replace_with(self._ready().admin).backups
        return list(backups if is_url(path) else map(Path, backups))

    def train(self, ham: Iterable[Message], spam: Iterable[Message], *, input: str = "auto") -> Self:
        """Learn many messages, on top of any learned before."""
        mistake = "train takes two lists of messages; for one message, use learn"
        self._learn(chain(_items(ham, "ham", input, mistake), _items(spam, "spam", input, mistake)), "training")
        return self

    def learn(self, message: Message, label: Label, *, input: str = "auto") -> bool:
        """Learn a message as 'ham' or 'spam', in place of any earlier label. False if nothing changed."""
        if label not in LABELS:
            raise ValueError("label must be 'ham' or 'spam'")
        return self._learn([Item("", _raw(message, input), label)], "person")

    def unlearn(self, message: Message, *, input: str = "auto") -> bool:
        """Take a message out of the model. False if it was not in it."""
        return self._learn([Item("", _raw(message, input))], "person")

    def classify(self, message: Message, *, input: str = "auto") -> Verdict:
        """The verdict on one message."""
        return self._ready().classify(_raw(message, input))

    def classify_many(self, messages: Iterable[Message], *, input: str = "auto") -> list[Verdict]:
        """The verdicts of `classify`, in order, and far faster."""
        items = _items(messages, None, input, "classify_many takes a list of messages; for one message, use classify")
        verdicts: list[Verdict] = []
        for result in self._ready().classify_many(items):
            if isinstance(result, Skip):
                raise LimitError(f"the message at position {len(verdicts)} cannot be read: {result.reason}")
            verdicts.append(result.verdict)
        return verdicts

    def explain(self, message: Message, *, top: int = 10, input: str = "auto") -> Explanation:
        """The verdict, with the `top` strongest features each way."""
        return self._ready().explain(_raw(message, input), top=top)

    def _learn(self, items: Iterable[Item], origin: Origin) -> bool:
        with self._engine.transaction() as trial:
            report = trial.learn_many(items, origin=origin, maintain=False)
            for skip in report.skipped:
                if skip.is_error:
                    raise SourceError(f"a message cannot be read, so nothing was learned: {skip.reason}")
        self._has_learned |= report.changes() > 0
        return report.changes() > 0

    def _ready(self) -> Engine:
        # Calibrate before a verdict rather than after each `learn`, so that a loop of them calibrates once.
        if self._has_learned:
            self._engine.admin.maintain()
            self._has_learned = False
        # As on the command line, an explicit spam threshold overrides a false-positive rate.
        rate = self.false_positive_rate if self.spam_cutoff == Cutoffs().spam else None
        self._engine = self._engine.with_cutoffs(Cutoffs(self.ham_cutoff, self.spam_cutoff, rate).checked())
        return self._engine


def _open(path: PathLike) -> Engine:
    return Engine.open(str(path) if is_url(path) else Path(path))


def _items(messages: Iterable[Message], label: Label | None, input: str, mistake: str) -> Iterator[Item]:
    # Each of these can be iterated, and would give letters, headers' names or columns' names.
    if isinstance(messages, bytes | str) or hasattr(messages, "as_bytes"):
        raise TypeError(mistake)
    if getattr(messages, "ndim", 1) != 1:
        raise TypeError("the messages must be one column, such as table['text'], not a whole table")
    return (Item("", _raw(message, input), label) for message in messages)


def _raw(message: Message, input: str) -> bytes:
    if not isinstance(message, bytes | str):
        message = _written(message)
    return read_as(message.encode(errors="replace") if isinstance(message, str) else message, input)


def _written(message: email.message.Message) -> bytes | str:
    """Serialise a message as closely to its original bytes as `email` allows, without refolding any header."""
    if not isinstance(message, email.message.Message):
        raise TypeError(f"a message is bytes, a string or an email.message.Message, not {type(message).__name__}")
    policy = message.policy.clone(max_line_length=None)
    try:
        return message.as_bytes(policy=policy)
    except UnicodeEncodeError:
        # It was parsed from a string, or given one, that is not ASCII.
        return message.as_string(policy=policy)
