"""CSS colours as sRGB, and whether one can be told from another."""

from functools import lru_cache

from spamnb.mail import lazy

# Red, green and blue from 0 to 255, and opacity from 0 to 1.
Colour = tuple[float, float, float, float]

BLACK: Colour = (0, 0, 0, 1)
WHITE: Colour = (255, 255, 255, 1)
CLEAR: Colour = (0, 0, 0, 0)
_HEX = lazy.pattern(r"#(?:[0-9a-f]{3}|[0-9a-f]{6})")
# These and hex colours are nearly all that mail uses, and spare it the parser's import.
_COMMON = {"black": BLACK, "white": WHITE, "transparent": CLEAR}
_NOT_HEX = lazy.pattern("[^0-9a-f]")
# From CSS Color 4: a white point, and the matrix from CIE XYZ under it to linear sRGB.
_D50 = (0.9643, 1.0, 0.8251), ((3.1341, -1.6174, -0.4907), (-0.9788, 1.9163, 0.0334), (0.0720, -0.2290, 1.4054))
_D65 = (0.9505, 1.0, 1.0891), ((3.2410, -1.5374, -0.4986), (-0.9692, 1.8760, 0.0416), (0.0556, -0.2040, 1.0570))


@lru_cache(maxsize=1_024)
def parse(value: str) -> Colour | None:
    """None if `value`, which is in lower case, names no colour."""
    if _HEX.fullmatch(value):
        red, green, blue = bytes.fromhex(value[1:] if len(value) == 7 else "".join(2 * digit for digit in value[1:]))
        return red, green, blue, 1
    if value in _COMMON:
        return _COMMON[value]
    from tinycss2.color4 import parse_color

    try:
        colour = parse_color(value)
        if colour is None or isinstance(colour, str):
            return None
        if colour.space in ("hsl", "hwb"):
            channels = colour.to("srgb").coordinates
        elif colour.space.startswith(("lab", "lch", "ok", "xyz")):
            channels = _from_lab(colour.to("lab").coordinates, is_d50=colour.space in ("lab", "lch", "xyz-d50"))
        else:
            # The other RGB spaces agree with sRGB on black and white, which is near enough.
            channels = [channel or 0 for channel in colour.coordinates]
        red, green, blue = (min(max(255 * channel, 0), 255) for channel in channels)
    except (ArithmeticError, ValueError, NotImplementedError):
        return None
    return red, green, blue, colour.alpha


@lru_cache(maxsize=1_024)
def parse_attribute(value: str) -> Colour | None:
    """As HTML reads `color` and `bgcolor`, where any text at all stands for some colour."""
    value = value.strip().lower()[:128]
    if value in ("", "transparent"):
        return None
    if (value.isalpha() or _HEX.fullmatch(value)) and (colour := parse(value)):
        return colour
    digits = _NOT_HEX.sub("0", value.removeprefix("#")) or "0"
    width = -(-len(digits) // 3)
    channels = [digits.ljust(3 * width, "0")[start : start + width][-8:] for start in range(0, 3 * width, width)]
    while len(channels[0]) > 2 and all(channel[0] == "0" for channel in channels):
        channels = [channel[1:] for channel in channels]
    red, green, blue = (int(channel[:2], 16) for channel in channels)
    return red, green, blue, 1


def over(top: Colour, bottom: Colour) -> Colour:
    red, green, blue = (top[3] * top[channel] + (1 - top[3]) * bottom[channel] for channel in range(3))
    return red, green, blue, 1


def contrast(text: Colour, background: Colour) -> float:
    """Summed over red, green and blue."""
    return text[3] * (abs(text[0] - background[0]) + abs(text[1] - background[1]) + abs(text[2] - background[2]))


def _from_lab(coordinates: tuple[float, ...], *, is_d50: bool) -> list[float]:
    (lightness, a, b), (whites, matrix) = coordinates, _D50 if is_d50 else _D65
    middle = (lightness + 16) / 116
    roots = (middle + a / 500, middle, middle - b / 200)
    xyz = [
        white * (root**3 if root > 6 / 29 else (116 * root - 16) / 903.3)
        for root, white in zip(roots, whites, strict=True)
    ]
    linear = [max(sum(factor * value for factor, value in zip(row, xyz, strict=True)), 0) for row in matrix]
    return [1.055 * value ** (1 / 2.4) - 0.055 if value > 0.0031308 else 12.92 * value for value in linear]
