"""Tables with one message a row, in any format."""

from collections.abc import Iterator
from itertools import chain
from typing import IO

from spamnb import limits
from spamnb.errors import LimitError, SourceError
from spamnb.items import Item, Label, Skip
from spamnb.mail.bare_text import read_as
from spamnb.sources import delimited, formats, layout, records
from spamnb.sources.layout import Layout, cell
from spamnb.sources.request import TableOptions
from spamnb.sources.rows import Row, RowItem, RowSkip, Table
from spamnb.sources.streams import resumed


def read(
    source: str, kind: str, head: bytes, rest: IO[bytes], options: TableOptions, label: Label | None, *, labelled: bool
) -> Iterator[Item | Skip]:
    """Each row's message. `kind` is one of `formats`, and `label` the one that the user gave to the whole file."""
    table = Table()
    if kind == formats.PARQUET:
        first, later = records.parquet(head, rest, table)
    elif kind == formats.JSON:
        first, later = records.json_objects(
            delimited.lines(resumed(head, rest), options.encoding, table), table, options
        )
    else:
        first, later = delimited.rows(resumed(head, rest), table, options)
    if not first:
        yield Skip(source, "empty")
        return
    sample = [[] if row.fault else row.cells for row in first]
    needs_labels = labelled and label is None
    if kind == formats.DELIMITED:
        columns = layout.find(sample, options, needs_labels=needs_labels)
        table.headings = columns.headings
    else:
        columns = layout.under(table.headings, [row for row in sample if row], options, needs_labels=needs_labels)
    if needs_labels and columns.label is None:
        raise SourceError(
            "no column holds labels (spam/ham, 1/0, true/false, yes/no): name it with --label-column "
            "and --spam-label, or give the file to --ham or --spam"
        )
    in_title = columns.label is not None and not columns.headings
    for row in chain(first[columns.header + 1 :], later):
        where = f"{source}:{row.number}"
        in_title = in_title and not row.fault and sum(map(bool, row.cells)) < 2
        if in_title and not labelled:
            yield Skip(where, "a title, not a row")
        elif row.fields is not None or row.cells != columns.headings:
            result: RowItem | RowSkip
            try:
                own = _label(row, columns, label) if labelled and not row.fault else label
                result = RowItem(where, read_as(_message(row, columns, table.separator), options.input), own)
            except (SourceError, LimitError) as error:
                result = RowSkip(where, str(error), True)
            result.table, result.row = table, row
            yield result


def _label(row: Row, columns: Layout, given: Label | None) -> Label | None:
    if columns.label is None:
        return given
    written = cell(row.cells, columns.label)
    own = columns.labels.get(layout.as_label(written))
    if own is None:
        raise SourceError(f"no valid label ({written[:30]!r})" if written else "no valid label")
    if given not in (None, own):
        raise SourceError(f"labelled {own} in the table, but given as {given}")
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
