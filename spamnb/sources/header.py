"""Finds the header among the first rows of a CSV or TSV file, below any titles."""

import re
from collections import Counter
from collections.abc import Sequence

from spamnb.sources import label_values
from spamnb.sources.headings import cell, kind_of, plain
from spamnb.sources.label_values import ANSWERS, WORDS, as_label
from spamnb.sources.request import TableOptions

Row = list[str]

TITLE_ROWS = 20
_HEADING_CHARACTERS = 40
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def find(rows: Sequence[Row], options: TableOptions) -> int:
    """Return the header's place among the rows, or -1 if there is none."""
    counts = label_values.counts(rows, label_values.known(options))
    column = counts.most_common(1)[0][0] if counts else None
    start = None if column is None else _first_labelled(rows, column, options)
    top = rows[: TITLE_ROWS if start is None else start]
    places = [place for place, row in enumerate(top) if is_header(row, options) and not _is_title(rows, place)]
    if column is not None and start and start < len(rows) and _may_head_labels(rows[start - 1], rows[start], column):
        # A row that names the text but has nothing above the labels is then a title.
        places = [place for place in places if cell(rows[place], column)] or [start - 1]
    best = max(places, key=lambda place: likeness(rows[place], options), default=-1)
    is_one_word_title = best + 1 in places and sum(map(bool, rows[best])) == 1 < len(rows[best + 1])
    return best + 1 if is_one_word_title else best


def is_header(row: Row, options: TableOptions) -> bool:
    """Whether a row names a text column that we know, or the columns that the user has named."""
    given = options.text_column, options.label_column
    if named := {plain(name) for name in given if name is not None and not name.isdigit()}:
        return named <= {plain(name) for name in row}
    kinds = set(map(kind_of, row)) - {None}
    return bool(kinds & {"text", "comment"}) and (len(kinds) > 1 or _is_short(row))


def likeness(row: Row, options: TableOptions) -> tuple[int, bool]:
    """A sort key that puts a header above a title which shares a word with it, such as 'Messages, March'."""
    if not is_header(row, options):
        return -1, False
    is_dated = any(_YEAR.search(name) for name in row)
    return len(set(map(kind_of, row)) - {None}), not (is_dated or _begins_as_a_title(row))


def _first_labelled(rows: Sequence[Row], column: int, options: TableOptions) -> int | None:
    """Where the data begins, if that is near the top."""
    labels = label_values.known(options)
    # Tables that were joined repeat their header, so equal rows count once.
    values = Counter(as_label(cell(row, column)) for row in set(map(tuple, rows)))
    for place, row in enumerate(rows[:TITLE_ROWS]):
        value = as_label(cell(row, column))
        if value in labels or (value and values[value] > 1 and not is_header(row, options)):
            # A title may begin with 'Spam,' too.
            below = rows[place + 1] if place + 1 < len(rows) else []
            if not (is_header(below, options) and kind_of(cell(below, column)) and not _is_label(below, column)):
                return place + 1 if _heads_answers(rows[place:], column, options) else place
    return None


def _is_label(row: Row, column: int) -> bool:
    return as_label(cell(row, column)) in WORDS


def _heads_answers(rows: Sequence[Row], column: int, options: TableOptions) -> bool:
    """Whether the first row's 'spam', 'ham' or the like is a heading, over values such as 1 and 0, or y and n."""
    below = [as_label(cell(row, column)) for row in rows[1:] if row != rows[0]]
    if not _is_label(rows[0], column) or WORDS.keys() & below:
        return False
    return bool(ANSWERS.keys() & below) or len(set(below) - {""}) > 1 or is_header(rows[0], options)


def _may_head_labels(row: Row, first: Row, column: int) -> bool:
    """Whether the row above the data is a header, though none of its headings may be known."""
    # The meaning of 1 depends on its heading, so even a long heading counts here.
    is_over_answers = as_label(cell(first, column)) in ANSWERS
    return bool(cell(row, column)) and sum(map(bool, row)) > 1 and (_is_short(row) or is_over_answers)


def _is_title(rows: Sequence[Row], place: int) -> bool:
    """Whether a row such as 'Messages, March 2026' has a date, or is too narrow to head the rows below it."""
    row, below = rows[place], rows[place + 1 : place + TITLE_ROWS]
    if not _begins_as_a_title(row) or any(map(kind_of, row[1:])):
        return False
    is_narrow = len(below) > 1 and all(len(other) > len(row) for other in below)
    return is_narrow or any(_YEAR.search(name) for name in row)


def _begins_as_a_title(row: Row) -> bool:
    """A title names what the table holds in the plural, and a heading seldom does."""
    return kind_of(row[0]) in ("text", "comment") and plain(row[0]).endswith(("s", "en"))


def _is_short(row: Row) -> bool:
    return all(len(name) <= _HEADING_CHARACTERS for name in row)
