"""The model file: a joblib pickle of built-in types, read by an unpickler that can call nothing.

docs/model.md describes the format, and how it may change.
"""

import pickle
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import numpy as np
from xxhash import xxh3_128

from spamnb import files
from spamnb.arrays import Array
from spamnb.errors import MissingModelError, ModelError, describe
from spamnb.model.counts import Counts, narrowest
from spamnb.model.ledger import Ledger
from spamnb.model.model import Model
from spamnb.model.sample import Sample
from spamnb.model.scorer import Curve
from spamnb.model.settings import Settings
from spamnb.text import extractor

FORMAT = "spamnb model"
VERSION = 1
_SCALARS = (str, int, float, type(None))


def load(path: Path) -> Model:
    try:
        with open(path, "rb") as stream:
            is_ours = FORMAT.encode() in stream.peek(100)[:100]
            return _decode(path, _unpickle(stream), is_ours)
    except FileNotFoundError:
        remedy = "make one with 'spamnb train HAM SPAM', or name another with --model"
        raise MissingModelError(f"there is no model at {path}: {remedy}") from None
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from None


def save(model: Model, path: Path) -> None:
    """Replace the file. The caller holds its lock."""
    import joblib

    record = _encode(model)
    try:
        with files.replacing(path) as stream:
            joblib.dump(record, stream, protocol=4)
    except OSError as error:
        raise ModelError(f"cannot save the model {path}, which is unchanged: {describe(error)}") from None


def state(model: Model) -> dict[str, Any]:
    """All of a model that is not a table."""
    return {
        "feature_version": extractor.NEWEST_VERSION,
        **model.settings._asdict(),
        "stop_words": " ".join(model.settings.stop_words),
        **model.curve._asdict(),
        "lessons_since_fit": model.lessons_since_fit,
        "pruned_features": model.pruned_features,
        "trained_from": model.trained_from,
    }


def from_state(record: dict[str, Any]) -> Model:
    """The model with this `state`, and empty tables."""
    chosen = Settings(*(record[name] for name in Settings._fields))
    return Model(
        chosen._replace(stop_words=tuple(record["stop_words"].split())).checked(),
        curve=Curve(float(record["slope"]), float(record["intercept"])),
        lessons_since_fit=int(record["lessons_since_fit"]),
        pruned_features=int(record["pruned_features"]),
        trained_from=str(record["trained_from"]),
    )


def refuse_if_newer(name: object, version: object, feature_version: object, *, newest: int) -> None:
    for kind, found, most in (("format", version, newest), ("feature", feature_version, extractor.NEWEST_VERSION)):
        if isinstance(found, int) and found > most:
            raise ModelError(
                f"{name} was written by a newer spamnb ({kind} version {found}; this one reads up to {most}): "
                "upgrade spamnb"
            )


def _encode(model: Model) -> dict[str, Any]:
    record = {
        "format": FORMAT,
        "format_version": VERSION,
        **state(model),
        "keys": _packed(model.counts.keys, "<u8"),
        "holding": _packed(model.counts.holding, narrowest(model.counts.holding).newbyteorder("<")),
        "mass": _packed(model.counts.mass, narrowest(model.counts.mass).newbyteorder("<")),
        "words": model.lexicon,
        "ham_digests": model.ledger.ham,
        "spam_digests": model.ledger.spam,
        "sample_digests": model.sample.digests,
        "sample_sizes": _packed(model.sample.sizes, "<u4"),
        "sample_keys": _packed(model.sample.keys, "<u8"),
    }
    return record | {"checksum": _checksum(record)}


def _decode(path: Path, record: Any, is_ours: bool) -> Model:
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        if not is_ours:
            raise ModelError(f"{path} is not a spamnb model, or is damaged: name another with --model, or train again")
        _refuse_as_damaged(path)
    refuse_if_newer(path, record.get("format_version"), record.get("feature_version"), newest=VERSION)
    try:
        if record.pop("checksum") != _checksum(record):
            _refuse_as_damaged(path)
        keys = np.frombuffer(record["keys"], "<u8")
        sample_tables = np.frombuffer(record["sample_sizes"], "<u4"), np.frombuffer(record["sample_keys"], "<u8")
        return from_state(record)._replace(
            counts=Counts(keys, _table(record["holding"], len(keys)), _table(record["mass"], len(keys))),
            ledger=Ledger(record["ham_digests"], record["spam_digests"]),
            lexicon=record["words"],
            sample=Sample(record["sample_digests"], *sample_tables),
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        _refuse_as_damaged(path)


def _refuse_as_damaged(path: Path) -> NoReturn:
    raise ModelError(f"the model {path} is damaged: restore its .bak file or an export, or train again") from None


def _checksum(record: dict[str, Any]) -> str:
    checksum = xxh3_128()
    for name, value in sorted(record.items()):
        data = ascii(value).encode() if isinstance(value, _SCALARS) else value
        checksum.update(f"{name} {len(data)}\n".encode())
        checksum.update(data)
    return checksum.hexdigest()


def _packed(table: Array, kind: Any) -> bytes:
    return table.astype(kind, copy=False).tobytes()


def _table(data: bytes, columns: int) -> Array:
    width = len(data) // (2 * columns) if columns else 1
    return np.frombuffer(data, f"<u{width}").reshape(2, columns)


def _unpickle(stream: BinaryIO) -> Any:
    try:
        return _DataOnly(stream).load()
    except OSError:
        raise
    except Exception:  # Bytes that are no pickle can raise anything.
        return None


class _DataOnly(pickle._Unpickler):
    # The C unpickler lets a damaged index exhaust memory.

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError("a model holds only data")
