"""Works out from a table's first rows where its header, text and labels are."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spamnb.errors import SourceError
from spamnb.items import Label
from spamnb.sources.request import TableOptions

Row = list[str]

_WORDS: dict[str, Label] = {
    **dict.fromkeys(("spam", "1", "1.0", "true", "yes"), "spam"),
    **dict.fromkeys(("ham", "0", "0.0", "false", "no"), "ham"),
}
_LABEL_HEADING = re.compile(r"(?:is)?spam\w*|\w*labels?\w*|class|category|target|type|v1|y")
_INVERTED_HEADING = re.compile(r"(?:is)?(?:ham|legit\w*|notspam|nonspam|good)")
_TEXT_HEADING = re.compile(r"(?:e?mail|sms|message|raw)?(?:texts?|messages?|body|contents?)|e?mails?|sms|msg|v2")
_TITLE_ROWS = 20
_HEADING_CHARACTERS = 40


class Layout(NamedTuple):
    """Which columns of a table hold the text, subject and label, and what each label means."""

    header: int
    """The header's place among the rows that are not empty; -1 if there is none."""
    headings: Row
    text: int
    subject: int | None
    label: int | None
    labels: dict[str, Label]


def cell(row: Row, column: int) -> str:
    """Return a cell without surrounding spaces, or '' if the row is too short."""
    return row[column].strip() if column < len(row) else ""


def as_label(text: str) -> str:
    """Normalise a cell so that it can be compared with the words for labels."""
    return unicodedata.normalize("NFKC", text[:100]).strip().rstrip(".").lower()


def label_words(options: TableOptions) -> dict[str, Label]:
    """Return the words that are known to be labels, each with its meaning."""
    named = {as_label(word) for word in options.spam_label}
    if not named:
        return _WORDS
    # With --spam-label 0, a 1 is no longer spam.
    plain = {word: label for word, label in _WORDS.items() if label == "ham" or word == "spam"}
    return plain | dict.fromkeys(named, "spam")


def label_counts(rows: Sequence[Row], words: dict[str, Label]) -> Counter[int]:
    """Count the cells of each column that are labels."""
    return Counter(
        column for row in rows if len(row) > 1 for column, value in enumerate(row) if as_label(value) in words
    )


def find(rows: Sequence[Row], options: TableOptions, *, needs_labels: bool) -> Layout:
    """Work out the layout of rows that may begin with titles and a header."""
    header = _header(rows, options, label_words(options))
    columns = under(rows[header] if header >= 0 else [], rows[header + 1 :], options, needs_labels=needs_labels)
    return columns._replace(header=header)


def under(headings: Row, data: Sequence[Row], options: TableOptions, *, needs_labels: bool) -> Layout:
    """Work out the layout of data rows whose headings are already known."""
    words = label_words(options)
    try:
        label = _label_column(headings, data, options, words)
    except SourceError:
        if needs_labels or options.label_column:
            raise
        label = None
    if label is not None and options.spam_label:
        values = Counter(as_label(cell(row, label)) for row in data)
        others = [value for value, _ in values.most_common() if value and words.get(value) != "spam"]
        words = words | dict.fromkeys(others[:1], "ham")
    text = _text_column(headings, data, options, label)
    subject = next(
        (column for column, name in enumerate(headings) if _plain(name) == "subject" and column != text), None
    )
    return Layout(-1, headings, text, subject, label, words)


def is_header(row: Row, options: TableOptions) -> bool:
    """Whether a row names a column that we know, or that the user has named."""
    given = options.text_column, options.label_column
    named = {_plain(name) for name in given if name is not None and not name.isdigit()}
    names = [_plain(name) for name in row if len(name) <= _HEADING_CHARACTERS]
    if len(names) < len(row):
        return False
    if named:
        return named <= set(names)
    return any(_TEXT_HEADING.fullmatch(name) for name in names)


def _header(rows: Sequence[Row], options: TableOptions, words: dict[str, Label]) -> int:
    top = rows[:_TITLE_ROWS]
    counts = label_counts(rows, words)
    # A column may be headed "spam", so only a label with no heading beside it begins the data.
    column = counts.most_common(1)[0][0] if counts else None
    for place, row in enumerate(top):
        is_labelled = column is not None and as_label(cell(row, column)) in words
        if is_header(row, options) and (not is_labelled or _is_spam_heading(rows[place:], column or 0)):
            if place + 1 == len(top) or len(row) > 1 or not is_header(top[place + 1], options):
                return place
        elif is_labelled:
            if _is_spam_heading(rows[place:], column or 0):
                return place
            above = rows[place - 1] if place else []
            is_short = all(len(name) <= _HEADING_CHARACTERS for name in above)
            return place - 1 if is_short and cell(above, column or 0) and sum(map(bool, above)) > 1 else -1
    return -1


def _is_spam_heading(rows: Sequence[Row], column: int) -> bool:
    """Whether the first row's 'spam' or 'ham' stands over a column of 1 and 0, or the like."""
    values = [as_label(cell(row, column)) for row in rows]
    below = set(values[1:]) & _WORDS.keys()
    return values[0] in ("spam", "ham") and bool(below) and not below & {"spam", "ham"}


def _label_column(headings: Row, data: Sequence[Row], options: TableOptions, words: dict[str, Label]) -> int | None:
    if options.label_column:
        candidates = [_named(options.label_column, "--label-column", headings, data)]
    else:
        counts = label_counts(data, words)
        headed = [column for column, name in enumerate(headings) if _LABEL_HEADING.fullmatch(_plain(name))]
        candidates = [column for column in sorted(counts) if _holds_labels(data, column, counts[column], options)]
        worded = [c for c in candidates if any(as_label(cell(row, c)) in ("ham", "spam") for row in data)]
        candidates = worded or [c for c in candidates if c in headed] or candidates or headed[:1]
    readings = {tuple(words.get(as_label(cell(row, column))) for row in data) for column in candidates}
    if len(readings) > 1:
        raise SourceError(f"{_listed(candidates, headings)} could each hold the labels: choose with --label-column")
    if not candidates:
        return None
    values = Counter(as_label(cell(row, candidates[0])) for row in data)
    if data and not values.keys() & words.keys():
        shown = ", ".join(repr(value[:20]) for value, _ in values.most_common(4))
        raise SourceError(f"{_listed(candidates[:1], headings)} holds {shown}: say which means spam with --spam-label")
    is_inverted = _INVERTED_HEADING.fullmatch(_plain(cell(headings, candidates[0])))
    if is_inverted and not options.spam_label and not values.keys() & {"ham", "spam"}:
        raise SourceError(
            f"in {_listed(candidates[:1], headings)}, 1 may mean ham: say what means spam with --spam-label"
        )
    return candidates[0]


def _holds_labels(data: Sequence[Row], column: int, labels: int, options: TableOptions) -> bool:
    values = Counter(as_label(cell(row, column)) for row in data if len(row) > 1)
    # Row numbers begin with 0 and 1 too.
    if values.keys() >= {"1", "2"} and max(values.values()) == 1:
        return False
    return 2 * labels >= values.total() or (bool(options.spam_label) and len(values) < 10)


def _text_column(headings: Row, data: Sequence[Row], options: TableOptions, label: int | None) -> int:
    if options.text_column:
        return _named(options.text_column, "--text-column", headings, data)
    sizes: Counter[int] = Counter(dict.fromkeys(range(len(headings)), 0))
    for row in data:
        sizes.update({column: len(value) for column, value in enumerate(row) if any(map(str.isalpha, value))})
    ranked = [column for column, _ in sizes.most_common() if column != label]
    headed = [column for column in ranked if _TEXT_HEADING.fullmatch(_plain(cell(headings, column)))]
    if not ranked or (data and not headed and not sizes[ranked[0]]):
        raise SourceError("no column holds text: name one with --text-column")
    if not headed and len(ranked) > 1 and sizes[ranked[0]] < 2 * sizes[ranked[1]]:
        raise SourceError(
            f"{_listed(sorted(ranked[:2]), headings)} could each hold the text: choose with --text-column"
        )
    return (headed or ranked)[0]


def _named(name: str, flag: str, headings: Row, data: Sequence[Row]) -> int:
    for column, heading in enumerate(headings):
        if _plain(heading) == _plain(name):
            return column
    width = max(map(len, [headings, *data]))
    if name.isdecimal() and 1 <= int(name) <= width:
        return int(name) - 1
    known = f"one of {', '.join(repr(heading) for heading in headings if heading)}, or " if headings else ""
    raise SourceError(f"it has no column {name!r}: give {flag} {known}a number from 1 to {width}")


def _listed(columns: Sequence[int], headings: Row) -> str:
    return " and ".join(f"column {cell(headings, c)!r}" if cell(headings, c) else f"column {c + 1}" for c in columns)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())
