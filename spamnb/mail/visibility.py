"""Whether a reader can see an HTML element's text, from its attributes and CSS."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import webcolors

Colour = tuple[int, int, int]

# The attributes that `declarations` reads, with no style sheet.
STYLING = frozenset(("color", "href", "text", "bgcolor", "background", "hidden", "style"))

# These three are judgements, set well past anything that a designer would mean to be read.
_SMALLEST_LEGIBLE_PIXELS = 3
# Summed over red, green and blue.
_SMALLEST_LEGIBLE_CONTRAST = 40
_OFF_SCREEN_PIXELS = -500
# CSS's units, at the usual font size of 16 pixels.
_PIXELS = {"": 1.0, "px": 1.0, "pt": 1.33, "em": 16.0, "rem": 16.0, "%": 0.16}
_LENGTH = re.compile(r"(-?(?:\d+\.?\d*|\.\d+))(px|pt|r?em|%|)(?![\w.])")
_RGB = re.compile(r"rgba?\(\s*(\d{1,3})[\s,]+(\d{1,3})[\s,]+(\d{1,3})(?:[\s,/]+(\d?\.?\d+))?")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_BRACE = re.compile(r"([{}])")
_SIMPLE_SELECTOR = re.compile(r"[a-z0-9]*[.#]?[\w-]+")
_STYLE_CHARACTERS = 2_000


class ComputedStyle(NamedTuple):
    """What an element passes on to its text. A background of None is a picture."""

    removed: bool = False
    invisible: bool = False
    tiny: bool = False
    colour: Colour | None = (0, 0, 0)
    background: Colour | None = (255, 255, 255)
    hidden: bool = False


def read_sheet(css: str) -> dict[str, str]:
    """Declarations by selector, for the simple selectors outside any @media block."""
    rules: dict[str, str] = {}
    depth, selectors, previous = 0, "", ""
    for piece in _BRACE.split(_COMMENT.sub("", css.lower().replace("<!--", ""))):
        if piece == "{":
            depth += 1
            selectors = previous.rpartition(";")[2] if depth == 1 else ""
        elif piece == "}":
            depth = max(depth - 1, 0)
            for selector in map(str.strip, selectors.split(",")):
                if _SIMPLE_SELECTOR.fullmatch(selector):
                    rules[selector] = f"{rules.get(selector, '')};{previous}"[-_STYLE_CHARACTERS:]
            selectors = ""
        previous = piece
    return rules


def declarations(tag: str, attributes: Mapping[str, str], sheet: Mapping[str, str]) -> str:
    """All that styles one element, as CSS with the strongest last."""
    css = ""
    if "color" in attributes and tag == "font":
        css = f"color:{attributes['color']};"
    elif tag == "a":
        css = "color:#00e;" if "href" in attributes else ""
    elif tag == "body" and "text" in attributes:
        css = f"color:{attributes['text']};"
    if "bgcolor" in attributes:
        css += f"background:{attributes['bgcolor']};"
    if "background" in attributes:
        css += "background:url();"
    if "hidden" in attributes:
        css += "display:none;"
    if sheet:
        names = [f".{name}" for name in attributes.get("class", "").lower().split()[:10]]
        names.append(f"#{attributes.get('id', '').lower()}")
        selectors = (tag, *names, *(tag + name for name in names))
        css += "".join(f"{sheet[selector]};" for selector in selectors if selector in sheet)
    return (css + attributes.get("style", ""))[-_STYLE_CHARACTERS:]


@lru_cache(maxsize=4_096)
def restyle(parent: ComputedStyle, css: str) -> ComputedStyle:
    pairs = (item.partition(":") for item in _COMMENT.sub("", css.lower()).split(";"))
    style = {name.strip(): value.partition("!")[0].strip() for name, _, value in pairs}
    removed = parent.removed or _is_removed(style)
    _, invisible, tiny, colour, background, _ = parent
    if "visibility" in style:
        invisible = style["visibility"] in ("hidden", "collapse")
    if size := style.get("font-size") or style.get("font"):
        pixels = _pixels(size)
        # A relative size cannot grow back from nothing; any other can.
        tiny = (tiny and size.endswith(("%", "em"))) or (pixels is not None and pixels < _SMALLEST_LEGIBLE_PIXELS)
    if fill := style.get("background-image") or style.get("background-color") or style.get("background"):
        pictured = "url(" in fill or "gradient" in fill
        background = None if pictured else _colour(fill, background) or background
    if "color" in style:
        colour = _colour(style["color"], colour)
    return ComputedStyle(
        removed, invisible, tiny, colour, background, removed or invisible or tiny or _blends(colour, background)
    )


def _is_removed(style: Mapping[str, str]) -> bool:
    def at_most(limit: float, *names: str) -> bool:
        return any(name in style and (size := _pixels(style[name])) is not None and size <= limit for name in names)

    return (
        style.get("display") == "none"
        or at_most(0.05, "opacity")
        or at_most(_OFF_SCREEN_PIXELS, "left", "top", "text-indent", "margin-left", "margin-top")
        or (style.get("overflow") == "hidden" and at_most(1, "height", "max-height", "width", "max-width"))
    )


def _pixels(value: str) -> float | None:
    match = _LENGTH.match(value[:20])
    return float(match[1]) * _PIXELS[match[2]] if match else None


def _colour(value: str, inherited: Colour | None) -> Colour | None:
    """The colour that `value` names; None for a transparent one."""
    if rgb := _RGB.match(value):
        return None if rgb[4] and float(rgb[4]) <= 0.05 else (int(rgb[1]), int(rgb[2]), int(rgb[3]))
    value = value.partition(" ")[0]
    if value == "transparent":
        return None
    is_hex = re.fullmatch(r"#?[0-9a-f]{6}|#[0-9a-f]{3}", value)
    try:
        colour: Colour = webcolors.hex_to_rgb("#" + value.lstrip("#")) if is_hex else webcolors.name_to_rgb(value)
    except ValueError:
        return inherited
    return colour


def _blends(colour: Colour | None, background: Colour | None) -> bool:
    if colour is None:
        return True
    if background is None:
        return False
    return sum(abs(a - b) for a, b in zip(colour, background, strict=True)) < _SMALLEST_LEGIBLE_CONTRAST
