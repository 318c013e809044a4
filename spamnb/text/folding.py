"""Folds the many ways to write a word into one, and notes which of them were disguises."""

import re
from collections.abc import Iterable
from itertools import accumulate, filterfalse, takewhile

from spamnb import limits
from spamnb.text import spacing

# Look-alike words stand for Latin ones unless this share of the text is truly in another script.
# A judgement: a quoted name or two stays below it, and any foreign sentence is far above.
_FOREIGN_SHARE = 0.1
# The work of reading one text's distinct words that are not ASCII: their characters, and some more for each word.
# It lasts for about 3,000 words of Russian or 50,000 characters of Chinese. Later words stay as they are written.
_WORK, _WORD_COST = 50_000, 8


def normalise(text: str) -> str:
    """Put text in lower case, without accents or disguises, and with unspaced scripts cut into characters."""
    return " ".join(fold(text)[0].lower().split())


def fold(text: str) -> tuple[str, set[str]]:
    """Return the text for the tokeniser, its ASCII letters still in their case, and the disguises that it wore."""
    if text.isascii():
        return spacing.joined(text), set()
    from spamnb.text.alphabets import unstyled
    from spamnb.text.letters import as_displayed, read_word

    disguises: set[str] = set()
    if "\u202e" in text and (displayed := as_displayed(text)) != text:
        text = displayed
        disguises.add("reversed text")
    if (plain := unstyled(text)) != text:
        text = plain
        disguises.add("styled letters")

    # Python splits at a hair space, but a reader sees no gap.
    text = text.replace("\u200a", "\u200b")
    words = text.split()
    others = list(filterfalse(str.isascii, words))
    distinct = list(dict.fromkeys(others))
    count = len(distinct) if len(text) * _WORD_COST < _WORK else _affordable(distinct)
    readings = {word: read_word(word[:_WORK]) for word in distinct[:count]}
    foreign = {word for word, reading in readings.items() if reading.is_foreign}.union(distinct[count:])
    is_latin = sum(map(foreign.__contains__, others)) < _FOREIGN_SHARE * len(words)
    folded = {word: reading.among_latin if is_latin else reading.text for word, reading in readings.items()}
    folded.update((word, word.lower().encode(errors="ignore").decode()) for word in distinct[count:])
    disguises.update(*[reading.disguises for reading in readings.values()])
    result = " ".join(map(folded.get, words, words))
    if spacing.may_be_spaced(result):
        # The width of each gap tells where one spaced word ends and the next begins.
        pieces = re.split(r"(\s+)", text)
        result = " ".join(spacing.joined("".join(map(folded.get, pieces, pieces))).split())
    return result[: 2 * limits.TEXT_CHARACTERS], disguises


def is_past_limit(text: str) -> bool:
    """Whether a text has more words that are not ASCII than `fold` reads."""
    # Each such word has a character that takes a further byte.
    if text.isascii() or len(text) + _WORD_COST * (len(text.encode(errors="surrogatepass")) - len(text)) <= _WORK:
        return False
    return sum(len(word) + _WORD_COST for word in set(filterfalse(str.isascii, text.split()))) > _WORK


def _affordable(words: Iterable[str]) -> int:
    """How many of these words begin within the budget."""
    spent = accumulate((len(word) + _WORD_COST for word in words), initial=0)
    return len(list(takewhile(_WORK.__gt__, spent)))
