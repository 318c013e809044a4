"""The CSS properties that can hide text, and their values. As in a browser, an invalid value counts for nothing."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from spamnb.mail import lazy
from spamnb.mail.html import colours

Setting = tuple[str, Any]

INHERIT, PICTURE = "inherit", "picture"
_GLOBAL = frozenset(("inherit", "initial", "unset", "revert", "revert-layer", "currentcolor"))
# CSS's units in pixels, in the window that `css` supposes.
_UNITS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "q": 0.945, "rem": 16}
_UNITS |= {"vw": 10.24, "vh": 7.68, "vmin": 7.68, "vmax": 10.24}
# As factors of the font size around them.
_RELATIVE = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_NUMBER = r"[+-]?(?:\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})(?:e[+-]?\d{1,2})?"
_LENGTH = lazy.pattern(rf"(?:calc\(\s*)?({_NUMBER})([a-z%]{{0,4}})\s*\)?")
_FONT_SIZE = lazy.pattern(rf"(?:^|\s)(0|{_NUMBER}[a-z%]+|[a-z-]*(?:small|medium|large)r?)(?:\s*/\s*\S+)?\s+\S")
_SIZE_WORD = lazy.pattern(r"(?:x{1,3}-)?(?:small|large)|medium|smaller|larger|(?:calc|clamp|min|max)\(.*")
_WORDS = lazy.pattern(r"[^\s(]+(?:\([^)]*\))?")
_DISPLAY = lazy.pattern(r"none|contents|(?:-\w+-)?(?:(?:inline|block|flex|grid|table|list|flow|ruby|box)[a-z -]*)")
_NO_AREA = lazy.pattern(r"rect\((?:\s*[01](?:px)?[\s,]*){4}\)|inset\(\s*(?:[5-9]\d|100)%\s*\)|circle\(\s*0[a-z%]*\s*\)")
_FUNCTION = lazy.pattern(rf"(scale|translate|opacity)[xy]?\(\s*({_NUMBER}[a-z%]{{0,4}})")
# No value that hides text is this long, but a picture may be.
_VALUE_CHARACTERS = 200


def settings(name: str, value: str) -> tuple[Setting, ...]:
    """What one declaration sets, with shorthands taken apart."""
    if len(value) > _VALUE_CHARACTERS:
        value = " ".join(value.split())[:_VALUE_CHARACTERS]
    return _settings(name, value)


@lru_cache(maxsize=4_096)
def _settings(name: str, value: str) -> tuple[Setting, ...]:
    if name == "background":
        return tuple(_background(value))
    if name == "font":
        size = _FONT_SIZE.search(value)
        name, value = "font-size", size[1] if size else value if value in _GLOBAL else ""
    if name == "margin":
        sides = value.split() or [""]
        return _settings("margin-top", sides[0]) + _settings("margin-left", sides[(0, 1, 1, 3)[min(len(sides), 4) - 1]])
    if value in _GLOBAL:
        return ((name, _INITIAL.get(name, INHERIT) if value == "initial" else INHERIT),)
    parsed = _PARSERS[name](value)
    return () if parsed is None else ((name, parsed),)


def _length(value: str) -> tuple[float, float] | None:
    """In pixels, and as a factor of the font size."""
    if not (found := _LENGTH.fullmatch(value)) or not (found[2] in _UNITS or found[2] in _RELATIVE):
        return None
    return float(found[1]) * _UNITS.get(found[2], 0), float(found[1]) * _RELATIVE.get(found[2], 0)


def _pixels(value: str) -> float | str | None:
    if length := _length(value):
        # A percentage is of the box around it, which is taken to be as wide as a newsletter.
        return length[0] + length[1] * (600 if "%" in value else 16)
    return INHERIT if value in ("auto", "none") or value.startswith(("calc(", "fit-", "max", "min")) else None


def _font_size(value: str) -> tuple[float, float] | None:
    if length := _length(value):
        return length if min(length) >= 0 else None
    if value in ("smaller", "larger"):
        return 0, 1.2 if value == "larger" else 1 / 1.2
    return (16, 0) if _SIZE_WORD.fullmatch(value) else None


def _share(value: str) -> float | None:
    found = _LENGTH.fullmatch(value)
    return float(found[1]) / (100 if found[2] else 1) if found and found[2] in ("", "%") else None


def _colour(value: str) -> colours.Colour | None:
    # Mail has no doctype as a rule, and then a browser takes hex digits without their "#".
    return colours.parse("#" + value if re.fullmatch("[0-9a-f]{6}", value) else value)


def _picture(value: str) -> str | None:
    return PICTURE if "url(" in value or "gradient(" in value else INHERIT if value == "none" else None


def _background(value: str) -> Iterator[Setting]:
    if _picture(value) == PICTURE:
        yield "background-image", PICTURE
    elif (colour := next(filter(None, map(_colour, _WORDS.findall(value)[:8])), None)) or value in {"none", *_GLOBAL}:
        yield "background-image", INHERIT
        yield "background-color", colour or INHERIT


def _makes_vanish(value: str) -> bool:
    """Of a transform or a filter."""
    for function, argument in _FUNCTION.findall(value):
        if function == "translate":
            size = _pixels(argument)
            if isinstance(size, float) and "%" not in argument and abs(size) >= 2_000:
                return True
        elif (share := _share(argument)) is not None and abs(share) <= 0.05:
            return True
    return False


def _one_of(words: str, value: str) -> str | None:
    return value if value in words.split() else None


_PARSERS: dict[str, Callable[[str], Any]] = {
    "display": lambda value: value if _DISPLAY.fullmatch(value) else None,
    "visibility": partial(_one_of, "visible hidden collapse"),
    "content-visibility": partial(_one_of, "visible hidden auto"),
    "position": partial(_one_of, "static relative absolute fixed sticky"),
    "direction": partial(_one_of, "ltr rtl"),
    "unicode-bidi": partial(_one_of, "normal embed isolate plaintext bidi-override isolate-override"),
    "float": partial(_one_of, "none left right"),
    "font-size": _font_size,
    "opacity": _share,
    "background-image": _picture,
    "text-shadow": lambda value: value != "none",
    **dict.fromkeys(("background-clip", "-webkit-background-clip"), lambda value: value == "text"),
    **dict.fromkeys(("overflow", "overflow-x", "overflow-y"), partial(_one_of, "visible hidden clip scroll auto")),
    **dict.fromkeys(("color", "background-color", "-webkit-text-fill-color"), _colour),
    **dict.fromkeys(("clip", "clip-path"), lambda value: bool(_NO_AREA.match(value))),
    **dict.fromkeys(("transform", "filter"), _makes_vanish),
    **dict.fromkeys("left top right bottom text-indent margin-left margin-top".split(), _pixels),
    **dict.fromkeys("height max-height width max-width line-height".split(), _pixels),
}
_INITIAL = {"color": colours.BLACK, "font-size": (16, 0), "visibility": "visible", "direction": "ltr"}
NAMES = frozenset((*_PARSERS, "background", "font", "margin"))
