"""Finds the words of a message that counted most.

A sender wrote them, so only short runs of visible letters are given. Those cannot be a link, markup or a line break.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from spamnb.engine.reasons.stop_words import STOP_WORDS
from spamnb.engine.reasons.themes import SUBJECT_KINDS, Counted
from spamnb.mail import marks
from spamnb.mail.invisible import visible
from spamnb.mail.message import Message
from spamnb.text.folding import normalise
from spamnb.text.keys import WORD

Weighed = list[tuple[str, float]]

_WORD_KINDS = (WORD, "opening", "in capitals", *SUBJECT_KINDS)
# In a script without spaces a token is one character, and these stand in for words.
_RUN_KINDS = ("pair", "opening pair", "run")
_SHORTEST, _LONGEST = 3, 20
_MARKED_EACH_WAY, _NAMED = 12, 3
# A word is given only if it has the first share of the strongest word on its side, and the second
# share of the strongest token there, which may be a stop word or a mark.
_LEAST_SHARE, _LEAST_SHARE_OF_ANY_TOKEN = 0.2, 0.1
# Words that are not ASCII are slow to normalise.
_MOST_ODD_WORDS = 1_000
_BETWEEN_WORDS = re.compile(r"[\s,;()\"“”«»!]+")
_AROUND_A_WORD = "'‘’.:?¿¡*_[]<>…-"


class Words:
    """The content words of one message, each with the summed contributions of the features that are that word."""

    def __init__(self, message: Message, counted: Sequence[Counted]) -> None:
        text = marks.without_notices(f"{message.subject}\n{message.text}")
        spellings = _spellings(text)
        self._sums: dict[str, float] = defaultdict(float)
        self._of_subject: dict[str, float] = defaultdict(float)
        self._runs: set[str] = set()
        of_tokens: dict[str, float] = defaultdict(float)
        for piece in counted:
            kind = piece.feature.namespace.kind
            if kind in _WORD_KINDS:
                of_tokens[token := piece.feature.text().lower()] += piece.contribution
                word = spellings.get(token, "")
            elif kind in _RUN_KINDS and not text.isascii():
                word = _unspaced(piece.feature.text(), text)
                self._runs.add(word)
            else:
                continue
            if word and piece.is_held_by_its_side():
                self._sums[word] += piece.contribution
                if kind in SUBJECT_KINDS:
                    self._of_subject[word] += piece.contribution
        low, high = (_LEAST_SHARE_OF_ANY_TOKEN * edge([0, *of_tokens.values()]) for edge in (min, max))
        self._sums = {word: total for word, total in self._sums.items() if not low < total < high}

    def telling(self) -> tuple[tuple[str, float], ...]:
        """The strongest each way, from most spam-like to most ham-like."""
        spam, ham = (_strongest(self._sums.items(), sign)[:_MARKED_EACH_WAY] for sign in (1, -1))
        return (*spam, *reversed(ham))

    def of_subject(self, sign: float, named: Collection[str]) -> tuple[str, ...]:
        """The few to name for the subject, in the direction of this sign, other than those `named` already."""
        weighed = [(word, part) for word, part in self._of_subject.items() if sign * self._sums.get(word, 0) > 0]
        return self._named(_strongest(weighed, sign), named)

    def of_wording(self, sign: float, named: Collection[str]) -> tuple[str, ...]:
        """The same for the wording."""
        weighed = [(word, part - self._of_subject.get(word, 0)) for word, part in self._sums.items()]
        return self._named(_strongest([pair for pair in weighed if sign * self._sums[pair[0]] > 0], sign), named)

    def _named(self, weighed: Weighed, named: Collection[str]) -> tuple[str, ...]:
        chosen: list[str] = []
        for word, _ in weighed[:_MARKED_EACH_WAY]:
            if len(chosen) < _NAMED and not any(self._repeats(word, other) for other in (*named, *chosen)):
                chosen.append(word)
        return tuple(chosen)

    def _repeats(self, word: str, other: str) -> bool:
        if word in self._runs:
            return not set(word).isdisjoint(other)
        return word.startswith(other) or other.startswith(word)


def _strongest(weighed: Iterable[tuple[str, float]], sign: float) -> Weighed:
    ranked = sorted((pair for pair in weighed if sign * pair[1] > 0), key=lambda pair: (-abs(pair[1]), pair[0]))
    return [pair for pair in ranked if pair[1] / ranked[0][1] >= _LEAST_SHARE]


def _spellings(text: str) -> dict[str, str]:
    """Each content word as it is written, in lower case, by its token. A part of an address is not a word."""
    pieces = dict.fromkeys(piece.strip(_AROUND_A_WORD) for piece in _BETWEEN_WORDS.split(text.lower()))
    whole = (word for piece in pieces if _is_letters(piece.replace("-", "")) for word in piece.split("-"))
    words = [word for word in whole if _SHORTEST <= len(word) <= _LONGEST and word not in STOP_WORDS]
    odd = islice((word for word in words if not word.isascii()), _MOST_ODD_WORDS)
    return {normalise(word): word for word in odd} | {word: word for word in words if word.isascii()}


def _unspaced(tokens: str, text: str) -> str:
    """Single characters that stand together in the text, as one word; '' for any other tokens."""
    word = tokens.replace(" ", "")
    is_run = len(word) == tokens.count(" ") + 1 and min(word) >= "\u0e00"
    return word if is_run and _is_letters(word) and word in text else ""


def _is_letters(word: str) -> bool:
    if word.isascii():
        return word.isalpha()
    return word[0].isalpha() and all(unicodedata.category(c)[0] in "LM" for c in word) and visible(word) == word
