"""A table's rows as its file holds them, before any column has a meaning."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spamnb.items import Item, Skip


@dataclass
class Table:
    headings: list[str] = field(default_factory=list)
    """Those of JSON Lines grow as later rows bring new keys."""
    separator: str = ","
    needs_byte_order_mark: bool = False
    """It was saved otherwise than as plain UTF-8, so its owner's spreadsheet may not expect that."""


class Row(NamedTuple):
    number: int
    """The line on which it begins; in a file without lines, its place from 1."""
    cells: list[str]
    fault: str = ""
    """Why it cannot be split into cells. Its text is then its only cell."""
    fields: dict[str, Any] | None = None
    """In JSON and Parquet, the row with its own types."""


class RowItem(Item):
    """A message that remembers its row, so that the table can be given back."""

    table: Table
    row: Row


class RowSkip(Skip):
    table: Table
    row: Row
