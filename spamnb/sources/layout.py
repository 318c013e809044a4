"""Works out from a table's headings and first rows which columns hold its text and labels."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spamnb.errors import SourceError
from spamnb.sources import label_values
from spamnb.sources.headings import cell, kind_of, listed, named, plain
from spamnb.sources.label_values import ANSWERS, WORDS, as_label
from spamnb.sources.request import TableOptions

Row = list[str]

_ADDRESS = re.compile(r"[^\s@]{1,64}@[^\s@]{1,255}|[^<>\n]{0,80}<[^\s@]{1,64}@[^\s@]{1,255}>")
_SENDER_HEADINGS = ("author", "sender", "from", "absender", "auteur", "autor")
_MOST_CLASSES = 9


class Layout(NamedTuple):
    """Which columns of a table hold the text, subject and label."""

    headings: Row
    text: int
    subject: int | None
    label: int | None


def find(headings: Row, data: Sequence[Row], options: TableOptions, *, labelled: bool, has_label: bool) -> Layout:
    """Work out the layout, or raise SourceError if it is in doubt.

    Labels matter only if `labelled`, and the table need not hold any if the whole file `has_label`.
    """
    if options.label_column:
        candidates = [named(options.label_column, "--label-column", headings, data)]
    else:
        candidates = _label_candidates(headings, data, options)
    text = _text_column(headings, data, options, candidates)
    if labelled and not options.label_column:
        if has_label:
            candidates = [column for column in candidates if _may_contradict(headings, data, options, column)]
        elif not candidates:
            raise SourceError(
                "no column holds labels (spam/ham, 1/0, true/false, yes/no): name it with --label-column "
                "and --spam-label, or give the file to --ham or --spam"
            )
        _require_one_reading(headings, data, options, candidates)
    subject = next(
        (column for column, name in enumerate(headings) if plain(name) == "subject" and column != text), None
    )
    return Layout(headings, text, subject, candidates[0] if candidates else None)


def _values(data: Sequence[Row], column: int) -> Counter[str]:
    return Counter(as_label(cell(row, column)) for row in data if len(row) > 1)


def _label_candidates(headings: Row, data: Sequence[Row], options: TableOptions) -> list[int]:
    """The columns with the best claim to hold the labels. A heading outranks the values."""

    def headed(kind: str) -> list[int]:
        return [column for column, heading in enumerate(headings) if kind_of(heading) == kind]

    counts = label_values.counts(data, label_values.known(options))
    words = WORDS.keys() | (set(map(as_label, options.spam_label)) - ANSWERS.keys())
    values = {column: _values(data, column) for column in sorted(counts)}
    worded = [column for column in values if values[column].keys() & words]
    holding = [column for column in values if _holds_labels(values[column], counts[column], column in worded, options)]
    # Of columns that agree, the one in words is taken.
    holding.sort(key=lambda column: column not in worded)
    labels, categories, predictions = headed("label"), headed("category"), headed("prediction")
    claims = (
        [column for column in holding if column in labels],
        labels,
        [column for column in holding if column in categories or (column in worded and column not in predictions)],
        [column for column in holding if column in headed("wanted")],
        categories,
        [column for column in holding if column not in predictions],
        holding,
    )
    return next(filter(None, claims), [])


def _holds_labels(values: Counter[str], labels: int, is_worded: bool, options: TableOptions) -> bool:
    # Row numbers begin with 0 and 1 too.
    if values.keys() >= {"1", "2"} and max(values.values()) == 1:
        return False
    has_few_values = len(values) <= _MOST_CLASSES and (len(values) < values.total() or bool(options.spam_label))
    return 2 * labels >= values.total() or (has_few_values and (is_worded or bool(options.spam_label)))


def _may_contradict(headings: Row, data: Sequence[Row], options: TableOptions, column: int) -> bool:
    """Whether a column's labels must be checked against the one that the whole file was given."""
    heading, values = cell(headings, column), _values(data, column).keys() - {""}
    if kind_of(heading) == "prediction" or not values & label_values.known(options).keys():
        return False
    if options.spam_label or values & WORDS.keys():
        return True
    if kind_of(heading) == "wanted" or not heading:
        return len(values) > 1 or (not heading and values <= {"0", "1"})
    return kind_of(heading) in ("label", "category")


def _require_one_reading(headings: Row, data: Sequence[Row], options: TableOptions, candidates: list[int]) -> None:
    labels = label_values.known(options)
    written = ([as_label(cell(row, column)) for row in data] for column in candidates)
    if len({tuple(labels.get(value, value) for value in values) for values in written}) > 1:
        raise SourceError(
            f"{listed(sorted(candidates), headings)} could each hold the labels: choose with --label-column"
        )
    if candidates and kind_of(cell(headings, candidates[0])) == "prediction":
        raise SourceError(
            f"{listed(candidates[:1], headings)} seems to hold a filter's guesses: "
            "to take them as labels, name it with --label-column"
        )


def _text_column(headings: Row, data: Sequence[Row], options: TableOptions, labels: list[int]) -> int:
    if options.text_column:
        return named(options.text_column, "--text-column", headings, data)
    sizes: Counter[int] = Counter(dict.fromkeys(range(len(headings)), 0))
    for row in data:
        sizes.update({column: len(value) for column, value in enumerate(row) if any(map(str.isalpha, value))})
    ranked = [c for c, _ in sizes.most_common() if c not in labels and not _holds_addresses(headings, data, c)]
    texts, comments = ([c for c in ranked if kind_of(cell(headings, c)) == kind] for kind in ("text", "comment"))
    claims = (
        [column for column in texts if sizes[column]],
        [column for column in comments if sizes[column]],
        texts + comments,
        [column for column in ranked if sizes[column] or not data],
    )
    best = next(filter(None, claims), None)
    if not best or plain(cell(headings, best[0])) in _SENDER_HEADINGS:
        raise SourceError("no column holds text: name one with --text-column")
    if len(best) > 1 and sizes[best[0]] < 2 * sizes[best[1]] and plain(cell(headings, best[0])) != "text":
        raise SourceError(f"{listed(sorted(best[:2]), headings)} could each hold the text: choose with --text-column")
    return best[0]


def _holds_addresses(headings: Row, data: Sequence[Row], column: int) -> bool:
    """A column headed 'email' may hold whole mails, or only their senders' addresses."""
    heading = cell(headings, column)
    may_be_addresses = plain(heading).removesuffix("s") in ("email", "mail")
    if kind_of(heading) in ("text", "comment") and not may_be_addresses:
        return False
    filled = [value for row in data if (value := cell(row, column))]
    if not filled:
        return may_be_addresses and bool(data)
    return 2 * sum(bool(_ADDRESS.fullmatch(value)) for value in filled) > len(filled)
