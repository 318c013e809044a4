"""Works out from a table's headings and first rows which columns hold its text and labels."""

from collections.abc import Sequence
from typing import NamedTuple

from spamnb.sources import label_column, text_column
from spamnb.sources.headings import named, plain
from spamnb.sources.request import TableOptions

Row = list[str]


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
        candidates = label_column.candidates(headings, data, options)
    if options.text_column:
        text = named(options.text_column, "--text-column", headings, data)
    else:
        text = text_column.find(headings, data, candidates)
    label = candidates[0] if candidates else None
    if labelled and not options.label_column:
        label = label_column.choose(headings, data, options, candidates, has_label)
    subject = next(
        (column for column, name in enumerate(headings) if plain(name) == "subject" and column != text), None
    )
    return Layout(headings, text, subject, label)
