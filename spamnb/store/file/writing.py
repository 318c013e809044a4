"""Writes a whole model file, in format 3, with `joblib.dump`."""

import json
import mmap
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import Any, BinaryIO

import joblib
import numpy as np
from xxhash import xxh3_64, xxh3_64_intdigest

from spamnb.bayes.counts import Counts
from spamnb.store.file import contents, rescue_lines
from spamnb.store.file.blocks import BLOCK_ROWS, block_index
from spamnb.store.file.contents import Section
from spamnb.store.interface import Snapshot
from spamnb.store.sample import Sample
from spamnb.text.lexicon import words_by_key
from spamnb.util.arrays import Array

# Room in the table of contents for the offsets and checksums, which are known only after the dump.
_OFFSETS_BYTES = 2_000
# An array is found in the dump by its first bytes, which joblib puts soon after the array before it.
_SOUGHT_BYTES, _SEARCHED_BYTES = 1 << 12, 1 << 16
_PIECE_BYTES, _PIECE_ROWS = 1 << 18, 1024 * BLOCK_ROWS


class _Scratch:
    """Holds large arrays in mapped temporary files, since `joblib.dump` takes only whole arrays.

    Compacting a 43 MB model takes 85 MB this way, and 109 MB with the arrays in memory.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mappings: list[mmap.mmap] = []

    def joined(self, pieces: Iterable[Array], row: np.dtype[Any]) -> Array:
        """Return the pieces as one read-only array."""
        with TemporaryFile(dir=self._folder) as file:
            file.writelines(piece.astype(row, copy=False).tobytes() for piece in pieces)
            file.flush()
            if not file.tell():
                return np.zeros(0, row)
            self._mappings.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        return np.frombuffer(self._mappings[-1], row)

    def pieces(self, array: Array) -> Iterator[Array]:
        """Yield an array in whole blocks, with only one piece in memory at a time. There is always one piece."""
        for start in range(0, len(array) or 1, _PIECE_ROWS):
            yield array[start : start + _PIECE_ROWS]
            self.release()

    def release(self) -> None:
        """Give back the memory of what has been read so far. It can still be read again."""
        for mapping in self._mappings:
            mapping.madvise(mmap.MADV_DONTNEED)


def write(model: Snapshot, stream: BinaryIO, folder: Path) -> None:
    """Dump the model to an empty file that is also open for reading, and leave the stream at its end.

    Temporary files go into `folder`.
    """
    scratch = _Scratch(folder)
    largest = np.max([[0, 0], *([table.max() for table in piece[1:]] for piece in model.count_pieces())], axis=0)
    widths = [np.min_scalar_type(int(count)).itemsize for count in largest]
    arrays = _arrays(model, contents.feature_row(*widths), scratch)
    record = {"state": model.metadata.record(), "totals": [table.tolist() for table in model.totals], "widths": widths}
    size = len(json.dumps(record)) + _OFFSETS_BYTES
    first, spare = b"contents".ljust(size, b"?"), b"spare".ljust(size, b"?")
    dictionary = {
        # Older releases read these three, as protocol 4 writes them, to tell that the file is too new for them.
        "format": contents.FORMAT,
        "format_version": contents.VERSION,
        "feature_version": model.metadata.feature_version,
        "contents": first,
        **arrays,
        "settings": json.loads(json.dumps(record["state"])),
        "messages": dict(zip(("ham", "spam"), model.totals.sizes(), strict=True)),
        "spare_contents": spare,
    }

    def write_and_release(data: bytes) -> None:
        scratch.release()
        stream.write(data)

    joblib.dump(dictionary, SimpleNamespace(write=write_and_release, tell=stream.tell), protocol=4)

    # Now that the offsets are known, the table of contents takes the place of its two placeholders.
    end = stream.tell()
    parts = {"first": np.frombuffer(first, np.uint8), **arrays, "spare": np.frombuffer(spare, np.uint8)}
    sections, gaps = _locate(stream, parts, scratch, size)
    copies = [sections.pop("first").offset, sections.pop("spare").offset]
    gaps.append(_section(stream, copies[1] + size, end))
    encoded = contents.encode_contents(record | {"sections": sections, "copies": copies, "gaps": gaps}, size)
    if len(encoded) != size or copies[0] + len(contents.MARKER) > contents.HEADER_BYTES:
        raise OSError(f"joblib {joblib.__version__} left no room for the table of contents")
    for offset in copies:
        stream.seek(offset)
        stream.write(encoded)
    stream.seek(end)


def _arrays(model: Snapshot, row: np.dtype[Any], scratch: _Scratch) -> dict[str, Array]:
    """Return the file's arrays. The small and vital ones come first, in case the file is ever cut short."""
    sample, sample_keys = _sample_arrays(model.sample(), scratch)
    words, word_keys = _word_arrays(model.lexicon())
    tables = {
        "ledger": model.ledger().rows,
        "correspondents": model.correspondents().view(contents.CORRESPONDENT_ROW),
        "features": scratch.joined((_feature_rows(piece, row) for piece in model.count_pieces()), row),
        "sample": sample,
    }
    arrays = {}
    if rescues := model.rescues():
        arrays["rescues"] = np.frombuffer(rescue_lines.encode(rescues), np.uint8)
    for name, table in tables.items():
        arrays[name] = np.ascontiguousarray(table)
        arrays[f"{name}_index"] = np.concatenate([block_index(piece) for piece in scratch.pieces(arrays[name])])
    return arrays | {"sample_keys": sample_keys, "words": words, "word_keys": word_keys}


def _feature_rows(counts: Counts, row: np.dtype[Any]) -> Array:
    rows = np.empty(len(counts.keys), row)
    rows["key"] = counts.keys
    for name, column in zip(contents.COUNT_FIELDS, (*counts.document_frequency, *counts.weighted_count), strict=True):
        rows[name] = column
    return rows


def _sample_arrays(sample: Sample, scratch: _Scratch) -> tuple[Array, Array]:
    """Return a row for each sampled message, and all their keys end to end."""
    rows, start = [], 0
    for digest, keys in sample.items():
        rows.append((digest, start, len(keys), xxh3_64_intdigest(keys.astype("<u8").tobytes())))
        start += len(keys)
    return np.array(rows, contents.SAMPLE_ROW), scratch.joined(sample.values(), np.dtype("<u8"))


def _word_arrays(lexicon: bytes) -> tuple[Array, Array]:
    """Return the words as lines of UTF-8, and the feature key of each line."""
    lines, keys = [], []
    for piece in _whole_lines(lexicon):
        piece_keys, words = words_by_key(piece)
        lines.append(words.lines())
        keys.append(piece_keys)
    return np.frombuffer(b"".join(lines), np.uint8), np.concatenate([np.zeros(0, "<u8"), *keys], dtype="<u8")


def _whole_lines(text: bytes) -> Iterator[bytes]:
    """Yield the text in pieces, since hashing takes many times the memory of what it hashes."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _PIECE_BYTES) + 1 or len(text)
        yield text[start:end]
        start = end


def _locate(
    stream: BinaryIO, parts: dict[str, Array], scratch: _Scratch, settings_bytes: int
) -> tuple[dict[str, Section], list[Section]]:
    """Find these parts, in order, in the dump. Return where each is, and the gap before each.

    Searching, and then verifying, assumes nothing of joblib but that it writes an array's bytes as they are.
    """
    sections, gaps, position = {}, [], 0
    for name, array in parts.items():
        checksum = xxh3_64()
        for piece in scratch.pieces(array):
            checksum.update(piece.tobytes())
        stream.seek(position)
        distance = stream.read(_SEARCHED_BYTES + 4 * settings_bytes).find(
            array.view(np.uint8)[:_SOUGHT_BYTES].tobytes()
        )
        offset = position + max(distance, 0)
        sections[name] = _section(stream, offset, offset + array.nbytes)
        if sections[name].checksum != checksum.intdigest():
            raise OSError(f"joblib {joblib.__version__} did not write the array '{name}' as plain bytes")
        gaps.append(_section(stream, position, offset))
        position = offset + array.nbytes
    return sections, gaps


def _section(stream: BinaryIO, start: int, end: int) -> Section:
    checksum = xxh3_64()
    for offset in range(stream.seek(start), end, _PIECE_BYTES):
        checksum.update(stream.read(min(_PIECE_BYTES, end - offset)))
    return Section(start, end - start, checksum.intdigest())
