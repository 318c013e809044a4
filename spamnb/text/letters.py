"""Reads one word that is not plain ASCII as a person would."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

import regex

from spamnb.mail import lazy
from spamnb.mail.invisible import visible
from spamnb.text import alphabets

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
# A character of an unspaced script with its marks, a word of any other script, or a symbol.
_PIECE = regex.compile(rf"(?V1){_UNSPACED}\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+|[^\s\p{{Cc}}\p{{Cs}}]")
_BROKEN_WORD = regex.compile(r"[A-Za-z][\p{Default_Ignorable_Code_Point}\p{Cf}]++[A-Za-z]")
# An override ends at its closing mark, or with its line.
_OVERRIDE = lazy.pattern("\u202e([^\u202c\n]*+)\u202c?")
_RIGHT_TO_LEFT = lazy.pattern("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_STYLED_LETTER = lazy.pattern("[\u1d00-\u1d22\ua730\ua731\u24b6-\u24e9\U0001d400-\U0001d7ff\U0001f130-\U0001f189]")
_LATIN_NAME = lazy.pattern(r"LATIN (CAPITAL |SMALL )?LETTER (?:SMALL CAPITAL |DOTLESS |SCRIPT )?([A-Z])(?: WITH .*)?$")
_AS_CYRILLIC = str.maketrans("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ")
# Letters that stand in for Latin ones in fancy alphabets, though Unicode does not list them as confusable.
# They are common in their own scripts, so they count only in a word that is at least half Latin.
_STAND_INS = dict(zip("ғвнмткяипєѵшщцчђгεηικμτυωχβᴦᴧ", "fbhmtkrnnevwwuyhrenikutuwxbra", strict=True))
_CYRILLIC = lazy.pattern("[\u0400-\u04ff]")
# Unicode normalisation takes quadratic time over a run of combining marks.
_SLICE_CHARACTERS = 200
# Of one text. Later ones stay as they are written.
_OVERRIDES = 10_000
# Longer words seldom come twice.
_CACHED_CHARACTERS = 40


class Reading(NamedTuple):
    """How a word is read, and the disguises that it wore."""

    text: str
    among_latin: str
    """The reading in a text of Latin words, where "ѕех" is not Cyrillic."""
    is_foreign: bool = False
    disguises: tuple[str, ...] = ()


def read_word(word: str) -> Reading:
    """Read a word without its accents, invisible characters and styled or look-alike letters."""
    return _read_short(word) if len(word) <= _CACHED_CHARACTERS else _read(word)


def unmasked(name: str) -> str:
    """A short name with its styled and look-alike letters as the ASCII ones that they pass for. Accents stay."""
    plain = unicodedata.normalize("NFKC", visible(alphabets.unstyled(name))).lower()
    return re.sub(r"\w+", _unmasked_word, plain)


def _unmasked_word(word: re.Match[str]) -> str:
    """A word with a letter that passes for no Latin one is truly in another script."""
    letters = [letter if _is_latin(letter) else _latin_twin(letter).lower() for letter in word[0]]
    return "".join(letters) if all(letters) else word[0]


def as_displayed(text: str) -> str:
    """Text with each right-to-left override carried out, unless it is on a script that runs that way."""
    return str(_OVERRIDE.sub(lambda run: run[0] if _RIGHT_TO_LEFT.search(run[1]) else run[1][::-1], text, _OVERRIDES))


def _read(word: str) -> Reading:
    is_simple = word.isalpha() and max(word) < "\u0180" and unicodedata.is_normalized("NFKC", word)
    if is_simple and (latin := word.translate(_LATIN_LETTERS)).isascii():
        # Most words that are not ASCII are Latin ones with an accent.
        return Reading(latin, latin)
    seen = visible(word)
    disguises = set()
    if len(seen) < len(word) and _BROKEN_WORD.search(word):
        disguises.add("invisible characters inside a word")
    if _STYLED_LETTER.search(seen):
        disguises.add("styled letters")
    slices = (seen[start : start + _SLICE_CHARACTERS] for start in range(0, len(seen), _SLICE_CHARACTERS))
    # One ligature can expand to eighteen letters.
    plain = "".join(unicodedata.normalize("NFKC", piece)[: 2 * len(piece) + 2] for piece in slices)
    pieces = _PIECE.findall(plain.translate(_LATIN_LETTERS))
    if not pieces:
        return Reading("", "")
    texts, among_latin, foreign, worn = zip(*map(_read_piece, pieces), strict=True)
    return Reading(" ".join(texts), " ".join(among_latin), any(foreign), tuple(disguises.union(*worn)))


_read_short = lru_cache(maxsize=8_192)(_read)


@lru_cache(maxsize=8_192)
def _read_piece(piece: str) -> Reading:
    if piece.isascii():
        return Reading(piece, piece)
    letters = [character for character in piece if not unicodedata.category(character).startswith("M")]
    others = [letter for letter in letters if letter.isalpha() and not _is_latin(letter)]
    if not others:
        # Marks on Latin letters are accents or decoration; in other scripts they are part of the word.
        text = "".join(letter if letter.isascii() else letter.casefold() for letter in letters)
        return Reading(text, text)
    is_mixed = any(letter.isascii() and letter.isalpha() for letter in letters)
    disguises = ("look-alike letters",) if is_mixed else ()
    if unicodedata.east_asian_width(others[0]) != "W" and all(map(_latin_twin, others)):
        latin = "".join(_latin_twin(letter) or letter for letter in letters)
        return Reading(latin if is_mixed else piece.casefold(), latin, False, disguises)
    text = (piece.translate(_AS_CYRILLIC) if _CYRILLIC.search(piece) else piece).casefold()
    if is_mixed and 2 * len(others) <= len(letters):
        twins = [letter if letter.isascii() else _STAND_INS.get(letter) or _latin_twin(letter) for letter in letters]
        if all(twins):
            return Reading(text, "".join(twins), False, disguises)
    return Reading(text, text, True, disguises)


def _is_latin(letter: str) -> bool:
    return letter.isascii() or (letter < "\u0250" and unicodedata.name(letter, "").startswith("LATIN"))


@cache
def _latin_twin(letter: str) -> str:
    """The ASCII letter that Unicode lists as confusable with this one, or ''."""
    if letter.isascii():
        return letter
    for twin in _confusables().get(letter, ()):
        found = twin.translate(_LATIN_LETTERS)
        if len(found) == 1 and found.isascii() and found.isalpha():
            # Unicode files every upright stroke under "l".
            return "I" if found == "l" and letter.isupper() else str(found)
    return ""


@cache
def _confusables() -> dict[str, list[str]]:
    """From the package's data file. Its module would import an HTTP client, and keep 8 MB of characters' names."""
    import json
    import pkgutil

    data = pkgutil.get_data("confusable_homoglyphs", "confusables.json") or b""
    # Each twin is an object whose "c" is its text; the outer object has an entry "c" too, which is a list.
    table: dict[str, list[str]] = json.loads(data, object_hook=lambda entry: entry["c"] if len(entry) == 2 else entry)
    return table


class _LatinLetters(dict[int, str]):
    """A translation table, filled as it is used, from accented and styled Latin letters to ASCII."""

    def __missing__(self, code: int) -> str:
        named = _LATIN_NAME.search(unicodedata.name(chr(code), ""))
        letter = chr(code) if not named else named[2] if named[1] == "CAPITAL " else named[2].lower()
        if len(self) < 50_000:
            self[code] = letter
        return letter


_LATIN_LETTERS = _LatinLetters()
