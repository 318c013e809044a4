"""What it means for text to match a search, in `spamnb history` and on the review page alike."""

import re
import unicodedata
from collections.abc import Iterable

_QUOTES = "<>\"'\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}“”„«»"
# 'history' shows eight digits of an ID. Fewer would take words such as 'cafe' or '2026' for IDs.
_START_OF_ID = re.compile(r"[0-9a-f]{8,32}")


class Search:
    """The words that someone typed, as they meant them."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = list(dict.fromkeys(_folded(_as_meant(word)) for word in words))
        is_id = len(self._words) == 1 and _START_OF_ID.fullmatch(self._words[0])
        self.start_of_id = self._words[0] if is_id else ""
        """The one word, if it may be the start of a message's ID."""

    def finds(self, text: str) -> bool:
        """Return whether the text holds every word, in any letter case."""
        return all(map(_folded(text).__contains__, self._words))

    def names(self, digest: bytes) -> bool:
        """Return whether the search is for this message's ID."""
        return bool(self.start_of_id) and digest.hex().startswith(self.start_of_id)


def _as_meant(word: str) -> str:
    """Drop the quotation marks round a word, and restore an address that was copied from a digest."""
    return (word.strip(_QUOTES) or word).replace("[at]", "@").replace("[.]", ".")


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    # Turkish pairs its four letters I in another way, so they all count as one.
    folded = unicodedata.normalize("NFC", text).casefold()
    return folded.replace("i\N{COMBINING DOT ABOVE}", "i").replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
