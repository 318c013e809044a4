"""Format 1 of the model file: a joblib pickle of one flat dictionary.

The pickle is only taken apart, never run, so a hostile file can call nothing.
"""

import pickletools
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from xxhash import xxh3_128

from spamnb.bayes.calibration import Calibration
from spamnb.bayes.counts import Counts
from spamnb.errors import DamagedModelError, ModelError, refuse_if_newer
from spamnb.items import LABELS
from spamnb.store import sample
from spamnb.store.file.contents import FORMAT, VERSION
from spamnb.store.ledger import DIGEST, Entry, Ledger, as_list
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model
from spamnb.text.extractor import NEWEST_VERSION
from spamnb.util.arrays import Array

_SCALARS = (str, int, float, type(None))
_STRUCTURE = ("PROTO", "FRAME", "EMPTY_DICT", "MARK", "SETITEM", "SETITEMS", "STOP")


def read(path: Path, stream: BinaryIO, *, calibrated: bool = True) -> Model:
    """Read a format 1 model. Every format begins like one, so this is also where a newer file is refused."""
    is_ours = FORMAT.encode() in stream.read(100)
    stream.seek(0)
    record, is_whole = _flat_dictionary(stream)
    if record.get("format") != FORMAT and not is_ours:
        raise ModelError(f"{path} is not a spamnb model, or is damaged: name another with --model, or train again")
    refuse_if_newer(path, "format", record.get("format_version"), VERSION)
    refuse_if_newer(path, "feature", record.get("feature_version"), NEWEST_VERSION)
    try:
        if not is_whole or record.pop("checksum", None) != _checksum(record):
            raise ValueError("it does not match its checksum")
        return _model(path, record if calibrated else record | Calibration()._asdict() | {"lessons_since_fit": 1})
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DamagedModelError(path, str(error)) from None


def _model(path: Path, record: dict[str, Any]) -> Model:
    keys = np.frombuffer(record["keys"], "<u8")
    entries = {
        digest: Entry(label)
        for label in LABELS
        for digest in as_list(np.frombuffer(record[f"{label}_digests"], DIGEST))
    }
    return Model(
        Metadata.from_record(record, path),
        Counts(keys, _table(record["holding"], len(keys)), _table(record["mass"], len(keys))),
        Ledger.of(entries),
        bytes(memoryview(record["words"])),
        sample.unpacked(record["sample_digests"], record["sample_sizes"], record["sample_keys"]),
    )


def _flat_dictionary(stream: BinaryIO) -> tuple[dict[str, Any], bool]:
    """As much as can be read of a pickled dictionary of plain values, and whether that was all of it."""
    values: list[Any] = []
    memo: list[Any] = []
    is_whole = False
    try:
        for opcode, argument, _ in pickletools.genops(stream):
            if opcode.name == "MEMOIZE":
                memo.append(values[-1] if values else None)
            elif opcode.name in ("BINGET", "LONG_BINGET"):
                values.append(memo[argument or 0])
            elif opcode.name == "NONE" or (argument is not None and opcode.name not in _STRUCTURE):
                values.append(argument)
            elif opcode.name not in _STRUCTURE:
                break
        else:
            is_whole = len(values) % 2 == 0
    except (IndexError, MemoryError, OverflowError, ValueError):
        pass
    return {name: value for name, value in zip(values[::2], values[1::2], strict=False) if type(name) is str}, is_whole


def _checksum(record: dict[str, Any]) -> str:
    checksum = xxh3_128()
    for name, value in sorted(record.items()):
        data = ascii(value).encode() if isinstance(value, _SCALARS) else value
        checksum.update(f"{name} {len(data)}\n".encode())
        checksum.update(data)
    return checksum.hexdigest()


def _table(data: bytes, columns: int) -> Array:
    width = len(data) // (2 * columns) if columns else 1
    return np.frombuffer(data, f"<u{width}").reshape(2, columns)
