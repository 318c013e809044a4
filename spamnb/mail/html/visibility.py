"""Whether a reader can see an HTML element's text, from the CSS properties that apply to it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from spamnb.mail.html import colours
from spamnb.mail.html.colours import Colour
from spamnb.mail.html.properties import INHERIT, PICTURE

# These are judgements, set well past anything that a designer would mean to be read.
_SMALLEST_LEGIBLE_PIXELS = 3
_SMALLEST_LEGIBLE_CONTRAST = 40
_FAINTEST_OPACITY = 0.05
_OFF_SCREEN_PIXELS = 500
_PAST_THE_WINDOW_PIXELS = 3_000

_BOX = frozenset(
    "content-visibility transform filter clip clip-path position margin-left margin-top text-indent "
    "overflow overflow-x overflow-y".split()
)
# HTML's usual inline elements, which have no height or width of their own.
_INLINE = frozenset("a b big em font i small span strong u".split())


class ComputedStyle(NamedTuple):
    """What an element passes on to its text. A background of None is a picture."""

    removed: bool = False
    invisible: bool = False
    font_pixels: float = 16
    opacity: float = 1
    colour: Colour = colours.BLACK
    background: Colour | None = colours.WHITE
    outlined: bool = False
    """A shadow or a background draws the letters, whatever their colour."""
    right_to_left: bool = False
    reversed: bool = False
    hidden: bool = False


def compute(parent: ComputedStyle, tag: str, declared: Mapping[str, Any]) -> ComputedStyle:
    style = {name: value for name, value in declared.items() if value != INHERIT}
    removed, invisible, font_pixels, opacity, colour, background, outlined, right_to_left, _, _ = parent
    opacity *= min(style.get("opacity", 1), 1)
    removed = removed or style.get("display") == "none" or opacity <= _FAINTEST_OPACITY
    if not removed and not _BOX.isdisjoint(style):
        removed = _is_out_of_sight(tag, style)
    if "visibility" in style:
        invisible = style["visibility"] != "visible"
    if "font-size" in style:
        font_pixels = min(style["font-size"][0] + style["font-size"][1] * font_pixels, 1_000)
    colour = style.get("-webkit-text-fill-color") or style.get("color") or colour
    if style.get("background-image") == PICTURE:
        background = None
    elif (fill := style.get("background-color")) and fill[3] > 0:
        background = fill if fill[3] == 1 else background and colours.over(fill, background)
    is_painted = any(map(style.get, ("background-clip", "-webkit-background-clip")))
    outlined = is_painted or style.get("text-shadow", outlined)
    if "direction" in style:
        right_to_left = style["direction"] == "rtl"
    if background is None:
        blends = colour[3] * opacity <= _FAINTEST_OPACITY
    else:
        blends = opacity * colours.contrast(colour, background) < _SMALLEST_LEGIBLE_CONTRAST
    hidden = removed or invisible or font_pixels < _SMALLEST_LEGIBLE_PIXELS or (blends and not outlined)
    is_reversed = right_to_left if "override" in style.get("unicode-bidi", "") else parent.reversed
    return ComputedStyle(
        removed, invisible, font_pixels, opacity, colour, background, outlined, right_to_left, is_reversed, hidden
    )


def _is_out_of_sight(tag: str, style: Mapping[str, Any]) -> bool:
    """A property that has no effect on this element hides nothing, or a sender could hide text from us alone."""

    def at_most(limit: float, *names: str) -> bool:
        return any(name in style and style[name] <= limit for name in names)

    position = style.get("position", "static")
    is_placed = position in ("absolute", "fixed")
    if style.get("filter") or style.get("clip-path") or (is_placed and style.get("clip")):
        return True
    if position != "static" and (
        at_most(-_OFF_SCREEN_PIXELS, "left", "top")
        or any(abs(style.get(side, 0)) >= _PAST_THE_WINDOW_PIXELS for side in ("left", "top", "right", "bottom"))
    ):
        return True
    if at_most(-_OFF_SCREEN_PIXELS, "margin-left"):
        return True
    is_inline = style.get("display", "inline" if tag in _INLINE else "block") == "inline"
    if is_inline and not is_placed and style.get("float", "none") == "none":
        return False
    is_clipped = any(style.get(name, "visible") != "visible" for name in ("overflow", "overflow-x", "overflow-y"))
    return bool(
        style.get("transform")
        or style.get("content-visibility") == "hidden"
        or at_most(-_OFF_SCREEN_PIXELS, "margin-top", "text-indent")
        or (is_clipped and (at_most(1, "height", "max-height", "width", "max-width") or at_most(0, "line-height")))
    )
