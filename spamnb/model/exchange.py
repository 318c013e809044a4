"""A model as sorted lines of text, and back. docs/model.md describes the form."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from spamnb.arrays import Array
from spamnb.errors import ModelError
from spamnb.items import LABELS, Label
from spamnb.mail.canonical import DIGEST_BYTES
from spamnb.model import file, lexicon
from spamnb.model.counts import NOTHING, Counts
from spamnb.model.ledger import Ledger
from spamnb.model.model import Model
from spamnb.model.sample import Sample
from spamnb.text.keys import SPARE_BITS, group_edges

VERSION = 1
_TITLE = re.compile(r"# spamnb export (\d+)")
_LINES_AT_ONCE = 50_000
_SHIFT = np.uint64(SPARE_BITS)


def export_lines(model: Model) -> Iterator[str]:
    yield f"# spamnb export {VERSION}\n"
    keys, spans = lexicon.words_by_key(model.lexicon)
    words = dict(zip((keys >> _SHIFT).tolist(), spans.lines().decode().split("\n"), strict=False))
    counts = model.counts
    for start in range(0, len(counts.keys), _LINES_AT_ONCE):
        part = slice(start, start + _LINES_AT_ONCE)
        columns = (
            (counts.keys[part] >> _SHIFT).tolist(),
            *counts.holding[:, part].tolist(),
            *counts.mass[:, part].tolist(),
        )
        for key, ham, spam, ham_mass, spam_mass in zip(*columns, strict=True):
            word = f"\t{words[key]}" if key in words else ""
            yield f"feature\t{key:013x}\t{ham}\t{spam}\t{ham_mass}\t{spam_mass}{word}\n"
    labels = model.ledger.labels()
    for digest in sorted(labels):
        yield f"message\t{digest.hex()}\t{labels[digest]}\n"
    sample = model.sample.by_digest()
    for digest, held in sample.items():
        yield "\t".join(["sample", digest.hex(), *(f"{key:013x}" for key in (held >> _SHIFT).tolist())]) + "\n"
    for name, value in sorted(file.state(model).items()):
        yield f"state\t{name}\t{json.dumps(value)}\n"
    yield f"total\t{len(counts.keys)}\t{len(labels)}\t{len(sample)}\t{len(model.sample.keys)}\n"


def import_lines(lines: Iterable[str], name: str) -> Model:
    numbered = ((number, line.strip().split("\t")) for number, line in enumerate(lines, 1) if line.strip())
    title = _TITLE.fullmatch(" ".join(next(numbered, (0, []))[1]))
    if not title:
        raise ModelError(f"{name} is not from 'spamnb export': it should begin '# spamnb export {VERSION}'")
    file.refuse_if_newer(name, int(title[1]), None, newest=VERSION)
    records = _Records()
    for number, fields in numbered:
        try:
            records.add(*fields)
        except (OverflowError, TypeError, ValueError):
            raise ModelError(f"{name}, line {number}: this is no valid '{fields[0][:20]}' line; export again") from None
    file.refuse_if_newer(name, None, records.state.get("feature_version"), newest=VERSION)
    try:
        return records.model()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it has no state line for {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"{name} is not a whole export: {cause}; export again") from None


class _Records:
    def __init__(self) -> None:
        self.state: dict[str, Any] = {}
        self._features = array("Q")
        self._words: list[str] = []
        self._labels: dict[bytes, Label] = {}
        self._sample: dict[bytes, Array] = {}
        self._totals: list[int] = []

    def add(self, kind: str, first: str, *rest: str) -> None:
        if kind == "feature" and len(rest) in (4, 5):
            self._features.extend((_key(first), *map(int, rest[:4])))
            self._words += rest[4:]
        elif kind == "message" and len(rest) == 1:
            self._labels[_digest(first)] = LABELS[LABELS.index(rest[0])]
        elif kind == "sample":
            self._sample[_digest(first)] = np.array(list(map(_key, rest)), np.uint64)
        elif kind == "state" and len(rest) == 1:
            self.state[first] = json.loads(rest[0])
        elif kind == "total":
            self._totals = list(map(int, (first, *rest)))
        else:
            raise ValueError

    def model(self) -> Model:
        table = np.frombuffer(self._features, np.uint64).reshape(-1, 5)
        table = table[np.argsort(table[:, 0], kind="stable")].T
        found = [table.shape[1], len(self._labels), len(self._sample), sum(map(len, self._sample.values()))]
        if found != self._totals:
            raise ValueError("its lines do not match its 'total' line, so it may have been cut short")
        keys = table[0].copy()
        if (keys[1:] == keys[:-1]).any() or group_edges(keys)[-1] < len(keys) or table[1:].max(initial=0) >> 53:
            raise ValueError("a feature is repeated or out of range")
        model = file.from_state(self.state)
        if not np.isfinite(model.curve).all():
            raise ValueError("its slope or intercept is not a number")
        counts = NOTHING.plus(Counts(keys, table[1:3], table[3:]))
        words = lexicon.among("\n".join(self._words).encode(), counts.keys)
        sample = Sample.of(self._sample, self._labels)
        return model._replace(counts=counts, ledger=Ledger.of(self._labels), lexicon=words, sample=sample)


def _key(text: str) -> int:
    if len(text) != 13:
        raise ValueError
    return int(text, 16) << SPARE_BITS


def _digest(text: str) -> bytes:
    if len(text) != 2 * DIGEST_BYTES:
        raise ValueError
    return bytes.fromhex(text)
