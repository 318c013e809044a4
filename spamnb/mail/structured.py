"""Comments, quoted strings and encoded words in a header's value (RFC 5322 and 2047), in linear time.

The standard library recurses into comments, and takes quadratic time over encoded words.
"""

import binascii
import re
from typing import NamedTuple

import webencodings

from spamnb.mail import lazy

# A quotation, a run of plain comments, or the start of any other comment.
_OPENING = lazy.pattern(r'"((?>[^"\\]++|\\.)*+)("?)|(?>\([^()"\\]*+\))++|\(', re.DOTALL)
_IN_COMMENT = lazy.pattern(r'\\.|\(++|[)"]', re.DOTALL)
# The space between two encoded words is not shown.
_ENCODED_WORD = lazy.pattern(r"=\?([^?\s]*+)\?([bBqQ])\?([^?]*+)\?=(?:\s++(?==\?))?")


class Scanned(NamedTuple):
    """A header's value, with a space in place of each comment."""

    text: str
    mask: str
    """As long as `text`, with an underscore for each quoted character. Whatever punctuation it holds is syntax."""
    is_sound: bool
    """False if a comment or quotation is left open, or if the two overlap. Programs then disagree on what it says."""


def scan(value: str) -> Scanned:
    """Find the comments and quoted strings of a value. One that is left open runs to the end."""
    text, mask, place, is_sound = [], [], 0, True
    while opening := _OPENING.search(value, place):
        before = value[place : opening.start()]
        if opening[1] is None:
            place, is_closed = _comment_end(value, opening.end()) if opening[0] == "(" else (opening.end(), True)
            text.append(before + " ")
            mask.append(text[-1])
        else:
            place, is_closed = opening.end(), bool(opening[2])
            text.append(before + opening[0])
            mask.append(f'{before}"{"_" * len(opening[1])}{opening[2]}')
        is_sound &= is_closed
    return Scanned("".join(text) + value[place:], "".join(mask) + value[place:], is_sound)


def with_words_decoded(value: str) -> str:
    """The value with its encoded words decoded, wherever they stand."""
    return _ENCODED_WORD.sub(_decoded, value) if "=?" in value else value


def _comment_end(value: str, start: int) -> tuple[int, bool]:
    """Where a comment ends, and whether it is closed with no bracket between quote marks."""
    depth, is_quoted, is_sound = 1, False, True
    for mark in _IN_COMMENT.finditer(value, start):
        if mark[0] == '"':
            is_quoted = not is_quoted
        elif mark[0][0] != "\\":
            is_sound &= not is_quoted
            depth += -1 if mark[0] == ")" else len(mark[0])
            if not depth:
                return mark.end(), is_sound
    return len(value), False


def _decoded(word: re.Match[str]) -> str:
    charset, written = word[1].partition("*")[0].lower(), word[3].encode(errors="replace")
    try:
        data = binascii.a2b_base64(written + b"==") if word[2] in "bB" else binascii.a2b_qp(written, header=True)
    except binascii.Error:
        return word[0]
    if charset == "utf-7":
        return data.decode("utf-7", "replace")
    # Guessing an unknown charset would cost too much for each word, and addresses are ASCII in nearly all.
    text: str = webencodings.decode(data, webencodings.lookup(charset) or webencodings.UTF8, "replace")[0]
    return text
