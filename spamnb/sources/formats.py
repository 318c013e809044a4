"""Which kind of table a file is, by its name and its first bytes."""

import re

DELIMITED, JSON, PARQUET = "delimited", "JSON", "Parquet"
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")

_LABEL = rb'"?(?:ham|spam|[01]|true|false|yes|no)"?'
_HEADING = rb'"?(?:label|class|category|spam|text|message|v1|v2)"?'
# For a table without a known extension: two consecutive labelled rows, or a header row.
_DELIMITED_START = re.compile(
    rb'(?i)%(h)s[\t,;]%(h)s[\t,;]*\r?\n|(?:%(l)s\t[^\n]*+\n\s*+){2}|(?:"?(?:ham|spam)"?[,;][^\n]*+\n\s*+){2}'
    % {b"h": _HEADING, b"l": _LABEL}
)
# A wider header row names both a text and a label, and the next row has its separator.
_WIDE_HEADER = re.compile(
    rb'(?i)(?=[^\n,;\t]*+([,;\t]))(?=(?:%(any)s\1)*?"?(?:text|message|body|content|comment)"?(?:\1|\r?\n))'
    rb'(?=(?:%(any)s\1)*?"?(?:label|class|category|spam)"?(?:\1|\r?\n))(?:%(any)s\1)++%(any)s\r?\n[^\n]*?\1'
    % {b"any": rb'(?>"?[\w -]{0,40}"?)'}
)
_JSON_START = re.compile(rb'\s*+(?:\[\s*+)?\{\s*+"')
# Bare text may quote one object, so it takes a list of them, or two lines of them.
_JSON_ROWS = re.compile(rb'\s*+(?:\[\s*+|\{[^\r\n]*\}[ \t,]*+[\r\n]\s*+)\{\s*+"')


def table_kind(name: str, head: bytes, *, is_table: bool = False) -> str | None:
    """Return the kind of table that a file is, or None if it is not one.

    `name` is in lower case, and `is_table` means that the user has said that the file is a table.
    """
    # The magic number, and then the first field of a page header or of the footer.
    if head.startswith(b"PAR1\x15") or name.endswith(".parquet"):
        return PARQUET
    if name.endswith((".jsonl", ".ndjson", ".json")):
        return JSON
    head = as_utf8(head)
    if _JSON_ROWS.match(head) or (is_table and _JSON_START.match(head)):
        return JSON
    is_named = is_table or name.endswith((".csv", ".tsv", ".tab"))
    return DELIMITED if is_named or _DELIMITED_START.match(head) or _WIDE_HEADER.match(head) else None


def as_utf8(head: bytes) -> bytes:
    """Convert a file's first bytes to UTF-8 according to its byte order mark, and drop the mark."""
    return (
        head.decode("utf-16", "ignore").encode() if head.startswith(UTF16_MARKS) else head.removeprefix(b"\xef\xbb\xbf")
    )
