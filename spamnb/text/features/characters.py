"""Character n-grams of the opening, which match a word however it is inflected, misspelt or run together."""

from collections.abc import Iterator

import numpy as np

from spamnb.text import tokens
from spamnb.text.batch import Batch
from spamnb.text.keys import CHARACTERS, Namespace

# Chosen on splits of the training halves (docs/internals/accuracy.md).
_OPENING_CHARACTERS = 300
_WIDTH = 4


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """Every run of four characters in each message's opening."""
    openings = list(map(_opening, batch.passages[::2], batch.passages[1::2]))
    joined = "".join(openings)
    codes = np.frombuffer(joined.encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    rows = np.arange(len(openings)).repeat(list(map(len, openings)))
    count = max(len(codes) - _WIDTH + 1, 0)
    hashes = codes[:count]
    for offset in range(1, _WIDTH):
        hashes = tokens.join_hashes(hashes, codes[offset : offset + count])
    firsts = np.flatnonzero(rows[:count] == rows[_WIDTH - 1 :])

    def text(index: int) -> str:
        return f'"{joined[firsts[index] : firsts[index] + _WIDTH]}"'

    yield Namespace(CHARACTERS, "characters", tokens.mix_hashes(hashes[firsts]), rows[firsts], text)


def _opening(subject: str, text: str) -> str:
    # This many words always fill the opening, and the split stops there.
    most = _OPENING_CHARACTERS // 2
    # A leading NUL marks bare text (mail/bare_text.py), and is no part of it.
    words = [*subject.split(None, most)[:most], *text.lstrip("\0").split(None, most)[:most]]
    return f" {' '.join(words)[:_OPENING_CHARACTERS]} "
