"""Works out which column of a table holds the labels."""

import re
from collections import Counter
from collections.abc import Sequence

from spamnb.errors import SourceError
from spamnb.sources import label_values
from spamnb.sources.headings import cell, kind_of, listed, plain
from spamnb.sources.label_values import ANSWERS, WORDS, as_label
from spamnb.sources.request import TableOptions

Row = list[str]

_MOST_CLASSES = 9
# Headings for a person's own judgement. Beside one of these, even 'label' may head a filter's output.
_TRUTH = re.compile(r"(?:ground)?truth|ytrue|(?:human|manual|actual|correct(?:ed)?|gold|true)(?:label|class|verdict)?")
# Headings that any filter's output may have too, although `kind_of` takes them for labels.
_UNCLEAR = re.compile(r"target|y|marked\w+|\w+(?:flag|status)|(?!spam|junk|class)\w+labels?(?:num|id|text|name|\d)?")
# Headings for some other fact about a message, whose 1 and 0 are not labels.
_OTHER_FACT = re.compile(
    r"(?:has|contains|num)\w+|\w+count|(?:is|was)?(?:read|unread|seen|starred|answered|html|links?|urls?|attachments?)"
)
# Values that judge a message, besides the known labels and the words that `kind_of` calls 'wanted'.
_JUDGEMENTS = frozenset(("y", "n", "t", "f", "-1", "bad", "scam", "phishing", "rejected", "blocked", "unwanted"))


def candidates(headings: Row, data: Sequence[Row], options: TableOptions) -> list[int]:
    """Return the columns that are most likely to hold the labels. A heading counts for more than the values."""

    def headed(kind: str) -> list[int]:
        return [column for column, heading in enumerate(headings) if kind_of(heading) == kind]

    counts = label_values.counts(data, label_values.known(options))
    words = WORDS.keys() | (set(map(as_label, options.spam_label)) - ANSWERS.keys())
    values = {column: _values(data, column) for column in sorted(counts)}
    worded = [column for column in values if values[column].keys() & words]
    holding = [column for column in values if _holds_labels(values[column], counts[column], column in worded, options)]
    # Among columns that agree, prefer the one that says 'spam' and 'ham' to one of 1 and 0.
    holding.sort(key=lambda column: column not in worded)
    labels, categories, predictions = headed("label"), headed("category"), headed("prediction")
    by_priority = (
        [column for column in holding if column in labels],
        labels,
        [column for column in holding if column in categories or (column in worded and column not in predictions)],
        [column for column in holding if column in headed("wanted")],
        categories,
        [column for column in holding if column not in predictions],
        holding,
    )
    return next(filter(None, by_priority), [])


def choose(headings: Row, data: Sequence[Row], options: TableOptions, best: list[int], has_label: bool) -> int | None:
    """Return the label column among the `best` candidates, or raise SourceError if it is in doubt.

    If the whole file `has_label`, the table needs no label column, and the result may be None.
    """
    if has_label:
        best = [column for column in best if _may_contradict(headings, data, options, column)]
        if not best:
            return None
    if not best:
        raise SourceError(
            "no column seems to hold labels (spam/ham, 1/0, true/false or yes/no). Name the column with "
            "--label-column and its spam value with --spam-label, or give the whole file to --ham or --spam"
        )
    columns = best + _rivals(headings, data, options, best)
    labels = label_values.known(options)
    written = ([as_label(cell(row, column)) for row in data] for column in columns)
    if len({tuple(labels.get(value, value) for value in values) for values in written}) > 1:
        raise SourceError(
            f"{listed(sorted(columns), headings)} could each hold the labels: choose one with --label-column"
        )
    if kind_of(cell(headings, best[0])) == "prediction":
        raise SourceError(
            f"{listed(best[:1], headings)} seems to hold a filter's predictions, not true labels. "
            "To use it anyway, name it with --label-column"
        )
    return best[0]


def _rivals(headings: Row, data: Sequence[Row], options: TableOptions, best: list[int]) -> list[int]:
    """Return the other columns that may hold the true labels, and so must agree with the `best` ones."""
    is_clear = any(_is_clear(cell(headings, column)) for column in best)
    rivals = []
    for column, heading in enumerate(headings):
        name = plain(heading)
        if column in best or not name or _OTHER_FACT.fullmatch(name):
            continue
        if kind_of(heading) in ("text", "comment", "prediction"):
            continue
        values = _values(data, column)
        del values[""]
        if _TRUTH.fullmatch(name):
            is_rival = 0 < len(values) <= _MOST_CLASSES or _look_like_labels(values, options)
        else:
            is_rival = not is_clear and _look_like_labels(values, options)
        if is_rival:
            rivals.append(column)
    return rivals


def _is_clear(heading: str) -> bool:
    """Whether a heading such as 'label' or 'is_spam' leaves little doubt that its column holds the true labels."""
    name = plain(heading)
    return kind_of(heading) == "label" and bool(_TRUTH.fullmatch(name) or not _UNCLEAR.fullmatch(name))


def _look_like_labels(values: Counter[str], options: TableOptions) -> bool:
    """Whether the values judge messages, although their meaning may not be known, as with 'good' and 'bad'."""
    known = label_values.known(options).keys() | ANSWERS.keys() | _JUDGEMENTS
    judging = [value for value in values if value in known or kind_of(value) == "wanted"]
    is_worded = bool(set(judging) - ANSWERS.keys())
    return bool(judging) and _holds_labels(values, sum(values[value] for value in judging), is_worded, options)


def _values(data: Sequence[Row], column: int) -> Counter[str]:
    return Counter(as_label(cell(row, column)) for row in data if len(row) > 1)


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
