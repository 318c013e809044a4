"""Joins the letters of words that are written s p a c e d or d.o.t.t.e.d, and leaves initials and tables alone."""

import re
import string
from collections import Counter
from itertools import pairwise

from spamnb.mail import lazy

# A text's shape has a byte for each character: "a" for a letter, " " for what may stand between two, "x" for the rest.
# A character goes by its first byte in UTF-8, and those from C3 to D5 begin the European alphabets.
_LETTERS = string.ascii_letters.encode() + bytes(range(0xC3, 0xD6))
_IN_WORDS = string.digits.encode() + b"'" + bytes(range(0xD6, 0xE2)) + bytes(range(0xE4, 0xEF))
_SHAPES = bytes(ord("a" if byte in _LETTERS else "x" if byte in _IN_WORDS else " ") for byte in range(256))
_LATER_BYTES = bytes(range(0x80, 0xC0))
# The longer its literal start, the faster the search.
_RUN = re.compile(rb" a  {0,4}+a(?: {1,7}+a(?= )){2,400}")
_GAP = lazy.pattern(r"([\W_]+)")
# These part the items of lists, tables and formulas, or stand around them.
_NEVER_BETWEEN = frozenset('\t\r\n,;()[]{}<>"&')
_NOT_WITH_SPACES = frozenset("|+=/:")
_INTERCHANGEABLE = frozenset(".-_*~")
_UNSPEAKABLE = lazy.pattern(r"^[^aeiouy]+$|[^aeiouy]{6}|(.)\1\1|^[a-e]+$|^[acgt]+$")
_SHORTEST = 4
_LONGEST_ABBREVIATION = 5
# Characters of such runs in one text. Later ones stay as they are.
_WORK = 30_000


def may_be_spaced(text: str) -> bool:
    """Whether four lone letters stand in a row. It is a quick test, which few texts pass."""
    return _RUN.search(_shape(text)) is not None


def joined(text: str) -> str:
    """The text with the letters of each spaced word put together."""
    pieces, done, left = [], 0, _WORK
    for run in _RUN.finditer(_shape(text)):
        # The shape has one more space at its start, and so does the match.
        start, end = run.start(), run.end() - 1
        pieces += [text[done:start], _joined_run(text[start:end], text[end : end + 1])]
        done = end
        left -= end - start
        if left <= 0:
            break
    return "".join([*pieces, text[done:]])


def _shape(text: str) -> bytes:
    return b" " + text.encode(errors="replace").translate(_SHAPES, _LATER_BYTES) + b" "


def _joined_run(run: str, following: str) -> str:
    """Lone letters with gaps between them. The commonest kind of gap lies within words, and the others part them."""
    pieces = _GAP.split(run)
    letters, gaps = pieces[::2], pieces[1::2]
    kinds = list(map(_kind_of_gap, gaps))
    counts = Counter(filter(None, kinds))
    if not counts or any(len(letter) != 1 for letter in letters):
        return run
    within = min(counts, key=lambda kind: (-counts[kind], len(kind)))
    words, between = [letters[0]], []
    for letter, gap, kind in zip(letters[1:], gaps, kinds, strict=True):
        # In "a F R E E gift", the change of case shows that the article is a word of its own.
        if kind == within and not (words[-1] == "a" and letter.isupper()):
            words[-1] += letter
        else:
            words.append(letter)
            between.append(gap)
    # Short words count only in company, as in "W I N  B I G".
    is_dotted = "." in within and "." in run
    long = [
        word
        for word, gap in zip(words, [*between, following], strict=True)
        if _is_like_a_word(word) and not (is_dotted and gap.startswith(".") and _may_be_initials(word))
    ]
    if sum(map(len, long)) < _SHORTEST:
        return run
    if within == " " and words[0][0] == "a" and len(words[0]) > _SHORTEST and words[0][1] != words[0][2]:
        # Nothing tells "a p r i z e" from "a m a z o n", so both readings count.
        words[0] += f" {words[0][1:]}"
    return "".join(word + gap for word, gap in zip(words, [*between, ""], strict=True))


def _kind_of_gap(gap: str) -> str:
    """What a gap counts as; '' if it never lies within a word."""
    mark = gap.strip()
    if len(gap) > 5 or not _NEVER_BETWEEN.isdisjoint(gap) or not mark.isprintable():
        return ""
    if not mark:
        return " " * len(gap)
    # A mark with a space only before it begins a command's option, as in "diff -b -w -u -d".
    if mark != gap and (gap.endswith(mark) or not _NOT_WITH_SPACES.isdisjoint(mark)):
        return ""
    return gap.replace(mark, ".") if mark in _INTERCHANGEABLE else gap


def _may_be_initials(word: str) -> bool:
    return word.isupper() and len(word) <= _LONGEST_ABBREVIATION


def _is_like_a_word(word: str) -> bool:
    """False of a stretch of the alphabet, of grades and answers, and of what nobody could pronounce."""
    lower = word.lower()
    steps = [ord(after) - ord(before) for before, after in pairwise(lower)]
    is_in_order = 2 * max(steps.count(1), steps.count(-1)) > len(steps) + 1 or steps == [1, 1]
    return len(set(lower)) > 2 and not is_in_order and not (lower.isascii() and _UNSPEAKABLE.search(lower))
