"""Keeps a sender's characters from disturbing the text around them. Jinja escapes their markup."""

import regex
from markupsafe import Markup

# The direction marks that reach past their own word, and what a browser would not show or UTF-8 cannot hold.
_DIRECTIONS = regex.compile("[\u202a-\u202e\u2066-\u2069]")
_LINE_BREAKS = regex.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_CONTROLS = regex.compile(r"(?![\n\t])[\p{Cc}\p{Cs}]")
_RIGHT_TO_LEFT_WORD = regex.compile(r"([\p{Bidi_Class=R}\p{Bidi_Class=AL}][\w\p{Bidi_Class=R}\p{Bidi_Class=AL}]*)")


def tamed(value: object) -> object:
    """Text without the characters that control its display. All that a template prints passes through this."""
    if not isinstance(value, str):
        return value
    return type(value)(_CONTROLS.sub("\ufffd", _LINE_BREAKS.sub("\n", _DIRECTIONS.sub("", value))))


def sentence(text: str) -> Markup:
    """Our own words about a message, with each right-to-left word that they quote kept in its place."""
    pieces = _RIGHT_TO_LEFT_WORD.split(text[:1].upper() + text[1:] if text.partition(" ")[0].isalpha() else text)
    return Markup().join(Markup("<bdi>{}</bdi>").format(p) if place % 2 else p for place, p in enumerate(pieces))


def shortened(text: str, most: int) -> str:
    """Text on one line, cut to this many characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
