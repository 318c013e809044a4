"""CSS colours as sRGB, and whether one can be told from another."""

from functools import lru_cache

from spamnb.mail import lazy

# Red, green and blue from 0 to 255, and opacity from 0 to 1.
Colour = tuple[float, float, float, float]

BLACK: Colour = (0, 0, 0, 1)
WHITE: Colour = (255, 255, 255, 1)
# These and hex colours are nearly all that mail uses, and spare `filter` the parser's import.
_COMMON = {"black": BLACK, "white": WHITE, "transparent": (0, 0, 0, 0)}
# Mail has no doctype as a rule, and then a browser takes six hex digits without their "#".
_HEX = lazy.pattern(r"#[0-9a-f]{3}|#?[0-9a-f]{6}")
_OTHER = lazy.pattern(r"[a-z]{3,20}|#[0-9a-f]{4,8}|(?:rgb|hsl)a?\((?:[ ,/]*+[\d.]++[a-z%]*+){3,4} *\)")
_NOT_HEX = lazy.pattern("[^0-9a-f]")


@lru_cache(maxsize=1_024)
def parse(value: str) -> Colour | None:
    """The colour that a short CSS value in lower case names; None unless it is written in a usual way."""
    if _HEX.fullmatch(value):
        red, green, blue = bytes.fromhex(value[-6:] if len(value) > 4 else "".join(2 * digit for digit in value[1:]))
        return red, green, blue, 1
    if value in _COMMON or not _OTHER.fullmatch(value):
        return _COMMON.get(value)
    from tinycss2.ast import IdentToken
    from tinycss2.color4 import parse_color

    try:
        colour = parse_color(IdentToken(1, 1, value) if value.isalpha() else value)
        if colour is None or isinstance(colour, str):
            return None
        red, green, blue = (min(max(255 * channel, 0), 255) for channel in colour.to("srgb").coordinates)
    except (ArithmeticError, ValueError):
        return None
    return red, green, blue, colour.alpha


def parse_attribute(value: str) -> Colour | None:
    """The colour of a `color` or `bgcolor` attribute, where any text at all stands for some colour."""
    value = value[:128].strip().lower()
    if value in ("", "transparent"):
        return None
    if (value.isalpha() or _HEX.fullmatch(value)) and (colour := parse(value)):
        return colour
    digits = _NOT_HEX.sub("0", value.removeprefix("#")) or "0"
    width = -(-len(digits) // 3)
    padded = digits.ljust(3 * width, "0")
    red, green, blue = (int(padded[start : start + width][:2], 16) for start in range(0, 3 * width, width))
    return red, green, blue, 1


def over(top: Colour, bottom: Colour) -> Colour:
    """What is seen where a translucent colour lies on an opaque one."""
    red, green, blue = (top[3] * top[channel] + (1 - top[3]) * bottom[channel] for channel in range(3))
    return red, green, blue, 1


def contrast(text: Colour, background: Colour) -> float:
    """The difference between two colours, summed over red, green and blue."""
    return text[3] * (abs(text[0] - background[0]) + abs(text[1] - background[1]) + abs(text[2] - background[2]))
