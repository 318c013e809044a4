"""A batch of messages to a sparse matrix over 64-bit feature keys.

A key holds its group in the top two bits and a hash below. The lowest twelve bits are zero, which
leaves room for a message's place in the batch: one sort then removes repeats and orders the matrix.
"""

import string
from bisect import bisect_right
from collections.abc import Collection, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from spamnb.arrays import Array, one_of_each, run_lengths, run_starts, where
from spamnb.mail.message import Message
from spamnb.text import links, sending, tokens
from spamnb.text.family import CONTENT, GROUPS, Family, facts
from spamnb.text.folding import fold
from spamnb.text.prose import WORD, Prose

# Raised whenever a message would give other keys than before. See docs/model.md.
VERSION = 1
SPARE_BITS = 12
_GROUP_SHIFT = 62
_HASH = (1 << _GROUP_SHIFT) - (1 << SPARE_BITS)
_PLACE = np.uint64((1 << SPARE_BITS) - 1)


class Matrix(NamedTuple):
    """Which messages hold which features. Its entries are ordered by key."""

    keys: Array
    column_starts: Array
    """Where each key's entries begin."""
    column_lengths: Array
    rows: Array
    """Each entry's message."""
    occurrences: Array
    messages: int

    def spread(self, by_key: Array) -> Array:
        """One value a key to one value an entry."""
        return by_key.repeat(self.column_lengths)

    def cells(self) -> Array:
        """A number for each entry's (message, group)."""
        cells: Array = self.rows * len(GROUPS) + self.spread(groups_of(self.keys))
        return cells

    def keys_of(self, wanted: Array) -> list[Array]:
        """The keys of each message that is wanted."""
        entries = where(wanted.take(self.rows))
        rows = self.rows[entries].astype(np.uint16)
        keys = self.spread(self.keys)[entries[np.argsort(rows, kind="stable")]]
        ends = np.cumsum(np.bincount(rows, minlength=self.messages)[wanted])
        # Copies, so that one kept message does not hold the whole batch in memory.
        return [piece.copy() for piece in np.split(keys, ends)[:-1]]


class Features:
    """All that was found in at most 4,096 messages."""

    def __init__(self, messages: Sequence[Message], kind: str, stop_words: Collection[str] = ()) -> None:
        if len(messages) > 1 << SPARE_BITS:
            raise ValueError("too many messages for one batch")
        self._messages = len(messages)
        folded = [fold(text) for message in messages for text in (message.subject, message.text)]
        self._prose = Prose([text.encode() for text, _ in folded], stop_words, punctuation=kind == "mail")
        if kind == "words":
            self._families = [self._prose.bag_of_words()]
            return
        looks = [
            _look_facts(message, folded[2 * place][1] | folded[2 * place + 1][1])
            for place, message in enumerate(messages)
        ]
        self._families = [
            *self._prose.families(),
            facts(CONTENT, looks),
            *links.families(messages),
            *sending.families(messages),
        ]

    def matrix(self) -> Matrix:
        owners = np.concatenate([family.owners for family in self._families])
        return matrix_of(_keys(self._families) | owners.view(np.uint64), self._messages)

    def words(self) -> bytes:
        """Each distinct word that is short enough to be hashed whole, one a line."""
        words = self._prose.words.select(one_of_each(self._prose.hashes))
        return words.select(words.lengths < tokens.HASHED_BYTES).lines()

    def names(self, keys: Array) -> list[str]:
        """What people can read for these keys, all of which the batch holds."""
        found = _keys(self._families)
        ends = list(accumulate(len(family.hashes) for family in self._families))
        names = []
        for key in keys:
            index = int((found == key).argmax())
            place = bisect_right(ends, index)
            family = self._families[place]
            text = family.text(index - ends[place] + len(family.hashes))
            names.append(f"{family.kind}: {text}" if family.kind else text)
        return names


def matrix_of(found: Array, messages: int) -> Matrix:
    """The matrix of keys that each carry their message's place in the spare bits. Sorts them."""
    found.sort()
    entries = run_starts(found)
    distinct = found[entries]
    keys = distinct & ~_PLACE
    columns = run_starts(keys)
    rows, occurrences = (distinct & _PLACE).view(np.int64), run_lengths(entries, len(found))
    return Matrix(keys[columns], columns, run_lengths(columns, len(rows)), rows, occurrences, messages)


def groups_of(keys: Array) -> Array:
    groups: Array = (keys >> np.uint64(_GROUP_SHIFT)).view(np.int64)
    return groups


def group_edges(keys: Array) -> Array:
    """Where each group begins among sorted keys, and where the last one ends."""
    return np.searchsorted(keys, np.arange(len(GROUPS) + 1, dtype=np.uint64) << np.uint64(_GROUP_SHIFT))


def word_keys(words: tokens.Spans) -> Array:
    return _keys([Family(CONTENT, WORD, words.hashes(), words.passages, words.text)])


@cache
def punctuation_keys() -> Array:
    """Keys that any text may hold, whatever its language: to know them is to know nothing of it."""
    marks = " ".join(f"{mark} {mark}" for mark in string.punctuation)
    texts = [Message([], part, part, [], [], set(), 0, []) for part in (marks[:64], marks[64:])]
    return Features(texts, "mail").matrix().keys


def _keys(families: Sequence[Family]) -> Array:
    keys: Array = np.concatenate([family.hashes for family in families])
    keys &= _HASH
    salts = [xxh3_64_intdigest(family.kind.encode()) & _HASH | family.group << _GROUP_SHIFT for family in families]
    keys ^= np.array(salts, np.uint64).repeat([len(family.hashes) for family in families])
    return keys


def _look_facts(message: Message, disguises: set[str]) -> list[str]:
    found = [f"HTML tag: {tag}" for tag in message.tags] + [f"disguise: {disguise}" for disguise in disguises]
    if message.hidden_characters:
        # A newsletter hides a line of preview text; padding takes pages.
        found += ["hidden text", f"hidden text: under {10 ** len(str(message.hidden_characters)):,} characters"]
    return found
