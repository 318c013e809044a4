"""A table's rows as its file holds them, before any column has a meaning."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spamnb.items import Item, Skip


@dataclass
class Table:
    """What is needed to write a table back in its own form."""

    headings: list[str] = field(default_factory=list)
    """Those of JSON Lines grow as later rows bring new keys."""
    separator: str = ","
    needs_byte_order_mark: bool = False
    """Whether the file was not plain UTF-8, in which case its owner's spreadsheet may need the mark to read ours."""


class Row(NamedTuple):
    """One row of a table, split into cells."""

    number: int
    """The line on which it begins; in a file without lines, its place from 1."""
    cells: list[str]
    fault: str = ""
    """Why it cannot be split into cells. Its text is then its only cell."""
    fields: dict[str, Any] | None = None
    """In JSON and Parquet, the row with its own types."""


class RowItem(Item):
    """A message that remembers its row, so that --keep-columns can print it."""

    table: Table
    row: Row


class RowSkip(Skip):
    """A skipped message that remembers its row, as `RowItem` does."""

    table: Table
    row: Row
