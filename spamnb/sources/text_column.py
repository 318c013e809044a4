"""Works out which column of a table holds the messages."""

import re
from collections import Counter
from collections.abc import Sequence

from spamnb.errors import SourceError
from spamnb.sources.headings import cell, kind_of, listed, plain

Row = list[str]

_ADDRESS = re.compile(r"[^\s@]{1,64}@[^\s@]{1,255}|[^<>\n]{0,80}<[^\s@]{1,64}@[^\s@]{1,255}>")
_SENDER_HEADINGS = ("author", "sender", "from", "absender", "auteur", "autor")
# These may head whole messages, but also addresses, hashes of addresses, or answers such as yes and no.
_CONTACT_HEADINGS = ("email", "emails", "mail", "mails", "sms")
# Two words, or two letters of a script that has no spaces: Thai, Lao, Burmese, Khmer, Japanese or Chinese.
_WORDS = re.compile(r"[^\W\d_]\S*+\s[\W\d_]*+[^\W\d_]|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{2}")
_LONGEST_ID = 255
_MOST_CHOICES, _LONGEST_CHOICE = 9, 40
# In fewer rows than this, real messages may all be single words.
_ENOUGH_ROWS = 5


def find(headings: Row, data: Sequence[Row], labels: Sequence[int]) -> int:
    """Return the text column, which is none of the `labels` columns. Raise SourceError if it is in doubt."""
    sizes: Counter[int] = Counter(dict.fromkeys(range(len(headings)), 0))
    for row in data:
        sizes.update({column: len(value) for column, value in enumerate(row) if any(map(str.isalpha, value))})
    ranked = [c for c, _ in sizes.most_common() if c not in labels and not _holds_addresses(headings, data, c)]
    if any(_is_headed_as_text(headings, column) and _holds_prose(data, column) for column in ranked):
        ranked = [c for c in ranked if not _has_contact_heading(headings, c) or _holds_prose(data, c)]
    texts, comments = ([c for c in ranked if kind_of(cell(headings, c)) == kind] for kind in ("text", "comment"))
    by_priority = (
        [column for column in texts if sizes[column]],
        [column for column in comments if sizes[column]],
        texts + comments,
        [column for column in ranked if sizes[column] or not data],
    )
    likeliest = next(filter(None, by_priority), None)
    if not likeliest or plain(cell(headings, likeliest[0])) in _SENDER_HEADINGS:
        raise SourceError("no column seems to hold the messages: name the right one with --text-column")
    best, *equals = likeliest
    rivals = [c for c in equals if sizes[best] < 2 * sizes[c] and plain(cell(headings, best)) != "text"]
    if rivals := rivals or _rivals_by_values(headings, data, best, {c: sizes[c] for c in ranked}):
        both = listed(sorted([best, rivals[0]]), headings)
        raise SourceError(f"{both} could each hold the text: choose one with --text-column")
    if _has_contact_heading(headings, best) and len(data) >= _ENOUGH_ROWS and not _holds_prose(data, best):
        raise SourceError(
            f"{listed([best], headings)} does not seem to hold messages: name the right column with --text-column"
        )
    return best


def _rivals_by_values(headings: Row, data: Sequence[Row], best: int, sizes: dict[int, int]) -> list[int]:
    """Return the other columns whose values look at least as much like messages as those of `best`."""
    others = [
        column
        for column, size in sizes.items()
        if size and column != best and plain(cell(headings, column)) not in ("subject", *_SENDER_HEADINGS)
        # A column with no heading and with gaps may be only the rest of texts that have an unquoted comma.
        if cell(headings, column) or len(_filled(data, column)) == len(data) >= _ENOUGH_ROWS
    ]
    is_contact = _has_contact_heading(headings, best)
    if not _holds_prose(data, best):
        # A clear heading is enough for a few short messages, such as 'Ok'.
        if len(data) < _ENOUGH_ROWS and _is_headed_as_text(headings, best) and not is_contact:
            return [c for c in others if _is_headed_as_text(headings, c) and _holds_prose(data, c)]
        return [c for c in others if _holds_prose(data, c) or (is_contact and _is_headed_as_text(headings, c))]
    return [c for c in others if is_contact and sizes[best] < 2 * sizes[c] and _holds_prose(data, c)]


def _is_headed_as_text(headings: Row, column: int) -> bool:
    return kind_of(cell(headings, column)) in ("text", "comment")


def _has_contact_heading(headings: Row, column: int) -> bool:
    return plain(cell(headings, column)) in _CONTACT_HEADINGS


def _filled(data: Sequence[Row], column: int) -> list[str]:
    return [value for row in data if (value := cell(row, column))]


def _holds_prose(data: Sequence[Row], column: int) -> bool:
    """Whether a column holds free text, as opposed to IDs, single words or a few fixed phrases such as 'not given'."""
    values = _filled(data, column)
    distinct = set(values)
    if len(distinct) <= min(_MOST_CHOICES, len(values) / 2) and all(len(v) <= _LONGEST_CHOICE for v in distinct):
        return False
    return 2 * sum(len(value) > _LONGEST_ID or bool(_WORDS.search(value)) for value in values) >= len(values)


def _holds_addresses(headings: Row, data: Sequence[Row], column: int) -> bool:
    """Whether a column holds mail addresses. Under a heading such as 'text', they are the messages."""
    is_contact = _has_contact_heading(headings, column)
    if _is_headed_as_text(headings, column) and not is_contact:
        return False
    if not (values := _filled(data, column)):
        return is_contact and bool(data) and plain(cell(headings, column)) != "sms"
    return 2 * sum(bool(_ADDRESS.fullmatch(value)) for value in values) > len(values)
