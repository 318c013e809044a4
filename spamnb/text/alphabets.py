"""The styled alphabets that Unicode's own normalisation does not turn into plain letters."""

import re
import string

from spamnb.mail import lazy
from spamnb.mail.sites import is_top_level


def _alphabet(first: int, letters: str) -> dict[int, str]:
    return dict(enumerate(letters, first))


# Letters in parentheses, which normalisation would leave in them; and the outlined ones, which few Pythons know.
_PLAIN = (
    _alphabet(0x249C, string.ascii_lowercase)
    | _alphabet(0x1F110, string.ascii_uppercase)
    | _alphabet(0x1CCD6, string.ascii_uppercase)
)
_FLAG_LETTERS = _alphabet(0x1F1E6, string.ascii_uppercase)
_SMALL_CAPITAL = "[ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ]"
_TURNED = "ɐqɔpǝɟƃɥᴉıɾʞlɯuodbɹsʇnʌʍxʎz"
_UPRIGHT = str.maketrans(_TURNED + "∀ƆƎℲפſ˥WԀ┴⊥∩ΛM⅄¡¿˙", "abcdefghiijklmnopqrstuvwxyz" + "ACEFGJLMPTTUVWY!?.")
# Phonetic writing has turned letters too, but beside others that no upside-down text has.
_SURELY_TURNED = frozenset("ɐǝɟƃɥᴉʞɯɹʇʌʍʎ")
# A single range is quicker to search for than the set that lies within it.
_ANY = lazy.pattern(
    "[ǝ-\U0001f1ff](?<=[ғǫɐǝɥɯɹʇ\u249c-\u24b5\U0001ccd6-\U0001ccef\U0001f110-\U0001f129\U0001f1e6-\U0001f1ff])"
)
# The small capitals F and Q came late to Unicode, so a Cyrillic letter and a Latin one usually stand in for them.
_STAND_INS = {"ғ": "f", "ǫ": "q"}
_STAND_IN = lazy.pattern(rf"[ғǫ](?:(?=[ғsx]?\W?{_SMALL_CAPITAL})|(?<={_SMALL_CAPITAL}.)|(?<={_SMALL_CAPITAL}[\Wғsx].))")
_FLAG_RUN = lazy.pattern("[\U0001f1e6-\U0001f1ff]++")
_LINE = lazy.pattern(r"[^\n]{4,}")
# Of runs of flags, and of lines that are tried upside down. Later ones stay as they are.
_MOST = 2_000


def unstyled(text: str) -> str:
    """The text with those alphabets as plain letters. Flags and phonetic writing stay as they are."""
    if not _ANY.search(text):
        return text
    text = _STAND_IN.sub(lambda letter: _STAND_INS[letter[0]], text.translate(_PLAIN), 5 * _MOST)
    text = _FLAG_RUN.sub(_flag_letters, text, _MOST)
    return _LINE.sub(_upright, text, _MOST)


def _flag_letters(run: re.Match[str]) -> str:
    """Two of these letters that name a country are shown as its flag; any others are shown as letters."""
    letters = run[0].translate(_FLAG_LETTERS)
    pairs = {letters[start : start + 2].lower() for start in range(0, min(len(letters), 100), 2)}
    return run[0] if all(pair == "un" or is_top_level(pair) for pair in pairs) else letters


def _upright(line: re.Match[str]) -> str:
    """A line with each stretch of upside-down words turned round."""
    if len(_SURELY_TURNED.intersection(line[0])) < 2:
        return line[0]
    turned = line[0].translate(_UPRIGHT)
    if any(letter.isalpha() and not letter.isascii() for letter in set(turned)):
        return line[0]
    words = line[0].split()
    places = [place for place, word in enumerate(words) if not _SURELY_TURNED.isdisjoint(word)]
    first, last = places[0], places[-1] + 1
    return " ".join([*words[:first], " ".join(words[first:last]).translate(_UPRIGHT)[::-1], *words[last:]])
