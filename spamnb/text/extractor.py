"""Turns messages into the keys of their features, and keys back into names for people."""

import string
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from spamnb import limits
from spamnb.errors import describe
from spamnb.mail.email import Email
from spamnb.mail.message import Message, parse
from spamnb.mail.skim import skim
from spamnb.text import tokens
from spamnb.text.batch import Batch
from spamnb.text.features import KINDS, excess, length
from spamnb.text.features.body import bag_of_words
from spamnb.text.keys import SPARE_BITS, Namespace
from spamnb.text.views import MAIN, View, views_of
from spamnb.text.vocabulary import Matrix
from spamnb.util.arrays import Array, one_of_each
from spamnb.util.cpu_limit import CpuLimit, CpuTimeout, check, metered
from spamnb.verdict import GTUBE

# Raised whenever a message would give other keys than before. See docs/internals/formats.md.
NEWEST_VERSION = 3


class Vectors(NamedTuple):
    """All that is needed to score a batch. The matrix has a row for each message, and then one for each other view."""

    matrix: Matrix
    owners: Array
    """The message that each row belongs to."""
    kinds: Array
    """The kind of view that each row is."""
    skimmed: frozenset[int]
    """The messages that passed their budget, and were only skimmed."""
    test_spam: frozenset[int]
    """The messages that hold the GTUBE test string."""


class Feature(NamedTuple):
    """One feature of a message, which is spelt out only on request."""

    namespace: Namespace
    place: int

    def text(self) -> str:
        """The feature without its kind."""
        return self.namespace.text(self.place)

    def name(self) -> str:
        """Its kind and its text."""
        return f"{self.namespace.kind}: {self.text()}" if self.namespace.kind else self.text()


class Features:
    """The features of a batch of messages, and of the views of those that are `viewed`."""

    def __init__(
        self,
        messages: Sequence[Message],
        kind: str,
        stop_words: Collection[str],
        version: int,
        viewed: Iterable[int] = (),
    ) -> None:
        self._excesses = {row: excess.named(message) for row, message in enumerate(messages) if message.excesses}
        self._messages = len(messages)
        self._skimmed = frozenset(row for row in self._excesses if limits.PAST_THE_BUDGET in messages[row].excesses)
        self._test_spam = frozenset(
            row for row, one in enumerate(messages) if GTUBE in one.text or GTUBE in one.subject
        )
        self._views = [(row, view) for row in viewed for view in views_of(messages[row])]
        texts = [*messages, *(view.message for _, view in self._views)]
        batch = Batch(texts, stop_words, punctuation=kind == "mail")
        self._tokens = batch.tokens
        # Only a single message is ever explained. A batch's namespaces would take several times its keys' memory.
        self._namespaces: list[Namespace] = []
        self._texts = texts if len(messages) == 1 else []
        self.matrix = _matrix_of(*self._keys_and_rows(_namespaces(batch, kind, version)), len(texts))

    def _keys_and_rows(self, namespaces: Iterable[Namespace]) -> tuple[Array, Array]:
        keys, rows = [], []
        for namespace in namespaces:
            keys.append(namespace.keys())
            rows.append(namespace.rows.astype(np.uint32))
            if self._messages == 1:
                self._namespaces.append(namespace)
        return np.concatenate(keys), np.concatenate(rows)

    def vectors(self) -> Vectors:
        """The matrix, with what each of its rows is."""
        owners = np.array([*range(self._messages), *(row for row, _ in self._views)], np.intp)
        kinds = np.array([MAIN] * self._messages + [view.kind for _, view in self._views], np.uint8)
        return Vectors(self.matrix, owners, kinds, self._skimmed, self._test_spam)

    def view(self, row: int) -> View | None:
        """The view that a row of the matrix stands for; None for a message's own row."""
        return self._views[row - self._messages][1] if row >= self._messages else None

    def words(self) -> bytes:
        """Each distinct word of the messages that is short enough to be hashed whole, one on each line."""
        before_the_views = self._tokens.words.passages.searchsorted(2 * self._messages)
        words = self._tokens.words.select(one_of_each(self._tokens.hashes[:before_the_views]))
        return words.select(words.lengths < tokens.HASHED_BYTES).lines()

    def excesses(self, row: int) -> tuple[str, ...]:
        """The limits that a message is past, for people to read, whether or not a model knows them as features."""
        return tuple(self._excesses.get(row, ()))

    def names(self, keys: Array) -> list[str]:
        """A readable name for each of these keys. The batch must be one message, which holds them all."""
        return [feature.name() for feature in self.behind(keys)]

    def behind(self, keys: Array) -> list[Feature]:
        """The feature that each of these keys stands for. The batch must be one message, which holds them all."""
        found = np.concatenate([namespace.keys() for namespace in self._namespaces])
        distinct, firsts = np.unique(found, return_index=True)
        indexes = firsts[distinct.searchsorted(keys)]
        starts = np.cumsum([0, *(len(namespace.hashes) for namespace in self._namespaces)])
        places = starts.searchsorted(indexes, side="right") - 1
        namespaces = [self._namespaces[place] for place in places.tolist()]
        return list(map(Feature, namespaces, (indexes - starts[places]).tolist()))

    def message(self, row: int) -> Message:
        """The message, or the view of it, that a row stands for. The batch must be one message."""
        return self._texts[row]


class _Reading(NamedTuple):
    """A message that has been parsed, with what is left of its budget."""

    email: Email
    budget: CpuLimit
    message: Message
    is_viewed: bool


class Extractor(NamedTuple):
    """Extracts the features that one model uses, as its settings and its feature version define them."""

    version: int
    features: str
    """'mail' or 'words'."""
    stop_words: tuple[str, ...] = ()
    has_views: bool = False
    """Whether the model scores a message's other views too."""

    def extract(
        self, emails: Sequence[Email], viewed: Sequence[bool] | None = None, *, cpu_seconds: float | None = None
    ) -> tuple[Features, dict[int, str]]:
        """The features of the messages that can be read, and by position the reason why each other one cannot.

        `viewed` says whose views are wanted, if not everyone's. All the work on a message draws on one budget,
        and a message that passes it is only skimmed. If `cpu_seconds` is given, that is the budget, and passing
        it raises CpuTimeout instead.
        """
        readings, refusals = [], {}
        with metered():
            for place, email in enumerate(emails):
                seconds, memory = limits.reading_budget(len(email.raw))
                budget = CpuLimit(cpu_seconds or seconds, memory)
                try:
                    message = self._parse(email, budget, may_skim=not cpu_seconds)
                except Exception as error:
                    refusals[place] = describe(error)
                else:
                    is_viewed = self.has_views and (viewed is None or viewed[place])
                    readings.append(_Reading(email, budget, message, is_viewed))
            try:
                with readings[0].budget if len(readings) == 1 else _batch_budget(emails):
                    return self._features(readings), refusals
            except CpuTimeout:
                if cpu_seconds:
                    raise
            return self._features(list(map(self._skimmed_if_costly, readings))), refusals

    def _parse(self, email: Email, budget: CpuLimit, *, may_skim: bool) -> Message:
        try:
            with budget:
                return parse(email, attachments=self.version > 1 and self.features == "mail")
        except CpuTimeout:
            if not may_skim:
                raise
        except (MemoryError, RecursionError):
            pass
        return skim(email)

    def _skimmed_if_costly(self, reading: _Reading) -> _Reading:
        """After a batch proved slow, this finds out whether one message's features fit into its own budget."""
        try:
            with reading.budget:
                check()
                self._features([reading])
        except CpuTimeout:
            return reading._replace(message=skim(reading.email))
        return reading

    def _features(self, readings: list[_Reading]) -> Features:
        viewed = [row for row, reading in enumerate(readings) if reading.is_viewed]
        messages = [reading.message for reading in readings]
        return Features(messages, self.features, self.stop_words, self.version, viewed)


def _batch_budget(emails: Sequence[Email]) -> CpuLimit:
    """An ordinary batch takes about a tenth of this."""
    seconds, memory = limits.reading_budget(sum(len(email.raw) for email in emails))
    return CpuLimit(2 * seconds, memory)


@cache
def punctuation_keys() -> Array:
    """The sorted keys that a text in any language may hold. A model that knows only these knows nothing of it."""
    marks = " ".join(f"{mark} {mark}" for mark in string.punctuation)
    texts = [Message(subject=part, text=part) for part in (marks[:64], marks[64:])]
    return np.sort(np.concatenate([Features(texts, "mail", (), 1).matrix.keys, length.every_feature().keys()]))


def _matrix_of(keys: Array, rows: Array, height: int) -> Matrix:
    if height <= 1 << SPARE_BITS:
        return Matrix.of(keys, rows, height)
    # The keys have no room for so many rows, so their ranks stand in for them.
    distinct, ranks = np.unique(keys, return_inverse=True)
    return Matrix.of(ranks.astype(np.uint64) << np.uint64(32), rows, height)._replace(keys=distinct)


def _namespaces(batch: Batch, kind: str, version: int) -> Iterator[Namespace]:
    if kind == "words":
        return iter([bag_of_words(batch)])
    return (namespace for since, find in KINDS if since <= version for namespace in find(batch))
