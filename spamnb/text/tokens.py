"""Cuts many texts into tokens at once, and hashes the tokens without making a string of each.

Doing this in numpy is nine times as fast as a regular expression. The hash is part of the model format.
"""

import string
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from spamnb.text.folding import fold
from spamnb.util.arrays import Array, run_lengths

_GAP, _LETTER, _MARK = range(3)
LOWER_CASE = bytes(range(256)).lower()
# Longer than any word, at up to three bytes a letter; what is longer is mostly encoded data.
HASHED_BYTES = 48
# So that eight bytes can be read from any token's start.
_PADDING = b"\n" * 8
# Copying spans out of the buffer takes 24 bytes of memory for each byte, so it goes in pieces.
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
    """Pieces of text, such as tokens, held as positions in one buffer. `passages` numbers each one's passage."""

    buffer: bytes
    starts: Array
    lengths: Array
    passages: Array

    def select(self, chosen: Array) -> "Spans":
        """The spans at these indexes, or where this mask is true."""
        return Spans(self.buffer, self.starts[chosen], self.lengths[chosen], self.passages[chosen])

    def clipped(self, most: int | Array) -> "Spans":
        """The spans, each cut to at most this many bytes."""
        return Spans(self.buffer, self.starts, np.minimum(self.lengths, most), self.passages)

    def translated(self, table: bytes) -> "Spans":
        """The spans with their bytes replaced, as by `bytes.translate`."""
        return Spans(self.buffer.translate(table), self.starts, self.lengths, self.passages)

    def byte(self, offset: int) -> Array:
        """The byte at this offset from the start of each span."""
        return np.frombuffer(self.buffer, np.uint8, offset=offset).take(self.starts)

    def last_byte(self) -> Array:
        """The last byte of each span."""
        return self._replace(starts=self.starts + self.lengths - 1).byte(0)

    def places(self, sections: Array) -> Array:
        """Each span's position among those of its section, given the sections in rising order."""
        sizes = np.bincount(sections)
        places: Array = np.arange(len(sections)) - (sizes.cumsum() - sizes).repeat(sizes)
        return places

    def text(self, index: int) -> str:
        """One span as a string."""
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
        # Element i of this view is the eight bytes from position i, as one number.
        eights = np.ndarray(len(self.buffer) - 7, "<u8", self.buffer, strides=(1,))
        hashes = mix_hashes(eights[self.starts] & _FIRST_BYTES.take(self.lengths, mode="clip"))
        longer = np.flatnonzero(self.lengths > 8)
        for offset in range(8, HASHED_BYTES, 8):
            if not len(longer):
                break
            left = self.lengths.take(longer) - offset
            eight = eights[offset:][self.starts.take(longer)] & _FIRST_BYTES.take(left, mode="clip")
            hashes[longer] = mix_hashes(hashes.take(longer) ^ eight)
            longer = longer.compress(left > 8)
        return hashes


class Tokens:
    """The tokens of some passages of folded text, without the stop words.

    `written` has them as they stood, `words` in lower case, and `hashes` has the hash of each word.
    """

    def __init__(self, passages: Sequence[str], stop_words: Collection[str], *, punctuation: bool) -> None:
        joined = whole([passage.encode() for passage in passages])
        if punctuation:
            self.written = tokenise_passages(joined, WORDS_AND_MARKS)
        else:
            self.written = _without_symbols(tokenise_passages(joined, WORDS))
        self.words = self.written.translated(LOWER_CASE)
        self.hashes = self.words.hashes()
        if stop_words:
            # With its default method, numpy 2.0 overflows on a 64-bit hash.
            kept = ~np.isin(self.hashes, hash_words(stop_words), kind="sort")
            self.written, self.words = self.written.select(kept), self.words.select(kept)
            self.hashes = self.hashes[kept]
        self.first_bytes = self.words.byte(0)


def tokenise(text: str, stop_words: Collection[str] = ()) -> list[str]:
    """The normalised words of a text, in order, without punctuation or stop words."""
    words = Tokens([fold(text)[0]], (), punctuation=False).words.lines().decode().split()
    # Hashing a long stop list anew for each text would take longer than the rest.
    return [word for word in words if word not in stop_words]


def hash_words(words: Iterable[str]) -> Array:
    """The hash that each of these words would have as a token."""
    return whole([word.encode(errors="replace") for word in words]).hashes()


def whole(passages: Sequence[bytes]) -> Spans:
    """Join passages into one buffer, with a span for each."""
    lengths = np.fromiter(map(len, passages), np.intp, len(passages))
    starts = (lengths + 1).cumsum() - lengths
    return Spans(b"\n".join([b"", *passages, _PADDING]), starts, lengths, np.arange(len(passages)))


def tokenise_passages(passages: Spans, letters: bytes) -> Spans:
    """Cut whole passages into tokens. `letters` is a table that `alphabet` made."""
    kinds = np.frombuffer(passages.buffer.translate(letters), np.uint8)
    # There is a boundary between any two neighbouring bytes, unless both are letters.
    is_boundary = (kinds[1:] & kinds[:-1]) != _LETTER
    is_in_token = kinds != _GAP
    starts = np.flatnonzero(is_boundary & is_in_token[1:])
    lengths = np.flatnonzero(is_boundary & is_in_token[:-1]) - starts
    starts += 1
    sizes = run_lengths(starts.searchsorted(passages.starts), len(starts))
    return Spans(passages.buffer, starts, lengths, passages.passages.repeat(sizes))


def join_hashes(first: Array, second: Array) -> Array:
    """One hash for each pair of hashes."""
    joined: Array = first * _MULTIPLIER + second
    return joined


def _without_symbols(tokens: Spans) -> Spans:
    """Leave out punctuation and symbols beyond ASCII, which the alphabets cannot tell from letters."""
    keep = np.ones(len(tokens.starts), bool)
    for index in np.flatnonzero((tokens.byte(0) > 127) & (tokens.lengths <= 4)).tolist():
        keep[index] = tokens.text(index)[:1].isalnum()
    return tokens.select(keep)


def mix_hashes(values: Array) -> Array:
    """Mix the bits of each value in place, so that it can serve as a hash."""
    for _ in range(2):
        values *= _MULTIPLIER
        values ^= values >> _HALF
    return values
