"""CSV and TSV files: their encoding, separator and rows."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

import webencodings

from spamnb import limits
from spamnb.errors import SourceError
from spamnb.mail.charsets import detect
from spamnb.sources import header, label_values
from spamnb.sources.request import TableOptions
from spamnb.sources.rows import Row, Table
from spamnb.sources.streams import resumed

# The encoding, separator and columns are judged by the top of the file.
SAMPLE_BYTES = 4 * limits.MB
SAMPLE_ROWS = 10_000
_SEPARATORS = "\t,;|"
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


class _Dialect(NamedTuple):
    """One way to split a file's lines into cells."""

    separator: str
    is_quoted: bool
    skips_spaces: bool = False


def rows(stream: IO[bytes], table: Table, options: TableOptions) -> tuple[list[Row], Iterator[Row]]:
    """Return the first rows, from which the columns are worked out, and an iterator over the rest."""
    csv.field_size_limit(limits.MESSAGE_BYTES)
    text = lines(stream, options.encoding, table)
    top = _top(text)
    dialect = _dialect([line for line in top if len(line) < SAMPLE_BYTES], options)
    table.separator = dialect.separator
    records = _records(chain(top, text), dialect)
    return list(islice(_up_to_line(records, len(top)), SAMPLE_ROWS)), records


def lines(stream: IO[bytes], encoding: str | None, table: Table) -> Iterator[str]:
    """Yield a table's lines as text. The encoding is detected if none is given."""
    sample = stream.read(SAMPLE_BYTES)
    if encoding is None:
        # Looks at the byte order mark first.
        found = webencodings.decode(sample[:4], detect(sample, complete=len(sample) < SAMPLE_BYTES))[1]
        encoding = found.codec_info.name
    table.needs_byte_order_mark = sample.startswith(codecs.BOM_UTF8) or (
        codecs.lookup(encoding).name != "utf-8" and not sample.isascii()
    )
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
            f"some text after line {number} is not valid {encoding}: name the file's encoding with --encoding"
        ) from None


def _top(lines: Iterator[str]) -> list[str]:
    top, size = [], 0
    for line in islice(lines, SAMPLE_ROWS):
        top.append(line)
        size += len(line)
        if size > SAMPLE_BYTES:
            break
    return top


def _up_to_line(records: Iterator[Row], last: int) -> Iterator[Row]:
    for record in records:
        yield record
        if record.number >= last:
            return


def _dialect(top: list[str], options: TableOptions) -> _Dialect:
    """The way to split the lines that finds the most labels, or failing that a header."""
    hint = _SEPARATOR_HINT.fullmatch(top[0]) if top else None
    separators = hint[1] if hint else _SEPARATORS
    words = label_values.known(options)

    def score(dialect: _Dialect) -> tuple[int, tuple[int, bool], int, bool]:
        records = list(_records(top, dialect))
        rows = [[] if record.fault else record.cells for record in records]
        labels = max(label_values.counts(rows, words).values(), default=0)
        headers = [row for row in rows[: header.TITLE_ROWS] if header.is_header(row, options)]
        likeness, width = max(((header.likeness(row, options), len(row)) for row in headers), default=((-1, False), 0))
        is_even = all(len(row) == len(rows[0]) for row in rows)
        # The last record may be cut short by the end of the sample.
        has_no_faults = not any(record.fault for record in records[:-1])
        are_labels_common = 4 * labels >= len(rows) or bool(options.spam_label)
        return (labels if are_labels_common else 0), likeness, width, (has_no_faults and is_even)

    dialects = [_Dialect(separator, True, skips) for skips in (False, True) for separator in separators]
    if "\t" in separators:
        # A TSV is often written with no quoting, and then a quote is just a character.
        dialects.append(_Dialect("\t", False))
    return max(dialects, key=score)


def _records(lines: Iterable[str], dialect: _Dialect) -> Iterator[Row]:
    """The rows that are not empty."""
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(
        noted(),
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.is_quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.skips_spaces,
        strict=True,
    )
    while True:
        line = reader.line_num + 1
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            extent = f"lines {line} to {reader.line_num}" if reader.line_num > line else "this line"
            yield Row(
                line, ["".join(taken).rstrip()], f"a misplaced quotation mark makes {extent} unreadable ({error})"
            )
        else:
            if any(value.strip() for value in cells) and not (line == 1 and cells[0].lower().startswith("sep=")):
                yield Row(line, cells)
