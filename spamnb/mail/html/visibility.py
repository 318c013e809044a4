"""A guess at whether a reader can see an element's text, from the CSS properties that apply to it.

The guess has to be right for ordinary mail only. A sender who misleads it gains nothing, as
docs/internals/hidden-text.md explains.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from spamnb.mail.html import colours
from spamnb.mail.html.colours import Colour

# These are judgements, set well past anything that a designer would mean to be read.
_SMALLEST_LEGIBLE_PIXELS = 3
_SMALLEST_LEGIBLE_CONTRAST = 40
_FAINTEST_OPACITY = 0.05
_OFF_SCREEN_PIXELS = 500

# HTML's usual inline elements, which have no height or width of their own.
_INLINE = frozenset("a b big em font i small span strong u".split())
# From HTML's rendering rules: the elements that take a background from their attributes.
_PAINTED = frozenset("body table tbody td tfoot th thead tr marquee".split())
# An element is out of sight only by one of these properties.
_PLACING = frozenset(("position", "overflow", "margin-left", "text-indent"))
_LINK_BLUE = (0, 0, 238, 1)


class Appearance(NamedTuple):
    """What an element passes on to its text. A background of None is a picture."""

    removed: bool = False
    invisible: bool = False
    font_pixels: float = 16
    opacity: float = 1
    colour: Colour = colours.BLACK
    background: Colour | None = colours.WHITE
    right_to_left: bool = False
    reversed: bool = False
    hidden: bool = False


def defaults(tag: str, attributes: Mapping[str, str], *, quirks: bool) -> dict[str, Any]:
    """The properties that HTML's own rendering rules give an element. Any CSS outranks them."""
    found: dict[str, Any] = {}
    if tag == "a" and "href" in attributes:
        found["color"] = _LINK_BLUE
    elif tag in ("font", "body"):
        found["color"] = colours.parse_attribute(attributes.get("color" if tag == "font" else "text", ""))
    if tag in _PAINTED:
        if "bgcolor" in attributes:
            found["background-color"] = colours.parse_attribute(attributes["bgcolor"])
        if "background" in attributes:
            found["background-image"] = True
    if "hidden" in attributes or (tag == "dialog" and "open" not in attributes):
        found["display"] = "none"
    if (tag == "font" and "size" in attributes) or (tag == "table" and quirks):
        found["font-size"] = 16, 0
    if "dir" in attributes:
        found["direction"] = attributes["dir"].lower()
    if tag == "bdo":
        found["unicode-bidi"] = "bidi-override"
    return found


def compute(parent: Appearance, tag: str, declared: Mapping[str, Any]) -> Appearance:
    """The appearance of an element with these properties."""
    style = {name: value for name, value in declared.items() if value is not None and value != "inherit"}
    if not style:
        return parent
    removed, invisible, font_pixels, opacity, colour, background, right_to_left, is_reversed, _ = parent
    opacity *= min(style.get("opacity", 1), 1)
    removed = removed or style.get("display") == "none" or opacity <= _FAINTEST_OPACITY or _is_out_of_sight(tag, style)
    if "visibility" in style:
        invisible = style["visibility"] in ("hidden", "collapse")
    if "font-size" in style:
        font_pixels = min(style["font-size"][0] + style["font-size"][1] * font_pixels, 1_000)
    colour = style.get("color", colour)
    if style.get("background-image"):
        background = None
    elif (fill := style.get("background-color")) and fill[3] > 0:
        background = fill if fill[3] == 1 else background and colours.over(fill, background)
    if "direction" in style:
        right_to_left = style["direction"] == "rtl"
    if "override" in style.get("unicode-bidi", ""):
        is_reversed = right_to_left
    if background is None:
        blends = colour[3] * opacity <= _FAINTEST_OPACITY
    else:
        blends = opacity * colours.contrast(colour, background) < _SMALLEST_LEGIBLE_CONTRAST
    hidden = removed or invisible or font_pixels < _SMALLEST_LEGIBLE_PIXELS or blends
    return Appearance(removed, invisible, font_pixels, opacity, colour, background, right_to_left, is_reversed, hidden)


def _is_out_of_sight(tag: str, style: Mapping[str, Any]) -> bool:
    if _PLACING.isdisjoint(style):
        return False

    def at_most(limit: float, *names: str) -> bool:
        return any(style[name] <= limit for name in names if name in style)

    position = style.get("position", "static")
    if position != "static" and at_most(-_OFF_SCREEN_PIXELS, "left", "top"):
        return True
    if style.get("display", "inline" if tag in _INLINE else "block") == "inline" and position != "absolute":
        return False
    is_clipped = style.get("overflow", "visible") != "visible" and (
        at_most(1, "height", "max-height", "width", "max-width") or at_most(0, "line-height")
    )
    return is_clipped or at_most(-_OFF_SCREEN_PIXELS, "margin-left", "text-indent")
