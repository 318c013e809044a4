"""Folds the many ways to write a word into one, and notes which of them were disguises."""

from itertools import filterfalse

from spamnb import limits

# Look-alike words stand for Latin ones unless this share of the text is truly in another script.
# A judgement: a quoted name or two stays below it, and any foreign sentence is far above.
_FOREIGN_SHARE = 0.1


def normalise(text: str) -> str:
    """Lower-case text without accents or disguises, and with unspaced scripts cut into characters."""
    return " ".join(fold(text)[0].lower().split())


def fold(text: str) -> tuple[str, set[str]]:
    """Text for the tokeniser, its ASCII letters still in their case; and the disguises that it wore."""
    if text.isascii():
        return text, set()
    from spamnb.text.letters import as_displayed, read_word

    disguises: set[str] = set()
    if "\u202e" in text and (displayed := as_displayed(text)) != text:
        text = displayed
        disguises.add("reversed text")

    # Python splits at a hair space, but a reader sees no gap.
    words = text.replace("\u200a", "\u200b").split()
    others = list(filterfalse(str.isascii, words))
    readings = {word: read_word(word) for word in set(others)}
    foreign = {word for word, reading in readings.items() if reading.is_foreign}
    is_latin = sum(map(foreign.__contains__, others)) < _FOREIGN_SHARE * len(words)
    folded = {word: reading.among_latin if is_latin else reading.text for word, reading in readings.items()}
    disguises.update(*[reading.disguises for reading in readings.values()])
    return " ".join(map(folded.get, words, words))[: 2 * limits.TEXT_CHARACTERS], disguises
