"""Cuts many texts into tokens at once, and hashes the tokens without making a string of each.

The hash is part of the model format.
"""

import string
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from spamnb.text.folding import normalise
from spamnb.util.arrays import Array, run_lengths, where

_GAP, _LETTER, _MARK = range(3)
LOWER_CASE = bytes(range(256)).lower()
# Longer than any word, at up to three bytes a letter; what is longer is mostly encoded data.
HASHED_BYTES = 48
# So that eight bytes can be read from any token's start.
_PADDING = b"\n" * 8
# Gathering takes 24 bytes of scratch for each byte.
_GATHERED_AT_ONCE = 30_000
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
# 2**64 over the golden ratio, as in Fibonacci hashing.
_MULTIPLIER = np.array(0x9E3779B97F4A7C15, np.uint64)
_HALF = np.array(32, np.uint64)


def alphabet(*, inside_words: str = "", marks: str = "") -> bytes:
    """Says of each byte whether it is part of a word, a token by itself, or a gap."""
    letters = string.ascii_letters + string.digits + inside_words
    return bytes(
        _LETTER if byte > 127 or chr(byte) in letters else _MARK if chr(byte) in marks else _GAP for byte in range(256)
    )


WORDS = alphabet()
WORDS_AND_MARKS = alphabet(marks=string.punctuation)


class Spans(NamedTuple):
    """Stretches of one buffer, each from one of the passages that were joined to make it."""

    buffer: bytes
    starts: Array
    lengths: Array
    passages: Array

    def select(self, chosen: Array) -> "Spans":
        """By their indexes, or by a mask."""
        if chosen.dtype == bool:
            # Several times faster than masking each array.
            chosen = where(chosen)
        return Spans(self.buffer, self.starts.take(chosen), self.lengths.take(chosen), self.passages.take(chosen))

    def clipped(self, most: int | Array) -> "Spans":
        return Spans(self.buffer, self.starts, np.minimum(self.lengths, most), self.passages)

    def translated(self, table: bytes) -> "Spans":
        return Spans(self.buffer.translate(table), self.starts, self.lengths, self.passages)

    def byte(self, offset: int) -> Array:
        return np.frombuffer(self.buffer, np.uint8, offset=offset).take(self.starts)

    def last_byte(self) -> Array:
        return self._replace(starts=self.starts + self.lengths - 1).byte(0)

    def places(self, sections: Array) -> Array:
        """Each span's position among those of its section, given the sections in rising order."""
        sizes = np.bincount(sections)
        places: Array = np.arange(len(sections)) - (sizes.cumsum() - sizes).repeat(sizes)
        return places

    def text(self, index: int) -> str:
        start = self.starts[index]
        return self.buffer[start : start + self.lengths[index]].decode(errors="ignore")

    def lines(self) -> bytes:
        """The spans' bytes, one span a line."""
        if len(self.starts) > _GATHERED_AT_ONCE:
            pieces = np.array_split(np.arange(len(self.starts)), len(self.starts) // _GATHERED_AT_ONCE + 1)
            return b"".join(self.select(piece).lines() for piece in pieces)
        sizes = self.lengths + 1
        ends = np.cumsum(sizes)
        positions = np.arange(sizes.sum()) + np.repeat(self.starts - ends + sizes, sizes)
        gathered: Array = np.frombuffer(self.buffer, np.uint8).take(positions)
        gathered[ends - 1] = ord("\n")
        return gathered.tobytes()

    def hashes(self) -> Array:
        """A 64-bit hash of each span's first HASHED_BYTES, taken eight bytes at a time."""
        eights = np.ndarray(len(self.buffer) - 7, "<u8", self.buffer, strides=(1,))
        hashes = scramble(eights[self.starts] & _FIRST_BYTES.take(self.lengths, mode="clip"))
        longer = where(self.lengths > 8)
        for offset in range(8, HASHED_BYTES, 8):
            if not len(longer):
                break
            left = self.lengths.take(longer) - offset
            eight = eights[offset:][self.starts.take(longer)] & _FIRST_BYTES.take(left, mode="clip")
            hashes[longer] = scramble(hashes.take(longer) ^ eight)
            longer = longer.compress(left > 8)
        return hashes


def whole(passages: Sequence[bytes]) -> Spans:
    """One span a passage."""
    lengths = np.fromiter(map(len, passages), np.intp, len(passages))
    starts = (lengths + 1).cumsum() - lengths
    return Spans(b"\n".join([b"", *passages, _PADDING]), starts, lengths, np.arange(len(passages)))


def tokenise_passages(passages: Spans, letters: bytes) -> Spans:
    """The tokens of whole passages, by an `alphabet`."""
    kinds = np.frombuffer(passages.buffer.translate(letters), np.uint8)
    apart = (kinds[1:] & kinds[:-1]) != _LETTER
    inked = kinds != _GAP
    starts = where(apart & inked[1:])
    lengths = where(apart & inked[:-1]) - starts
    starts += 1
    sizes = run_lengths(starts.searchsorted(passages.starts), len(starts))
    return Spans(passages.buffer, starts, lengths, passages.passages.repeat(sizes))


def join_hashes(first: Array, second: Array) -> Array:
    joined: Array = first * _MULTIPLIER + second
    return joined


def without_symbols(tokens: Spans) -> Spans:
    """Leave out punctuation and symbols beyond ASCII, which the alphabets cannot tell from letters."""
    keep = np.ones(len(tokens.starts), bool)
    for index in where((tokens.byte(0) > 127) & (tokens.lengths <= 4)).tolist():
        keep[index] = tokens.text(index)[:1].isalnum()
    return tokens.select(keep)


def tokenise(text: str, stop_words: Collection[str] = ()) -> list[str]:
    """The normalised words of a text, in order, without punctuation or stop words."""
    tokens = without_symbols(tokenise_passages(whole([normalise(text).encode()]), WORDS))
    return [word for word in tokens.lines().decode().split() if word not in stop_words]


def scramble(values: Array) -> Array:
    for _ in range(2):
        values *= _MULTIPLIER
        values ^= values >> _HALF
    return values
