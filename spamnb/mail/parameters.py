"""The values of Content-Type and its kin: a word, then parameters (RFC 2045 and 2231).

The standard library keeps comments, and takes quadratic time over a long value.
"""

import re
from functools import cache

from spamnb.mail import lazy

# One that is never closed runs to the end: to fail there, and try again from the next mark, is quadratic.
_QUOTED = rb'"(?>[^"\\]++|\\.)*+"?'
_COMMENT = lazy.pattern(rb"\((?>[^()\\]++|\\.|\([^()]*+\))*+\)?", re.DOTALL)
_ESCAPE = lazy.pattern(rb'\\(["\\])')
_FOLD = lazy.pattern(rb"\n(?=[ \t])")
# A file name of 255 bytes, percent-encoded, needs a dozen.
_SECTIONS = 50
# Of a value that is padded, the end is kept too: it holds a file name's extension.
_VALUE_BYTES = 1_024
_FIELD_BYTES = 65_536


def without_comments(value: bytes) -> bytes:
    """A header's value without its comments in round brackets."""
    return _COMMENT.sub(b" ", value) if b"(" in value else value


def keyword(value: bytes) -> str:
    """What stands before the parameters, in lower case: 'text/html', 'base64'."""
    word = without_comments(both_ends(value, _FIELD_BYTES)).partition(b";")[0]
    return b"".join(word.split(None, 8)[:8])[:_VALUE_BYTES].decode("latin-1").lower()


def parameter(value: bytes, name: bytes) -> bytes:
    """A parameter's value, unquoted; empty if there is none."""
    value = both_ends(value, _FIELD_BYTES)
    if name not in value.lower():
        return b""
    sections: dict[int, bytes] = {}
    place = 0
    for _ in range(_SECTIONS):
        if not (found := _pattern(name).match(value, place)):
            break
        place = found.end()
        number, is_encoded, text = found.groups()
        text = _unquoted(text)
        if number is None and not is_encoded:
            return text
        sections.setdefault(int(number or 0), _percent_decoded(text, int(number or 0)) if is_encoded else text)
    return b"".join(text for _, text in sorted(sections.items()))


@cache
def _pattern(name: bytes) -> re.Pattern[bytes]:
    """Passes over other parameters, whose quoted values may hold anything, to the next of this name."""
    gap = rb"(?>\s++|\([^()]*+\))*+"
    start = gap + name + rb"(?:\*(\d{1,3}))?(\*)?" + gap + rb"="
    other = rb"(?>" + _QUOTED + rb'|\([^()]*+\)|[^;"(]++|["(]|;++(?!' + gap + name + rb"[*\d\s]*+[=(]))*+"
    return re.compile(other + rb";++" + start + rb"\s*+(" + _QUOTED + rb"|[^;]*+)", re.IGNORECASE | re.DOTALL)


def both_ends(value: bytes, most: int) -> bytes:
    """A value cut to `most` bytes by leaving out its middle."""
    return value if len(value) <= most else value[: most // 2] + value[-most // 2 :]


def _unquoted(text: bytes) -> bytes:
    text = both_ends(text.strip(), _VALUE_BYTES)
    if b"\n" in text:
        text = _FOLD.sub(b"", text)
    if len(text) > 1 and text.startswith(b'"') and text.endswith(b'"'):
        return _ESCAPE.sub(rb"\1", text[1:-1]) if b"\\" in text else text[1:-1]
    return text


def _percent_decoded(text: bytes, section: int) -> bytes:
    from urllib.parse import unquote_to_bytes

    # The first section begins charset'language'.
    return unquote_to_bytes(text.split(b"'", 2)[-1] if section == 0 and text.count(b"'") > 1 else text)
