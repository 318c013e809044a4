"""Tables with one message a row, in any format."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import IO

from spamnb import limits
from spamnb.errors import LimitError, SourceError
from spamnb.items import Item, Label, Skip
from spamnb.mail.bare_text import read_as
from spamnb.sources import delimited, formats, header, label_values, layout, records
from spamnb.sources.headings import cell, listed
from spamnb.sources.label_values import as_label, shown
from spamnb.sources.layout import Layout
from spamnb.sources.request import TableOptions
from spamnb.sources.rows import Row, RowItem, RowSkip, Table
from spamnb.sources.streams import resumed

# A table is often sorted by label, so its first rows do not show every label.
_ROWS_READ_AHEAD = 1_000_000
_READ_AHEAD_MEMORY = 32 * limits.MB


def read(
    source: str,
    kind: str,
    head: bytes,
    rest: IO[bytes],
    options: TableOptions,
    label: Label | None,
    *,
    labelled: bool,
    tell: Callable[[str], None],
) -> Iterator[Item | Skip]:
    """Each row's message. `kind` is one of `formats`, and `label` the one that the user gave to the whole file.

    Before the first row, `tell` is told how the table is read. If the columns are in doubt, no row is read.
    """
    table = Table()
    first, later = _rows(kind, head, rest, table, options)
    if not first:
        yield Skip(source, "empty")
        return
    notes = []
    if kind == formats.DELIMITED:
        place = header.find([[] if row.fault else row.cells for row in first], options)
        if place >= 0:
            table.headings = first[place].cells
        if place:
            notes.append(f"the header is on line {first[place].number}" if place > 0 else "it has no header")
        first = first[place + 1 :]
    sample = [row.cells for row in first if not row.fault and not _repeats_header(row, table)]
    columns = layout.find(table.headings, sample, options, labelled=labelled, has_label=label is not None)
    notes.append(f"the text is {listed([columns.text], table.headings)}")
    if columns.subject is not None:
        notes.append(f"the subject is {listed([columns.subject], table.headings)}")
    rows: Iterator[Row] = (row for row in chain(first, later) if not _repeats_header(row, table))
    labels: dict[str, Label] = {}
    with SpooledTemporaryFile(_READ_AHEAD_MEMORY) as spool:
        if labelled and columns.label is not None:
            values, rows = _read_ahead(rows, columns.label, spool)
            name, heading = listed([columns.label], table.headings), cell(table.headings, columns.label)
            labels = label_values.meanings(values, heading, name, options, is_only_a_check=label is not None)
            notes.append(f"the label is {name}{_explained(values, labels)}")
        elif labelled:
            notes.append(f"every row is {label}")
        _tell_once(tell, f"{source}: {'; '.join(notes)}")
        in_title = columns.label is not None and not columns.headings
        for row in rows:
            where = f"{source}:{row.number}"
            in_title = in_title and not row.fault and sum(map(bool, row.cells)) < 2
            if in_title and not labelled:
                yield Skip(where, "a title, not a row")
                continue
            result: RowItem | RowSkip
            try:
                own = _label(row, columns, labels, label) if labelled and not row.fault else label
                result = RowItem(where, read_as(_message(row, columns, table.separator), options.input), own)
            except (SourceError, LimitError) as error:
                result = RowSkip(where, str(error), True)
            result.table, result.row = table, row
            yield result


def _rows(
    kind: str, head: bytes, rest: IO[bytes], table: Table, options: TableOptions
) -> tuple[list[Row], Iterator[Row]]:
    if kind == formats.PARQUET:
        return records.parquet(head, rest, table)
    if kind == formats.JSON:
        return records.json_objects(delimited.lines(resumed(head, rest), options.encoding, table), table, options)
    return delimited.rows(resumed(head, rest), table, options)


def _repeats_header(row: Row, table: Table) -> bool:
    return row.fields is None and row.cells == table.headings


def _read_ahead(rows: Iterator[Row], column: int, spool: IO[bytes]) -> tuple[Counter[str], Iterator[Row]]:
    """Count the column's labels, and return the same rows again. A pipe or an archive cannot be read twice."""
    values: Counter[str] = Counter()
    spooled = 0
    for row in islice(rows, _ROWS_READ_AHEAD):
        pickle.dump(row, spool)
        spooled += 1
        # A row with one cell is a title or a remark, though the label may be its first column.
        if not row.fault and (len(row.cells) > 1 or row.fields is not None):
            values[as_label(cell(row.cells, column))] += 1
    spool.seek(0)
    return values, chain((pickle.load(spool) for _ in range(spooled)), rows)


def _explained(values: Iterable[str], labels: dict[str, Label]) -> str:
    parts = []
    for label, meaning in (("spam", "means spam"), ("ham", "means ham"), (None, "is skipped")):
        if found := [value for value in values if value and labels.get(value) == label]:
            parts.append(f"{shown(found)} {meaning}" if len(found) == 1 else f"each of {shown(found)} {meaning}")
    return f", where {' and '.join(parts)}" if parts else ""


@cache
def _tell_once(tell: Callable[[str], None], text: str) -> None:
    """Print each note only once, since `eval` reads a table several times."""
    tell(text)


def _label(row: Row, columns: Layout, labels: dict[str, Label], given: Label | None) -> Label | None:
    if columns.label is None:
        return given
    written = cell(row.cells, columns.label)
    own = labels.get(as_label(written))
    if own is None:
        raise SourceError(f"no valid label ({written[:30]!r})" if written else "no valid label")
    if given not in (None, own):
        raise SourceError(f"labelled {own} in the table, but the file was given as {given}")
    return own


def _message(row: Row, columns: Layout, separator: str) -> bytes:
    if row.fault:
        raise SourceError(row.fault)
    text = cell(row.cells, columns.text)
    if row.fields is not None:
        written = records.value(row.fields, columns.headings[columns.text])
        if isinstance(written, bytes):
            limits.check_message_size(len(written))
            return written
    elif (columns.label or 0) <= columns.text and not any(columns.headings[columns.text + 1 :]):
        # An unquoted separator spills the text into columns that have no name.
        text = separator.join(row.cells[columns.text :]).rstrip(separator).strip()
    if columns.subject is not None and (subject := " ".join(cell(row.cells, columns.subject).split())):
        text = f"Subject: {subject}\n\n{text}"
    message = text.encode(errors="replace")
    limits.check_message_size(len(message))
    return message
