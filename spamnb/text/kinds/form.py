"""The form of a message, whatever its words: how long it is, and how full of numbers, capitals, marks and links.

Each measure is compared with a ladder of powers of two, and each comparison is a feature. Messages of
nearly the same size then share nearly all of them, which ranges side by side would not.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from spamnb.arrays import Array
from spamnb.text.batch import Batch
from spamnb.text.keys import FORM
from spamnb.text.namespace import Namespace, hash_all

# Each measure's unit and its number of rungs. Chosen on splits of the training halves (docs/accuracy.md).
_MEASURES = {
    "bytes of text": 12,
    "words": 10,
    "numbers": 6,
    "capitalised words": 6,
    "punctuation marks": 6,
    "exclamation marks": 4,
    "question marks": 3,
    "money signs": 3,
    "symbols": 4,
    "subject words": 4,
    "links": 5,
    "images": 4,
    "% numbers": 5,
    "% capitalised words": 6,
    "% punctuation marks": 6,
}
_WORD, _NUMBER, _CAPITALISED, _MARK, _EXCLAMATION, _QUESTION, _MONEY, _SYMBOL = range(_SORTS := 8)
_SORT_BY_FIRST_BYTE = np.full(256, _MARK)
_SORT_BY_FIRST_BYTE[ord("a") : ord("z") + 1] = _SORT_BY_FIRST_BYTE[0x80:] = _WORD
_SORT_BY_FIRST_BYTE[ord("0") : ord("9") + 1] = _NUMBER
_SORT_BY_FIRST_BYTE[ord("A") : ord("Z") + 1] = _CAPITALISED
_SORT_BY_FIRST_BYTE[list(b"!?$%")] = _EXCLAMATION, _QUESTION, _MONEY, _MONEY
# In UTF-8, these begin Latin-1's signs, the blocks of arrows and dingbats, and emoji.
_SORT_BY_FIRST_BYTE[[0xC2, 0xE2, 0xF0]] = _SYMBOL


def namespaces(batch: Batch) -> Iterator[Namespace]:
    names, hashes, measures, bounds = _ladders()
    values = _measure(batch)
    # A message without text has no form to speak of.
    rows = values[0].nonzero()[0]
    chosen = (2 * np.arange(len(bounds)) + (values.T[rows][:, measures] >= bounds)).ravel()
    yield Namespace(FORM, "form", hashes[chosen], rows.repeat(len(bounds)), lambda index: names[chosen[index]])


def every_feature() -> Namespace:
    names, hashes, _, _ = _ladders()
    return Namespace(FORM, "form", hashes, np.zeros(len(names), np.intp), names.__getitem__)


def _measure(batch: Batch) -> Array:
    """Measures by messages."""
    written, size = batch.tokens.written, len(batch.messages)
    cells = written.passages * _SORTS + _SORT_BY_FIRST_BYTE.take(written.byte(0))
    subject, text = np.bincount(cells, minlength=2 * size * _SORTS).reshape(size, 2, _SORTS).transpose(1, 2, 0)
    words, marks = text[:_MARK].sum(axis=0), text[_MARK:_SYMBOL].sum(axis=0)
    total = np.maximum(text.sum(axis=0), 1)
    return np.array(
        [
            np.bincount(batch.rows, written.lengths, size),
            words,
            text[_NUMBER],
            text[_CAPITALISED],
            marks,
            *text[_EXCLAMATION:],
            subject[:_MARK].sum(axis=0),
            [len(links.targets) for links in batch.links],
            [len(links.images) for links in batch.links],
            *(100 * count // total for count in (text[_NUMBER], text[_CAPITALISED], marks)),
        ]
    )


@cache
def _ladders() -> tuple[list[str], Array, Array, Array]:
    """Two names and hashes a rung, for below it and for not; then each rung's measure and bound."""
    rungs = [(place, unit, 1 << step) for place, (unit, steps) in enumerate(_MEASURES.items()) for step in range(steps)]
    names = [f"{side} {bound} {unit}".replace(" %", "%") for _, unit, bound in rungs for side in ("under", "at least")]
    measures, _, bounds = zip(*rungs, strict=True)
    return names, hash_all([name.encode() for name in names]), np.array(measures), np.array(bounds)
