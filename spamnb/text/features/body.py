"""Features of the subject and the visible text."""

import string
from collections.abc import Iterator

import numpy as np

from spamnb.text import tokens
from spamnb.text.batch import Batch
from spamnb.text.keys import CONTENT, OPENING, WORD, Namespace, feature_keys, word_keys
from spamnb.text.tokens import Spans
from spamnb.util.arrays import Array

# The opening is what a recipient reads first, so a spammer cannot pad it without losing the reader.
# Its length, like the stems', was chosen on splits of the training halves (docs/internals/accuracy.md).
_OPENING_TOKENS = 60
_SUBJECT = "subject"
_DIGITS_AS_NINES = bytes.maketrans(string.digits.encode(), b"9" * 10)
_IS_CAPITAL = np.array([chr(byte) in string.ascii_uppercase for byte in range(256)])
# Some five letters, by a word's first byte: a stem that needs no knowledge of the language.
_STEM_BYTES = np.repeat([5, 10, 12], [0x80, 0x60, 0x20])
# The first two UTF-8 bytes at which Thai and Lao, Myanmar, Khmer, and CJK and Hangul begin and end.
_UNSPACED_EDGES = np.array([0xE0B8, 0xE0BC, 0xE180, 0xE183, 0xE19E, 0xE1A0, 0xE381, 0xEE00])


def bag_of_words(batch: Batch) -> Namespace:
    """The single words, which are all that `--features words` uses."""
    return Namespace(CONTENT, WORD, batch.tokens.hashes, batch.rows, batch.tokens.words.text)


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """Words, pairs, stems and shapes of the whole text, and those of the subject and the opening."""
    words, hashes = batch.tokens.words, batch.tokens.hashes
    yield bag_of_words(batch)

    shapes = words.translated(_DIGITS_AS_NINES)
    shape_hashes = shapes.hashes()
    yield _selection(batch, CONTENT, "number shape", shapes, shape_hashes, np.flatnonzero(shape_hashes != hashes))

    pairs = tokens.join_hashes(shape_hashes[:-1], shape_hashes[1:])
    is_pair = words.passages[:-1] == words.passages[1:]
    yield _selection(batch, CONTENT, "pair", shapes, pairs, np.flatnonzero(is_pair), width=2)
    yield from _character_runs(batch, pairs, is_pair)
    yield _selection(batch, CONTENT, "in capitals", batch.tokens.written, hashes, _in_capitals(batch.tokens.written))
    yield _stems(batch)

    in_subject = (words.passages & 1) == 0
    in_opening = words.places(batch.rows) < _OPENING_TOKENS
    yield _selection(batch, CONTENT, _SUBJECT, words, hashes, np.flatnonzero(in_subject))
    yield _selection(batch, OPENING, "subject opens", words, hashes, np.flatnonzero(in_subject & in_opening))
    yield _selection(batch, OPENING, "opening", words, hashes, np.flatnonzero(in_opening))
    yield _selection(batch, OPENING, "opening pair", shapes, pairs, np.flatnonzero(is_pair & in_opening[1:]), width=2)


def has_subject(keys: Array) -> bool:
    """Whether the message with these keys has a subject."""
    # A word of the subject is also a plain word, and its two keys differ only by their kinds' salts.
    no_hash = np.zeros(1, np.uint64)
    return bool(np.isin(keys ^ word_keys(no_hash) ^ feature_keys(CONTENT, _SUBJECT, no_hash), keys).any())


def _selection(
    batch: Batch, group: int, kind: str, spans: Spans, hashes: Array, firsts: Array, width: int = 1
) -> Namespace:
    """The n-grams of `width` tokens that begin at these indexes."""

    def text(index: int) -> str:
        return " ".join(spans.text(firsts[index] + offset) for offset in range(width))

    return Namespace(group, kind, hashes.take(firsts), batch.rows.take(firsts), text)


def _character_runs(batch: Batch, pairs: Array, is_pair: Array) -> Iterator[Namespace]:
    """Three and four characters in a row stand in for words, in scripts that have no spaces."""
    words = batch.tokens.words
    first_bytes = batch.tokens.first_bytes
    wide = np.flatnonzero(first_bytes >= 0xE0)
    if not len(wide):
        return
    leads = first_bytes[wide].astype(int) << 8 | words.select(wide).byte(1)
    unspaced = np.zeros(len(first_bytes), bool)
    unspaced[wide] = np.searchsorted(_UNSPACED_EDGES, leads, side="right") % 2
    links = is_pair & unspaced[:-1] & unspaced[1:]
    runs, is_run = pairs, links
    for width in (3, 4):
        runs = tokens.join_hashes(runs[:-1], batch.tokens.hashes[width - 1 :])
        is_run = is_run[:-1] & links[width - 2 :]
        yield _selection(batch, CONTENT, "run", words, runs, np.flatnonzero(is_run), width)


def _in_capitals(written: Spans) -> Array:
    """The indexes of the words that begin with two capitals and end in one."""
    likely = np.flatnonzero(_IS_CAPITAL.take(written.byte(1)) & (written.lengths > 1))
    words = written.select(likely)
    return likely.compress(_IS_CAPITAL.take(words.byte(0)) & _IS_CAPITAL.take(words.last_byte()))


def _stems(batch: Batch) -> Namespace:
    words = batch.tokens.words
    sizes = _STEM_BYTES.take(batch.tokens.first_bytes)
    longer = np.flatnonzero(words.lengths > sizes)
    stems = words.select(longer).clipped(sizes[longer])
    return Namespace(CONTENT, "word starting", stems.hashes(), batch.rows[longer], stems.text)
