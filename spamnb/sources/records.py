"""Tables whose rows name their own columns: JSON Lines, a JSON list, and Parquet."""

import io
import json
import math
import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from spamnb import limits
from spamnb.errors import SourceError, how_to_install
from spamnb.sources import header
from spamnb.sources.delimited import SAMPLE_BYTES, SAMPLE_ROWS
from spamnb.sources.request import TableOptions
from spamnb.sources.rows import Row, Table
from spamnb.sources.streams import Budget, read_message

# Few enough that rows which each hold a whole mail fit in memory.
_PARQUET_BATCH_ROWS = 256
# As in Excel. Each row has a cell for every key so far, so unlimited keys would take quadratic time.
_MOST_COLUMNS = 16_384
_NO_ROWS = (
    "this JSON is not a table of rows: write one object per line, "
    "as pandas does with to_json(orient='records', lines=True)"
)

_Numbered = Iterator[tuple[int, dict[str, Any] | Row]]


def json_objects(lines: Iterator[str], table: Table, options: TableOptions) -> tuple[list[Row], Iterator[Row]]:
    """Return the first rows, from which the columns are worked out, and an iterator over the rest."""
    first, later = _sampled(_rows(_json_values(lines), table))
    if first and all(row.fault for row in first):
        raise SourceError(_NO_ROWS)
    if len(first) == 1 and (fields := first[0].fields):
        # One object may be a whole table in another shape, such as a list for each column.
        names = [name for name, value in fields.items() if isinstance(value, str)]
        if any(isinstance(value, dict | list) for value in fields.values()) and not header.is_header(names, options):
            raise SourceError(_NO_ROWS)
    return first, later


def parquet(head: bytes, rest: IO[bytes], table: Table) -> tuple[list[Row], Iterator[Row]]:
    """Return a Parquet file's first rows, and an iterator over the rest."""
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise SourceError(f"it is a Parquet table: {how_to_install('parquet')}") from None
    stream = rest if rest.seekable() else io.BytesIO(read_message(head, rest))
    budget = Budget(stream.seek(0, os.SEEK_END))

    def objects() -> Iterator[dict[str, Any]]:
        for batch in ParquetFile(stream).iter_batches(_PARQUET_BATCH_ROWS, use_threads=False):
            budget.spend(batch.nbytes)
            yield from batch.to_pylist()

    return _sampled(_rows(enumerate(objects(), 1), table))


def value(fields: dict[str, Any], heading: str) -> Any:
    """What a row holds under a heading. Raises SourceError if it has no such key."""
    if heading in fields:
        return fields[heading]
    for name, found in _flattened(fields):
        if name.lower() == heading.lower():
            return found
    raise SourceError(f"it has no {heading!r} field")


def _json_values(lines: Iterator[str]) -> _Numbered:
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    if (first := next(filled, None)) is None:
        return
    opening, numbered = first[1].strip(), chain([first], filled)
    if opening.startswith("[") or opening == "{":
        yield from _json_document(line for _, line in numbered)
    else:
        yield from ((number, _json_line(number, line)) for number, line in numbered)


def _json_line(number: int, line: str) -> dict[str, Any] | Row:
    try:
        parsed = json.loads(line.strip().removesuffix(","), strict=False)
    except (ValueError, RecursionError) as error:
        return Row(number, [line.strip()], f"it is not JSON ({getattr(error, 'msg', 'too deep or too long')})")
    return parsed if isinstance(parsed, dict) else Row(number, [line.strip()], "it is not a JSON object")


def _json_document(lines: Iterable[str]) -> _Numbered:
    text = io.StringIO()
    for line in lines:
        text.write(line)
        if text.tell() > limits.MESSAGE_BYTES:
            raise SourceError(
                f"the JSON list is over {limits.MESSAGE_BYTES // limits.MB} MB: write one object per line instead"
            )
    try:
        parsed = json.loads(text.getvalue(), strict=False)
    except ValueError as error:
        raise SourceError(f"it is neither a JSON list nor one JSON object per line ({error})") from None
    for number, row in enumerate(parsed if isinstance(parsed, list) else [parsed], 1):
        yield number, row if isinstance(row, dict) else Row(number, [_as_cell(row)], "it is not a JSON object")


def _rows(objects: _Numbered, table: Table) -> Iterator[Row]:
    places: dict[str, int] = {}
    for number, fields in objects:
        if isinstance(fields, Row):
            yield fields
        elif fields:
            cells: dict[int, str] = {}
            for name, found in _flattened(fields):
                # 'Text' in one row is 'text' in the next, but two such keys in one row are two columns.
                key = name.lower() if places.get(name.lower()) not in cells else f"\0{name}"
                if key not in places:
                    if len(places) == _MOST_COLUMNS:
                        raise SourceError(f"its rows have over {_MOST_COLUMNS:,} different keys, so it is not a table")
                    places[key] = len(table.headings)
                    table.headings.append(name)
                cells[places[key]] = _as_cell(found)
            yield Row(number, [cells.get(place, "") for place in range(len(places))], fields=fields)


def _flattened(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An object inside a row gives columns such as 'message.text'."""
    for name, found in fields.items():
        if isinstance(found, dict) and found:
            yield from _flattened(found, f"{prefix}{name}.")
        else:
            yield prefix + name, found


def _as_cell(found: Any) -> str:
    if found is None or (isinstance(found, float) and math.isnan(found)):
        return ""
    if isinstance(found, bytes):
        return found.decode(errors="replace")
    if isinstance(found, bool | list | dict):
        return json.dumps(found, ensure_ascii=False, default=str)
    return str(found)


def _sampled(rows: Iterator[Row]) -> tuple[list[Row], Iterator[Row]]:
    first, size = [], 0
    for row in islice(rows, SAMPLE_ROWS):
        first.append(row)
        size += sum(map(len, row.cells))
        if size > SAMPLE_BYTES and len(first) > 1:
            break
    return first, rows
