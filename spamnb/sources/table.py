"""CSV and TSV files with one message a row."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

import webencodings

from spamnb import limits
from spamnb.errors import SourceError
from spamnb.items import Item, Label, Skip
from spamnb.mail.charsets import detect
from spamnb.sources import layout
from spamnb.sources.layout import Layout, Row, cell
from spamnb.sources.request import TableOptions
from spamnb.sources.streams import resumed

# The encoding, separator and columns are judged by the top of the file.
_SAMPLE_BYTES = 4 * limits.MB
_SAMPLE_ROWS = 10_000
_SEPARATORS = "\t,;|"
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


class _Dialect(NamedTuple):
    separator: str
    is_quoted: bool
    skips_spaces: bool = False


class _Record(NamedTuple):
    line: int
    cells: Row
    fault: str = ""


def read(
    source: str, stream: IO[bytes], options: TableOptions, label: Label | None, *, labelled: bool
) -> Iterator[Item | Skip]:
    """Each row's message. `label` is the one that the user gave to the whole file."""
    csv.field_size_limit(limits.MESSAGE_BYTES)
    lines = _lines(stream, options.encoding)
    top = _top(lines)
    dialect = _dialect([line for line in top if len(line) < _SAMPLE_BYTES], options)
    records = _records(chain(top, lines), dialect)
    first = list(islice(_up_to_line(records, len(top)), _SAMPLE_ROWS))
    if not first:
        yield Skip(source, "empty")
        return
    columns = layout.find([record.cells for record in first], options, needs_labels=labelled and label is None)
    if labelled and label is None and columns.label is None:
        raise SourceError(
            "no column holds labels (spam/ham, 1/0, true/false, yes/no): name it with --label-column "
            "and --spam-label, or give the file to --ham or --spam"
        )
    in_title = columns.label is not None
    for record in chain(first[columns.header + 1 :], records):
        where = f"{source}:{record.line}"
        in_title = in_title and columns.header < 0 and not record.fault and sum(map(bool, record.cells)) < 2
        if record.fault:
            yield Skip(where, record.fault, True)
        elif in_title and not labelled:
            yield Skip(where, "a title, not a row")
        elif record.cells != columns.headings:
            yield _item(where, record.cells, columns, dialect, label, labelled)


def _item(where: str, row: Row, columns: Layout, dialect: _Dialect, label: Label | None, labelled: bool) -> Item | Skip:
    if labelled and columns.label is not None:
        written = cell(row, columns.label)
        own = columns.labels.get(layout.as_label(written))
        if own is None:
            return Skip(where, f"no valid label ({written[:30]!r})" if written else "no valid label", True)
        if label not in (None, own):
            return Skip(where, f"labelled {own} in the table, but given as {label}", True)
        label = own
    text = cell(row, columns.text)
    if (columns.label or 0) <= columns.text and not any(columns.headings[columns.text + 1 :]):
        # An unquoted separator spills the text into columns that have no name.
        text = dialect.separator.join(row[columns.text :]).rstrip(dialect.separator).strip()
    if columns.subject is not None and (subject := " ".join(cell(row, columns.subject).split())):
        text = f"Subject: {subject}\n\n{text}"
    return Item(where, text.encode(errors="replace"), label)


def _lines(stream: IO[bytes], encoding: str | None) -> Iterator[str]:
    sample = stream.read(_SAMPLE_BYTES)
    if encoding is None:
        # Looks at the byte order mark first.
        found = webencodings.decode(sample[:4], detect(sample, complete=len(sample) < _SAMPLE_BYTES))[1]
        encoding = found.codec_info.name
    text = io.TextIOWrapper(resumed(sample, stream), encoding, newline="")
    number = 0
    try:
        while line := text.readline(limits.MESSAGE_BYTES + 1):
            limits.check_message_size(len(line))
            number += 1
            if number == 1 and "\0" in line:
                raise SourceError("it holds NUL bytes: if it is UTF-16, pass --encoding utf-16-le or utf-16-be")
            yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise SourceError(
            f"it is not {encoding} somewhere after line {number}: name its encoding with --encoding"
        ) from None


def _top(lines: Iterator[str]) -> list[str]:
    top, size = [], 0
    for line in islice(lines, _SAMPLE_ROWS):
        top.append(line)
        size += len(line)
        if size > _SAMPLE_BYTES:
            break
    return top


def _up_to_line(records: Iterator[_Record], last: int) -> Iterator[_Record]:
    for record in records:
        yield record
        if record.line >= last:
            return


def _dialect(top: list[str], options: TableOptions) -> _Dialect:
    """The way to split the lines that finds the most labels, or failing that a header."""
    hint = _SEPARATOR_HINT.fullmatch(top[0]) if top else None
    separators = hint[1] if hint else _SEPARATORS
    words = layout.label_words(options)

    def merit(dialect: _Dialect) -> tuple[int, int, bool]:
        records = list(_records(top, dialect))
        rows = [record.cells for record in records]
        labels = max(layout.label_counts(rows, words).values(), default=0)
        header = max((len(row) for row in rows[:20] if layout.is_header(row, options)), default=0)
        is_even = all(len(row) == len(rows[0]) for row in rows)
        # The last record may be cut short by the end of the sample.
        is_sound = not any(record.fault for record in records[:-1])
        return labels if 4 * labels >= len(rows) or options.spam_label else 0, header, is_sound and is_even

    dialects = [_Dialect(separator, True, skips) for skips in (False, True) for separator in separators]
    # A TSV is often written with no quoting, and then a quote is just a character.
    return max(dialects + [_Dialect("\t", False)] * ("\t" in separators), key=merit)


def _records(lines: Iterable[str], dialect: _Dialect) -> Iterator[_Record]:
    """The rows that are not empty."""
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.is_quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.skips_spaces,
        strict=True,
    )
    while True:
        line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            extent = f"lines {line} to {reader.line_num}" if reader.line_num > line else "this line"
            yield _Record(line, [], f"a stray quote spoils {extent} ({error})")
        else:
            if any(value.strip() for value in cells) and not (line == 1 and cells[0].lower().startswith("sep=")):
                yield _Record(line, cells)
