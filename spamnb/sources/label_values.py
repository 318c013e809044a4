"""Works out which values of a table's label column mean spam, and which ham."""

import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from spamnb.errors import SourceError
from spamnb.items import Label
from spamnb.sources.headings import kind_of
from spamnb.sources.request import TableOptions

_SPAM = ("spam", "junk", "спам")
_NOT = ("not", "non", "no", "kein", "pas", "não", "geen", "nie", "не")
_NOT_SPAM = [f"{negation}{joiner}{word}" for negation in _NOT for joiner in ("", " ", "-", "_") for word in _SPAM]
# These mean the same under any heading.
WORDS: dict[str, Label] = {
    **dict.fromkeys(_SPAM, "spam"),
    **dict.fromkeys(("ham", "legitimate", "legit", *_NOT_SPAM), "ham"),
}
_YES_AND_NO = {"1": "0", "1.0": "0.0", "true": "false", "yes": "no"}
# These mean what is given here only if the heading asks whether the row is spam.
ANSWERS: dict[str, Label] = {**dict.fromkeys(_YES_AND_NO, "spam"), **dict.fromkeys(_YES_AND_NO.values(), "ham")}
_MOST_SHOWN = 5
# A value in fewer rows than this share is a typing mistake, not a third class.
_TYPO_SHARE = 0.01


def as_label(text: str) -> str:
    """Normalise a cell so that it can be compared with the words for labels."""
    return unicodedata.normalize("NFKC", text[:100]).strip().rstrip(".").lower()


def known(options: TableOptions) -> dict[str, Label]:
    """Return the values that are known to be labels, each with its usual meaning."""
    if not options.spam_label:
        return WORDS | ANSWERS
    # With --spam-label 0, a 1 is no longer spam.
    noes = {answer: label for answer, label in ANSWERS.items() if label == "ham"}
    return WORDS | noes | dict.fromkeys(map(as_label, options.spam_label), "spam")


def counts(rows: Sequence[Sequence[str]], labels: dict[str, Label]) -> Counter[int]:
    """Count the cells of each column that are labels."""
    return Counter(
        column for row in rows if len(row) > 1 for column, value in enumerate(row) if as_label(value) in labels
    )


def meanings(
    cells: Counter[str], heading: str, column: str, options: TableOptions, *, is_only_a_check: bool
) -> dict[str, Label]:
    """Return what each label means, or raise SourceError if that is in doubt.

    `cells` counts the column's values, and `column` names it for the user. With `is_only_a_check` the file
    has a label of its own, so an unknown value makes only its own row be skipped.
    """
    values = Counter({value: count for value, count in cells.items() if value})
    if not values:
        if cells:
            raise SourceError(f"{column} is empty: fill in its labels, or choose another column with --label-column")
        return {}
    holds = f"{column} holds {shown(value for value, _ in values.most_common())}"
    if options.spam_label:
        labels = _as_named(values, known(options), holds, options)
    else:
        labels = known(options)
        _require_known(values, labels, holds, heading, options)
    if is_only_a_check:
        return labels
    if not options.spam_label and (unknown := _further_classes(values, labels)):
        spam = [value for value in values if labels.get(value) == "spam"]
        example = f", as in --spam-label {shlex.quote(spam[0])}" if spam else ""
        raise SourceError(
            f"{holds}, and the meaning of {shown(unknown)} is not known. "
            f"Name each value that means spam with its own --spam-label{example}"
        )
    # Some people mark only the spam, and mean the empty cells as ham.
    if len(values) == 1 and _is_a_class(cells[""], cells.total()):
        raise SourceError(
            f"{column} holds only {shown(values)}, and is empty in {cells['']:,} rows. Fill in those rows, "
            f"or learn only the labelled rows by giving the file to --{labels[next(iter(values))]}"
        )
    return labels


def shown(values: Iterable[str]) -> str:
    """List the first few values for the user."""
    quoted = [repr(value[:20]) for value in values]
    return ", ".join(quoted[:_MOST_SHOWN]) + (" and more" if len(quoted) > _MOST_SHOWN else "")


def _as_named(values: Counter[str], labels: dict[str, Label], holds: str, options: TableOptions) -> dict[str, Label]:
    others = [value for value, _ in values.most_common() if labels.get(value) != "spam"]
    if not values.keys() & set(map(as_label, options.spam_label)) and _further_classes(values, labels):
        raise SourceError(f"{holds}, but not {shown(options.spam_label)}: check --spam-label and --label-column")
    # Beside 'ham', a value such as 'phishing' or 'unsure' must not become ham just because it is common.
    if any(value in WORDS for value in others):
        return labels
    return labels | dict.fromkeys(others[:1], "ham")


def _require_known(
    values: Counter[str], labels: dict[str, Label], holds: str, heading: str, options: TableOptions
) -> None:
    if values.keys() & ANSWERS.keys() and not _yes_means_spam(values, heading, options):
        raise SourceError(f"{holds}. {_question_about_answers(values, labels, heading)}")
    if not values.keys() & labels.keys():
        raise SourceError(
            f"{holds}: say which value means spam with --spam-label, or choose another column with --label-column"
        )


def _question_about_answers(values: Counter[str], labels: dict[str, Label], heading: str) -> str:
    """Ask the user which of 1 and 0, or of yes and no, means spam."""
    if kind_of(heading) == "wanted":
        yes, no = next(pair for pair in _YES_AND_NO.items() if values.keys() & pair)
        return f"Its heading suggests that {yes!r} means ham. If so, confirm that with --spam-label {no}"
    choices = " or ".join(f"--spam-label {shlex.quote(value)}" for value in sorted(values) if value in labels)
    return f"Say which value means spam with {choices}, or choose another column with --label-column"


def _yes_means_spam(values: Counter[str], heading: str, options: TableOptions) -> bool:
    kind = kind_of(heading)
    if kind == "wanted":
        return False
    if kind in ("label", "category") or options.label_column:
        return True
    # Data sets that have no header use 1 for spam.
    return not heading and not values.keys() & {"true", "false", "yes", "no"}


def _further_classes(values: Counter[str], labels: dict[str, Label]) -> list[str]:
    """The values of unknown meaning that cannot be passed over as typing mistakes in a few rows."""
    unknown = Counter({value: count for value, count in values.most_common() if value not in labels})
    has_both = len({labels[value] for value in values if value in labels}) == 2
    if not has_both or 2 * unknown.total() > values.total():
        return list(unknown)
    return [value for value, count in unknown.items() if _is_a_class(count, values.total())]


def _is_a_class(count: int, rows: int) -> bool:
    return count > 1 and count >= _TYPO_SHARE * rows
