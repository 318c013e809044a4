"""Features of the subject and the visible text."""

import string
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from spamnb.arrays import Array, where
from spamnb.text import tokens
from spamnb.text.family import Family
from spamnb.text.keys import CONTENT, OPENING
from spamnb.text.tokens import Spans

WORD = "word"
# The opening is what a recipient reads first, so a spammer cannot pad it without losing the reader.
_OPENING_TOKENS = 60
_LOWER_CASE = bytes(range(256)).lower()
_DIGITS_AS_NINES = bytes.maketrans(string.digits.encode(), b"9" * 10)
# Some five letters, by a word's first byte: a stem that needs no knowledge of the language.
_STEM_BYTES = np.repeat([5, 10, 12], [0x80, 0x60, 0x20])
# The first two UTF-8 bytes at which Thai and Lao, Myanmar, Khmer, and CJK and Hangul begin and end.
_UNSPACED_EDGES = np.array([0xE0B8, 0xE0BC, 0xE180, 0xE183, 0xE19E, 0xE1A0, 0xE381, 0xEE00])


class Prose:
    """The tokens of a batch. Passages alternate: a message's subject, then its text."""

    def __init__(self, passages: Sequence[bytes], stop_words: Collection[str], *, punctuation: bool) -> None:
        joined = tokens.whole(passages)
        if punctuation:
            self._written = tokens.cut(joined, tokens.WORDS_AND_MARKS)
        else:
            self._written = tokens.without_symbols(tokens.cut(joined, tokens.WORDS))
        self.words = self._written.translated(_LOWER_CASE)
        self.hashes = self.words.hashes()
        if stop_words:
            kept = ~np.isin(self.hashes, tokens.whole([word.encode() for word in stop_words]).hashes())
            self._written, self.words, self.hashes = (
                self._written.select(kept),
                self.words.select(kept),
                self.hashes[kept],
            )
        self._owners = self.words.passages >> 1

    def bag_of_words(self) -> Family:
        return Family(CONTENT, WORD, self.hashes, self._owners, self.words.text)

    def families(self) -> Iterator[Family]:
        words, hashes = self.words, self.hashes
        yield self.bag_of_words()

        shapes = words.translated(_DIGITS_AS_NINES)
        shape_hashes = shapes.hashes()
        yield self._family(CONTENT, "number shape", shapes, shape_hashes, shape_hashes != hashes)

        pairs = tokens.join_hashes(shape_hashes[:-1], shape_hashes[1:])
        is_pair = words.passages[:-1] == words.passages[1:]
        yield self._family(CONTENT, "pair", shapes, pairs, is_pair, width=2)
        yield from self._character_runs(pairs, is_pair)
        yield self._family(CONTENT, "in capitals", self._written, hashes, self._in_capitals())
        yield self._stems()

        in_subject = (words.passages & 1) == 0
        in_opening = words.places(self._owners) < _OPENING_TOKENS
        yield self._family(CONTENT, "subject", words, hashes, in_subject)
        yield self._family(OPENING, "subject opens", words, hashes, in_subject & in_opening)
        yield self._family(OPENING, "opening", words, hashes, in_opening)
        yield self._family(OPENING, "opening pair", shapes, pairs, is_pair & in_opening[1:], width=2)

    def _family(self, group: int, kind: str, spans: Spans, hashes: Array, chosen: Array, width: int = 1) -> Family:
        firsts = where(chosen)

        def text(index: int) -> str:
            return " ".join(spans.text(firsts[index] + offset) for offset in range(width))

        return Family(group, kind, hashes[firsts], self._owners[firsts], text)

    def _character_runs(self, pairs: Array, is_pair: Array) -> Iterator[Family]:
        """Three and four characters in a row stand in for words, in scripts that have no spaces."""
        first_bytes = self.words.byte(0)
        wide = where(first_bytes >= 0xE0)
        if not len(wide):
            return
        leads = first_bytes[wide].astype(int) << 8 | self.words.select(wide).byte(1)
        unspaced = np.zeros(len(first_bytes), bool)
        unspaced[wide] = np.searchsorted(_UNSPACED_EDGES, leads, side="right") % 2
        links = is_pair & unspaced[:-1] & unspaced[1:]
        runs, is_run = pairs, links
        for width in (3, 4):
            runs = tokens.join_hashes(runs[:-1], self.hashes[width - 1 :])
            is_run = is_run[:-1] & links[width - 2 :]
            yield self._family(CONTENT, "run", self.words, runs, is_run, width)

    def _in_capitals(self) -> Array:
        def is_capital(offset: int | Array) -> Array:
            return self._written.byte(offset) - np.uint8(ord("A")) < 26

        lengths = self._written.lengths
        capitals: Array = is_capital(0) & is_capital(1) & is_capital(lengths - 1) & (lengths > 1)
        return capitals

    def _stems(self) -> Family:
        sizes = _STEM_BYTES.take(self.words.byte(0))
        longer = where(self.words.lengths > sizes)
        stems = self.words.select(longer).clipped(sizes[longer])
        return Family(CONTENT, "word starting", stems.hashes(), self._owners[longer], stems.text)
