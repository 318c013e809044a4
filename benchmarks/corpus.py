"""Grows any ham and spam folders into as many distinct messages as a benchmark needs.

Each round copies the mail and respells its rarest words. How many is set by Heaps' law for word
pairs, with the exponent measured on the mail itself, so the vocabulary goes on growing as it did.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice, pairwise
from pathlib import Path

from spamnb.items import LABELS

# Words and header tokens, but not the inside of a base64 line.
_WORD = re.compile(rb"(?<![A-Za-z0-9+/=])([A-Za-z0-9]{4,24})(?![A-Za-z0-9+/=])")
_ALPHABETS = (b"abcdefghijklmnopqrstuvwxyz", b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"0123456789")


def grow(ham: Path, spam: Path, messages: int) -> Iterator[tuple[str, bytes]]:
    """That many (label, message) pairs."""
    return islice(_rounds(ham, spam), messages)


def write(ham: Path, spam: Path, messages: int, folder: Path) -> dict[str, list[Path]]:
    """Write folder/ham and folder/spam, one message a file."""
    paths: dict[str, list[Path]] = {label: [] for label in LABELS}
    for label in LABELS:
        (folder / label).mkdir(parents=True)
    for number, (label, message) in enumerate(grow(ham, spam, messages)):
        paths[label].append(folder / label / f"{number:07}.eml")
        paths[label][-1].write_bytes(message)
    return paths


def _rounds(ham: Path, spam: Path) -> Iterator[tuple[str, bytes]]:
    chance = random.Random(0)
    mail = [
        (label, _WORD.split(path.read_bytes()))
        for label, folder in zip(LABELS, (ham, spam), strict=True)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    ]
    chance.shuffle(mail)
    holding = Counter(word for _, pieces in mail for word in dict.fromkeys(pieces[1::2]))
    rarest = sorted(holding, key=holding.__getitem__)
    ranks = {word: rank for rank, word in enumerate(rarest)}
    pairs, pairs_in_half = _pairs(mail), _pairs(mail[: len(mail) // 2])
    exponent = math.log2(len(pairs) / len(pairs_in_half))
    # A pair becomes new when the rarer of its words is respelled.
    pair_ranks = sorted(min(ranks[first], ranks[second]) for first, second in pairs)
    for turn in count():
        new_pairs = int(len(pairs) * ((turn + 1) ** exponent - turn**exponent))
        new_words = pair_ranks[min(new_pairs, len(pairs) - 1)] if turn else 0
        table = bytes.maketrans(b"".join(_ALPHABETS), bytes(b for a in _ALPHABETS for b in chance.sample(a, len(a))))
        spellings = {word: word.translate(table) for word in rarest[:new_words]}
        for number, (label, pieces) in enumerate(mail):
            # The last line keeps a message distinct even if it has no rare word.
            yield label, b"".join(map(spellings.get, pieces, pieces)) + b"\n%d %d\n" % (turn, number)


def _pairs(mail: list[tuple[str, list[bytes]]]) -> set[tuple[bytes, bytes]]:
    return {pair for _, pieces in mail for pair in pairwise(pieces[1::2])}
