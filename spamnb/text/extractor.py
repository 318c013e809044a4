"""Turns messages into the keys of their features, and keys back into names for people."""

import string
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from spamnb.errors import describe
from spamnb.mail.email import Email
from spamnb.mail.message import Message, parse
from spamnb.text import tokens
from spamnb.text.batch import Batch
from spamnb.text.features import KINDS, excess, length
from spamnb.text.features.body import bag_of_words
from spamnb.text.keys import SPARE_BITS
from spamnb.text.namespace import Namespace
from spamnb.text.vocabulary import Matrix
from spamnb.util.arrays import Array, one_of_each

# Raised whenever a message would give other keys than before. See docs/formats.md.
NEWEST_VERSION = 2


class Features:
    """The features of a batch of at most 4,096 messages. `matrix` says which messages hold which."""

    def __init__(self, messages: Sequence[Message], kind: str, stop_words: Collection[str], version: int) -> None:
        if len(messages) > 1 << SPARE_BITS:
            raise ValueError("too many messages for one batch")
        self._excesses = {row: excess.named(message) for row, message in enumerate(messages) if message.excesses}
        batch = Batch(messages, stop_words, punctuation=kind == "mail")
        self._tokens = batch.tokens
        # Only a single message is ever explained. A batch's namespaces would take several times its keys' memory.
        self._namespaces: list[Namespace] = []
        keys, rows = [], []
        for namespace in _namespaces(batch, kind, version):
            keys.append(namespace.keys())
            rows.append(namespace.rows.astype(np.uint16))
            if len(messages) == 1:
                self._namespaces.append(namespace)
        self.matrix = Matrix.of(np.concatenate(keys), np.concatenate(rows), len(messages))

    def words(self) -> bytes:
        """Each distinct word that is short enough to be hashed whole, one on each line."""
        words = self._tokens.words.select(one_of_each(self._tokens.hashes))
        return words.select(words.lengths < tokens.HASHED_BYTES).lines()

    def excesses(self, row: int) -> tuple[str, ...]:
        """The limits that a message is past, for people to read, whether or not a model knows them as features."""
        return tuple(self._excesses.get(row, ()))

    def names(self, keys: Array) -> list[str]:
        """A readable name for each of these keys. The batch must be one message, which holds them all."""
        found = np.concatenate([namespace.keys() for namespace in self._namespaces])
        ends = list(accumulate(len(namespace.hashes) for namespace in self._namespaces))
        names = []
        for key in keys:
            index = int((found == key).argmax())
            place = bisect_right(ends, index)
            namespace = self._namespaces[place]
            text = namespace.text(index - ends[place] + len(namespace.hashes))
            names.append(f"{namespace.kind}: {text}" if namespace.kind else text)
        return names


class Extractor(NamedTuple):
    """Extracts the features that one model uses, as its settings and its feature version define them."""

    version: int
    features: str
    """'mail' or 'words'."""
    stop_words: tuple[str, ...] = ()

    def extract(self, emails: Sequence[Email]) -> tuple[Features, dict[int, str]]:
        """The features of the messages that can be read, and by position the reason why each other one cannot."""
        parsed, refusals = [], {}
        for place, email in enumerate(emails):
            try:
                parsed.append(parse(email, attachments=self.version > 1 and self.features == "mail"))
            except Exception as error:
                refusals[place] = describe(error)
        return Features(parsed, self.features, self.stop_words, self.version), refusals


@cache
def punctuation_keys() -> Array:
    """The sorted keys that a text in any language may hold. A model that knows only these knows nothing of it."""
    marks = " ".join(f"{mark} {mark}" for mark in string.punctuation)
    texts = [Message(subject=part, text=part) for part in (marks[:64], marks[64:])]
    return np.sort(np.concatenate([Features(texts, "mail", (), 1).matrix.keys, length.every_feature().keys()]))


def _namespaces(batch: Batch, kind: str, version: int) -> Iterator[Namespace]:
    if kind == "words":
        return iter([bag_of_words(batch)])
    return (namespace for since, find in KINDS if since <= version for namespace in find(batch))
