"""A model as sorted lines of text, and back. docs/internals/formats.md describes the form."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from spamnb.bayes.counts import Counts
from spamnb.errors import ModelError, refuse_if_newer
from spamnb.items import LABELS, ORIGINS, Label, Origin
from spamnb.mail.canonical import DIGEST_BYTES
from spamnb.store import rescues
from spamnb.store import sample as samples
from spamnb.store.interface import Snapshot, verify
from spamnb.store.ledger import Entry, Ledger, as_array, as_list
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model
from spamnb.text import lexicon
from spamnb.text.keys import SPARE_BITS
from spamnb.util.arrays import Array, narrowed

VERSION = 3
_TITLE = re.compile(r"# spamnb export (\d+)")
_LINES_AT_ONCE = 50_000
_SHIFT = np.uint64(SPARE_BITS)


def export_lines(model: Snapshot) -> Iterator[str]:
    """Yield the lines of a model's export."""
    yield f"# spamnb export {VERSION}\n"
    correspondents = as_list(model.correspondents())
    yield from (f"correspondent\t{digest.hex()}\n" for digest in correspondents)
    keys, spans = lexicon.words_by_key(model.lexicon())
    words = dict(zip((keys >> _SHIFT).tolist(), spans.lines().decode().split("\n"), strict=False))
    counts = model.counts()
    for start in range(0, len(counts.keys), _LINES_AT_ONCE):
        part = slice(start, start + _LINES_AT_ONCE)
        columns = (
            (counts.keys[part] >> _SHIFT).tolist(),
            *counts.document_frequency[:, part].tolist(),
            *counts.weighted_count[:, part].tolist(),
        )
        for key, ham, spam, ham_count, spam_count in zip(*columns, strict=True):
            word = f"\t{words[key]}" if key in words else ""
            yield f"feature\t{key:013x}\t{ham}\t{spam}\t{ham_count}\t{spam_count}{word}\n"
    labels = model.ledger().as_dict()
    yield from (f"message\t{digest.hex()}\t{entry.label}\n" for digest, entry in labels.items())
    origins = {digest: entry.origin for digest, entry in labels.items() if entry.origin != "training"}
    yield from (f"origin\t{digest.hex()}\t{origin}\n" for digest, origin in origins.items())
    protected = sorted(rescues.encode(*row).decode() for row in model.rescues().items())
    yield from (f"protected\t{row}\n" for row in protected)
    sample = model.sample()
    for digest, held in sample.items():
        yield "\t".join(["sample", digest.hex(), *map(_sampled_text, held.tolist())]) + "\n"
    for name, value in sorted(model.metadata.record().items()):
        yield f"state\t{name}\t{json.dumps(value)}\n"
    totals = (
        len(counts.keys),
        len(labels),
        len(sample),
        sum(map(len, sample.values())),
        len(origins),
        len(correspondents),
        *([len(protected)] if protected else []),
    )
    yield "\t".join(["total", *map(str, totals)]) + "\n"


def import_lines(lines: Iterable[str], name: str) -> Model:
    """Return the model that an export describes. Raises ModelError unless it is whole and valid."""
    numbered = ((number, line.strip().split("\t")) for number, line in enumerate(lines, 1) if line.strip())
    if (first := next(numbered, None)) is None:
        raise ModelError(f"{name} is empty: it should hold the output of 'spamnb export'")
    title = _TITLE.fullmatch(" ".join(first[1]))
    if not title:
        raise ModelError(f"{name} is not from 'spamnb export': it should begin '# spamnb export {VERSION}'")
    refuse_if_newer(name, "format", int(title[1]), VERSION)
    records = _Records()
    for number, fields in numbered:
        try:
            records.add(*fields)
        except (OverflowError, RecursionError, TypeError, ValueError):
            raise ModelError(
                f"{name}, line {number}: this is not a valid '{fields[0][:20]}' line; export again"
            ) from None
    try:
        return records.model(name)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it has no state line for {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"{name} is not a complete and valid export: {cause}; export again") from None


class _Records:
    """Gathers the lines of an export."""

    def __init__(self) -> None:
        self.state: dict[str, Any] = {}
        self._features = array("Q")
        self._words: list[str] = []
        self._labels: dict[bytes, Label] = {}
        self._origins: dict[bytes, Origin] = {}
        self._correspondents: set[bytes] = set()
        self._rescues: dict[rescues.Identity, rescues.Rescued] = {}
        self._sample: dict[bytes, Array] = {}
        self._totals: list[int] = []

    def add(self, kind: str, first: str, *rest: str) -> None:
        """Take in one line's fields."""
        if kind == "feature" and len(rest) in (4, 5):
            self._features.extend((_key(first), *map(int, rest[:4])))
            self._words += rest[4:]
        elif kind == "message" and len(rest) == 1:
            self._labels[_digest(first)] = LABELS[LABELS.index(rest[0])]
        elif kind == "origin" and len(rest) == 1:
            self._origins[_digest(first)] = ORIGINS[ORIGINS.index(rest[0])]
        elif kind == "correspondent" and not rest:
            self._correspondents.add(_digest(first))
        elif kind == "protected" and not rest:
            self._rescues.update([rescues.decode(first)])
        elif kind == "sample":
            self._sample[_digest(first)] = np.array(list(map(_sampled_key, rest)), np.uint64)
        elif kind == "state" and len(rest) == 1:
            self.state[first] = json.loads(rest[0])
        elif kind == "total":
            self._totals = list(map(int, (first, *rest)))
        else:
            raise ValueError

    def model(self, name: str) -> Model:
        """Check the lines, and return their model."""
        table = np.frombuffer(self._features, np.uint64).reshape(-1, 5)
        table = table[np.argsort(table[:, 0], kind="stable")].T
        found = [table.shape[1], len(self._labels), len(self._sample), sum(map(len, self._sample.values()))]
        found += [len(self._origins), len(self._correspondents), len(self._rescues)]
        # Version 1 has none of these three, and an export with no protected senders has no total of them.
        if found not in (self._totals, [*self._totals, 0], [*self._totals, 0, 0, 0]):
            raise ValueError("its lines do not match its 'total' line, so it may have been cut short")
        origins = dict.fromkeys(self._labels, ORIGINS[0]) | self._origins
        ledger = Ledger.of({digest: Entry(label, origins[digest]) for digest, label in self._labels.items()})
        counts = Counts(table[0].copy(), narrowed(table[1:3]), narrowed(table[3:]))
        model = Model(
            Metadata.from_record(self.state, name),
            counts,
            ledger,
            lexicon.among("\n".join(self._words).encode(), counts.keys),
            samples.trimmed(self._sample, ledger.entries),
            as_array(sorted(self._correspondents)),
            self._rescues,
        )
        if faults := verify(model):
            raise ValueError(faults[0])
        return model


def _key(text: str) -> int:
    if len(text) != 13:
        raise ValueError
    return int(text, 16) << SPARE_BITS


def _sampled_text(key: int) -> str:
    """A sampled key has three more digits if its spare bits name the views that hold it."""
    return f"{key:016x}".removesuffix("000")


def _sampled_key(text: str) -> int:
    return int(text, 16) if len(text) == 16 else _key(text)


def _digest(text: str) -> bytes:
    if len(digest := bytes.fromhex(text)) != DIGEST_BYTES:
        raise ValueError
    return digest
