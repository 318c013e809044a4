"""A batch of messages to the keys of their features, and keys back to names for people."""

import string
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from spamnb.errors import describe
from spamnb.mail.message import Message, parse
from spamnb.text import tokens
from spamnb.text.batch import Batch
from spamnb.text.features import KINDS, excess, length
from spamnb.text.features.body import WORD, bag_of_words
from spamnb.text.keys import CONTENT, group_prefix, hash_mask
from spamnb.text.matrix import MOST_MESSAGES, Matrix
from spamnb.text.namespace import Namespace
from spamnb.util.arrays import Array, one_of_each

# Raised whenever a message would give other keys than before. See docs/formats.md.
NEWEST_VERSION = 2


class Features:
    """All that was found in at most 4,096 messages."""

    def __init__(self, messages: Sequence[Message], kind: str, stop_words: Collection[str], version: int) -> None:
        if len(messages) > MOST_MESSAGES:
            raise ValueError("too many messages for one batch")
        self._messages = len(messages)
        self._excesses = {row: excess.named(message) for row, message in enumerate(messages) if message.excesses}
        batch = Batch(messages, stop_words, punctuation=kind == "mail")
        self._tokens = batch.tokens
        # Only a single message is ever explained. A batch's namespaces would take several times its keys' memory.
        self._namespaces: list[Namespace] = []
        found = []
        for namespace in _namespaces(batch, kind, version):
            found.append(_keys(namespace))
            found[-1] |= namespace.rows.view(np.uint64)
            if len(messages) == 1:
                self._namespaces.append(namespace)
        self._found = np.concatenate(found)

    def matrix(self) -> Matrix:
        return Matrix.of(self._found, self._messages)

    def words(self) -> bytes:
        """Each distinct word that is short enough to be hashed whole, one a line."""
        words = self._tokens.words.select(one_of_each(self._tokens.hashes))
        return words.select(words.lengths < tokens.HASHED_BYTES).lines()

    def excesses(self, row: int) -> tuple[str, ...]:
        """The limits that a message is past, for people to read, whether or not a model knows them as features."""
        return tuple(self._excesses.get(row, ()))

    def names(self, keys: Array) -> list[str]:
        """What people can read for these keys, all of which this batch of one message holds."""
        found = np.concatenate(list(map(_keys, self._namespaces)))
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
    version: int
    features: str
    """'mail' or 'words'."""
    stop_words: tuple[str, ...] = ()

    def extract(self, messages: Sequence[bytes]) -> tuple[Features, dict[int, str]]:
        """The features of those canonical messages that can be read; and by position, why the others cannot."""
        parsed, refusals = [], {}
        for place, message in enumerate(messages):
            try:
                parsed.append(parse(message, attachments=self.version > 1 and self.features == "mail"))
            except Exception as error:
                refusals[place] = describe(error)
        return Features(parsed, self.features, self.stop_words, self.version), refusals


def word_keys(words: tokens.Spans) -> Array:
    return _keys(Namespace(CONTENT, WORD, words.hashes(), words.passages, words.text))


@cache
def punctuation_keys() -> Array:
    """Keys that any text may hold, whatever its language: to know them is to know nothing of it."""
    marks = " ".join(f"{mark} {mark}" for mark in string.punctuation)
    texts = [Message(subject=part, text=part) for part in (marks[:64], marks[64:])]
    found = np.concatenate([Features(texts, "mail", (), 1).matrix().keys, _keys(length.every_feature())])
    found.sort()
    return found


def _namespaces(batch: Batch, kind: str, version: int) -> Iterator[Namespace]:
    if kind == "words":
        return iter([bag_of_words(batch)])
    return (namespace for since, find in KINDS if since <= version for namespace in find(batch))


def _keys(namespace: Namespace) -> Array:
    mask, salt = _mask_and_salt(namespace.group, namespace.kind)
    keys: Array = namespace.hashes & mask
    keys ^= salt
    return keys


@cache
def _mask_and_salt(group: int, kind: str) -> tuple[Array, Array]:
    """As arrays, which numpy takes faster than numbers."""
    mask = hash_mask(group)
    return np.array(mask, np.uint64), np.array(xxh3_64_intdigest(kind.encode()) & mask | group_prefix(group), np.uint64)
