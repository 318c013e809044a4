"""Keeps a sender's characters from disturbing the text around them. Jinja escapes their markup."""

import regex
from markupsafe import Markup

# These direction marks reach past their own word.
_DIRECTIONS = regex.compile("[\u202a-\u202e\u2066-\u2069]")
_LINE_BREAKS = regex.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_CONTROLS = regex.compile(r"(?![\n\t])[\p{Cc}\p{Cs}]")
# No script needs more accents on one letter, and a pile of them would cover the line above.
_PILED_ACCENTS = regex.compile(r"(?<=\p{M}{4})\p{M}+")
_RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=AN}]"
_RIGHT_TO_LEFT_WORDS = regex.compile(rf"((?:{_RIGHT_TO_LEFT}\p{{M}}*(?: (?={_RIGHT_TO_LEFT}))?)+)")


def tamed(value: object) -> object:
    """Text without the characters that control its display. All that a template prints passes through this."""
    if not isinstance(value, str):
        return value
    text = _PILED_ACCENTS.sub("", _LINE_BREAKS.sub("\n", _DIRECTIONS.sub("", value)))
    # What a macro has escaped already must stay marked as such.
    return type(value)(_CONTROLS.sub("\ufffd", text))


def sentence(text: str) -> Markup:
    """Our own words about a message, with the right-to-left words that they quote kept in their place."""
    pieces = _RIGHT_TO_LEFT_WORDS.split(text[:1].upper() + text[1:] if text.partition(" ")[0].isalpha() else text)
    return Markup().join(Markup("<bdi>{}</bdi>").format(p) if place % 2 else p for place, p in enumerate(pieces))


def shortened(text: str, most: int) -> str:
    """Text on one line, cut to this many characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
