"""A batch of messages to the keys of their features, and keys back to names for people."""

import string
from bisect import bisect_right
from collections.abc import Collection, Sequence
from functools import cache
from itertools import accumulate

import numpy as np
from xxhash import xxh3_64_intdigest

from spamnb.arrays import Array, one_of_each
from spamnb.mail.message import Message
from spamnb.text import links, sending, tokens
from spamnb.text.family import Family, facts
from spamnb.text.folding import fold
from spamnb.text.keys import CONTENT, group_prefix, hash_mask
from spamnb.text.matrix import MOST_MESSAGES, Matrix
from spamnb.text.prose import WORD, Prose


class Features:
    """All that was found in at most 4,096 messages."""

    def __init__(self, messages: Sequence[Message], kind: str, stop_words: Collection[str] = ()) -> None:
        if len(messages) > MOST_MESSAGES:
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
        return Matrix.of(_keys(self._families) | owners.view(np.uint64), self._messages)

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


def word_keys(words: tokens.Spans) -> Array:
    return _keys([Family(CONTENT, WORD, words.hashes(), words.passages, words.text)])


@cache
def punctuation_keys() -> Array:
    """Keys that any text may hold, whatever its language: to know them is to know nothing of it."""
    marks = " ".join(f"{mark} {mark}" for mark in string.punctuation)
    texts = [Message([], part, part, [], [], set(), 0, []) for part in (marks[:64], marks[64:])]
    return Features(texts, "mail").matrix().keys


def _keys(families: Sequence[Family]) -> Array:
    sizes = [len(family.hashes) for family in families]
    masks = [hash_mask(family.group) for family in families]
    salts = [
        xxh3_64_intdigest(family.kind.encode()) & mask | group_prefix(family.group)
        for family, mask in zip(families, masks, strict=True)
    ]
    keys: Array = np.concatenate([family.hashes for family in families])
    keys &= np.array(masks, np.uint64).repeat(sizes)
    keys ^= np.array(salts, np.uint64).repeat(sizes)
    return keys


def _look_facts(message: Message, disguises: set[str]) -> list[str]:
    found = [f"HTML tag: {tag}" for tag in message.tags] + [f"disguise: {disguise}" for disguise in disguises]
    if message.hidden_characters:
        # A newsletter hides a line of preview text; padding takes pages.
        found += ["hidden text", f"hidden text: under {10 ** len(str(message.hidden_characters)):,} characters"]
    return found
