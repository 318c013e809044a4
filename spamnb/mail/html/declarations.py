"""The CSS declarations with which ordinary mail hides text. All others are passed over."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from spamnb.mail import lazy
from spamnb.mail.budget import Budget
from spamnb.mail.html import colours

_UNITS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "rem": 16}
# As factors of the font size around them.
_RELATIVE = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_LENGTH = lazy.pattern(r"([+-]?(?:\d++(?:\.\d++)?|\.\d++))([a-z%]*+)")
_FONT_SIZE = lazy.pattern(r"(?:^| )(0|[\d.]++[a-z%]++|[a-z-]*(?:small|medium|large)r?)(?: ?/ ?\S++)? \S")
_WORDS = lazy.pattern(r"[^ (]++(?:\([^)]*+\))?")
_UNSET = frozenset(("inherit", "initial", "unset", "revert", "currentcolor", "none"))
# No usual value is longer, but for a picture's address.
_VALUE_CHARACTERS = 80
# Longer blocks seldom come twice, and would fill the cache.
_CACHED_CHARACTERS = 600


class Block(NamedTuple):
    """The values that a block of declarations sets. A value of None leaves the property as it would be."""

    normal: dict[str, Any]
    important: dict[str, Any]


def read(text: str, budget: Budget) -> Block:
    """What a `style` attribute or a rule's block sets; nothing, if it is past the budget."""
    # A colour in brackets takes as long as ten other declarations.
    if not budget.spend("CSS size", text.count(":") + 10 * text.count("(") + len(text) // 100):
        return Block({}, {})
    return _cached(text) if len(text) <= _CACHED_CHARACTERS else _read(text)


def _read(text: str) -> Block:
    block = Block({}, {})
    for declaration in text.lower().split(";"):
        name, _, value = declaration.partition(":")
        if (name := name.strip()) in _NAMES:
            value, _, mark = value.partition("!")
            values = block.important if mark.strip() == "important" else block.normal
            values.update(_longhands(name, " ".join(value.split())[:_VALUE_CHARACTERS]))
    return block


_cached = lru_cache(maxsize=2_048)(_read)


def _longhands(name: str, value: str) -> Iterator[tuple[str, Any]]:
    if name in ("background", "background-color") and "var(" in value:
        # Like a picture, a colour that is not known is taken to hide nothing.
        yield "background-image", True
    elif name == "background":
        colour = next(filter(None, map(colours.parse, _WORDS.findall(value)[:8])), None)
        if colour or _is_picture(value) or value in _UNSET:
            yield from (("background-image", _is_picture(value)), ("background-color", colour))
    elif name == "font":
        if size := _FONT_SIZE.search(value):
            yield "font-size", _font_size(size[1])
    elif (parsed := _PARSERS[name](value)) is not None or value in _UNSET or value == "auto":
        yield name, parsed


def _length(value: str) -> tuple[float, float] | None:
    """In pixels, and as a factor of the font size."""
    if not (found := _LENGTH.fullmatch(value)) or not (found[2] in _UNITS or found[2] in _RELATIVE):
        return None
    return float(found[1]) * _UNITS.get(found[2], 0), float(found[1]) * _RELATIVE.get(found[2], 0)


def _pixels(value: str) -> float | None:
    # A percentage is of the box around it, which is taken to be as wide as a newsletter.
    return (length := _length(value)) and length[0] + length[1] * (600 if "%" in value else 16)


def _font_size(value: str) -> tuple[float, float] | None:
    """A size that is not understood is taken to be legible."""
    length = _length(value)
    return length if length and min(length) >= 0 else None if value in _UNSET else (16, 0)


def _share(value: str) -> float | None:
    found = _LENGTH.fullmatch(value)
    return float(found[1]) / (100 if found[2] else 1) if found and found[2] in ("", "%") else None


def _is_picture(value: str) -> bool:
    return "url(" in value or "gradient(" in value


_PARSERS: dict[str, Callable[[str], Any]] = {
    "font-size": _font_size,
    "opacity": _share,
    "background-image": _is_picture,
    **dict.fromkeys(("color", "background-color"), colours.parse),
    **dict.fromkeys("display visibility position overflow direction unicode-bidi".split(), str),
    **dict.fromkeys("left top text-indent margin-left height max-height width max-width line-height".split(), _pixels),
}
_NAMES = frozenset((*_PARSERS, "background", "font"))
