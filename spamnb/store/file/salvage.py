"""Checks every byte of a model file, reports any damage, and collects the undamaged parts."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from spamnb.errors import DamagedModelError, ModelError
from spamnb.store import sample as samples
from spamnb.store.file import format1, journal, rescue_lines
from spamnb.store.file.blocks import FileBytes
from spamnb.store.file.contents import CHECKSUM_BYTES, as_counts, marker_offsets, read_contents
from spamnb.store.file.reading import Tables, read, sample_in
from spamnb.store.interface import Change, Findings, verify
from spamnb.store.ledger import Ledger
from spamnb.store.model import Model
from spamnb.text import lexicon
from spamnb.util.arrays import Array
from spamnb.util.display import counted

_LOST_ROWS = {
    "features": ("feature", "the model forgets what it had learned about them"),
    "ledger": ("message index row", "those messages stay learned, but learning one again would count it twice"),
    "correspondents": ("known correspondent", "spamnb learns them again from your sent mail"),
    "sample": ("sampled message", "the probabilities are calibrated on the remaining samples"),
}


def salvage(path: Path) -> tuple[Model | None, Findings]:
    """The model is None if nothing can be trusted."""
    data = path.read_bytes()
    with open(path, "rb") as stream:
        for offset in marker_offsets(data):
            with suppress(ValueError):
                contents = read_contents(path, stream.fileno(), offset)
                tables = Tables(FileBytes(path, stream.fileno(), contents.end), contents)
                break
        else:
            return _without_contents(path)
    findings = Findings([], [], [])
    if not contents.is_intact_in(data):
        is_cut = len(data) < contents.end
        findings.damage.append(
            "it is cut short" if is_cut else "its table of contents, or the data around its tables, was changed"
        )
        if is_cut:
            findings.lost.append("any training in the missing end of the file. Learn your latest corrections again")
    model = _with_journal(_sound_tables(tables, findings), data[contents.end :], path, findings)
    if not findings.damage:
        findings.damage.extend(verify(read(path, None).model))
    return model, findings


def _without_contents(path: Path) -> tuple[Model | None, Findings]:
    """Format 1 has one checksum for everything, so its tables are whole or lost together."""
    try:
        model = Model.of(read(path, None).model)
    except DamagedModelError as error:
        with suppress(ModelError), open(path, "rb") as stream:
            model = format1.read(path, stream, calibrated=False)
            return model, Findings([error.damage], [], [])
        return None, Findings([error.damage], [], [])
    damage = verify(model)
    return None if damage else model, Findings(damage, [], [])


def _sound_tables(tables: Tables, findings: Findings) -> Model:
    sound = {}
    for name in tables.contents.sections:
        try:
            sound[name] = tables.section(name)
        except DamagedModelError as error:
            findings.damage.append(error.damage)
    rows = {name: _sound_rows(tables, name, sound) for name in _LOST_ROWS}
    sample_keys = tables.file.read(*tables.contents.sections["sample_keys"][:2])
    checksums = [xxh3_64_intdigest(keys.tobytes()) for keys in sample_in(rows["sample"], sample_keys).values()]
    rows["sample"] = rows["sample"][rows["sample"]["checksum"] == np.array(checksums, np.uint64)]
    lost = {name: tables.contents.sections[name].size // kept.itemsize - len(kept) for name, kept in rows.items()}
    findings.lost.extend(f"{counted(lost[name], what)}: {so}" for name, (what, so) in _LOST_ROWS.items() if lost[name])
    if "words" not in sound:
        findings.lost.append("the spelling of the words that 'info' lists: no verdict depends on it")
    offset, size, _ = tables.contents.sections.get("rescues", (0, 0, 0))
    rescues = rescue_lines.decode(tables.file.read(offset, size))
    if len(rescue_lines.encode(rescues)) < size:
        findings.lost.append("some rescued senders: 'spamnb allow' lists those that remain")
    counts, ledger = as_counts(rows["features"]), Ledger(rows["ledger"])
    return Model(
        tables.metadata._replace(pruned_features=tables.metadata.pruned_features + lost["features"]),
        counts,
        ledger,
        lexicon.among(sound.get("words", b""), counts.keys),
        samples.trimmed(sample_in(rows["sample"], sample_keys), ledger.entries),
        rows["correspondents"]["key"],
        rescues,
    )


def _sound_rows(tables: Tables, name: str, sound: dict[str, bytes]) -> Array:
    if name in sound or f"{name}_index" not in sound:
        return np.frombuffer(sound.get(name, b""), tables.row_types[name])
    return tables.table(name).sound_rows()


def _with_journal(model: Model, data: bytes, path: Path, findings: Findings) -> Model:
    try:
        records = list(journal.payloads(data))
        payloads = [payload for payload, _ in records]
        if len(data) > (records[-1][1] if records else 0):
            findings.notes.append("the file ends in an unfinished change from a crash, which spamnb ignores")
    except ValueError as error:
        findings.damage.append(str(error))
        payloads = _sound_payloads(data, findings)
    if not payloads:
        return model
    try:
        delta = journal.decode(payloads, model.metadata, path)
    except ValueError as error:
        findings.damage.append(str(error))
        findings.lost.append(f"{counted(len(payloads), 'recent change')}: learn your latest corrections again")
        return model
    change = Change(model.metadata, {}, delta.entries, delta.counts, delta.words, delta.sample, delta.correspondents)
    return Model.of(model.plus(change._replace(rescues=delta.rescues)), delta.metadata)


def _sound_payloads(data: bytes, findings: Findings) -> list[bytes]:
    """A record whose head is damaged may still be whole, up to the next head."""
    starts = sorted({0, *(match.start() for match in re.finditer(journal.MARKER, data))})
    payloads, lost = [], 0
    for start, limit in zip(starts, [*starts[1:], len(data)], strict=True):
        while start + journal.HEAD.size <= limit:
            size = journal.HEAD.unpack_from(data, start)[1]
            stated_end = start + journal.HEAD.size + size + CHECKSUM_BYTES
            end = min(stated_end, limit) if data.startswith(journal.head(size), start) else limit
            record = data[start + journal.HEAD.size : end]
            payload, checksum = record[:-CHECKSUM_BYTES], record[-CHECKSUM_BYTES:]
            if xxh3_128_digest(payload) == checksum:
                payloads.append(payload)
            else:
                lost += 1
            start = end
    if lost:
        changes = counted(lost + len(payloads), "change")
        findings.lost.append(f"{lost} of the last {changes}: learn your latest corrections again")
    return payloads
