"""classify --keep-columns: prints a table with each row's verdict in extra columns."""

import csv
import json
import math
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from spamnb.errors import SourceError
from spamnb.items import Item, Skip
from spamnb.sources.rows import RowItem, RowSkip
from spamnb.util.display import begins_a_formula, printable
from spamnb.verdict import Verdict

_ADDED = ("verdict", "probability", "log_odds", "reason")
_NUMBER = re.compile(r"[+-][0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?")
# What a terminal would act on. Tabs and line breaks are part of a cell's text.
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


class KeptColumns:
    """Pairs each row of a table with its verdict, and prints the table with both."""

    def __init__(self, output: str) -> None:
        self._is_json = output == "json"
        self._waiting: deque[Item | Skip] = deque()
        self._done: list[tuple[RowItem | RowSkip, Sequence[Any]]] = []

    def watch(self, items: Iterable[Item | Skip]) -> Iterator[Item | Skip]:
        """Yield the items unchanged, and remember each until its outcome is added."""
        for item in items:
            if isinstance(item, Item) and not isinstance(item, RowItem):
                raise SourceError(f"--keep-columns is for tables, but {item.source} is not a table")
            self._waiting.append(item)
            yield item

    def add(self, outcome: Verdict | Skip) -> None:
        """Take the outcome of the next item. As JSON, its row is printed at once."""
        item = self._waiting.popleft()
        if not isinstance(item, RowItem | RowSkip):
            return
        added = ("error", None, None, outcome.reason) if isinstance(outcome, Skip) else outcome[: len(_ADDED)]
        if self._is_json:
            own = item.row.fields or dict(
                zip(_keys(item.table.headings, len(item.row.cells)), item.row.cells, strict=False)
            )
            print(json.dumps(_plain(own) | dict(zip(_added_names(own), added, strict=True))))
        else:
            self._done.append((item, added))

    def finish(self) -> None:
        """Print the CSV, which must wait until now because the last row may be the widest."""
        if not self._done:
            return
        table = self._done[0][0].table
        if other := next((item for item, _ in self._done if item.table.headings != table.headings), None):
            raise SourceError(
                f"{other.source} has different columns from the first table: classify one table at a time"
            )
        width = max(len(table.headings), *(len(item.row.cells) for item, _ in self._done))
        headings = table.headings or _keys([], width)
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stream:
            if table.needs_byte_order_mark:
                stream.write("\ufeff")
            # Quoted, a cell cannot be split at another separator into one that begins a formula.
            rows = csv.writer(stream, delimiter=table.separator, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
            rows.writerow([*_cells(headings, width), *_added_names(headings)])
            for item, (*verdict, reason) in self._done:
                rows.writerow([*_cells(item.row.cells, width), *verdict, _as_text(reason)])


def _added_names(own: Iterable[str]) -> list[str]:
    """Our columns' names, all with a prefix if the table has one of them."""
    names, taken = list(_ADDED), {name.lower() for name in own}
    while taken.intersection(names):
        names = [f"spamnb_{name}" for name in names]
    return names


def _keys(headings: Sequence[str], width: int) -> list[str]:
    """A name for every column, no two alike."""
    keys: dict[str, None] = {}
    for number, heading in zip_longest(range(1, max(width, len(headings)) + 1), headings):
        key = heading or f"column_{number}"
        while key in keys:
            key += f"_{number}"
        keys[key] = None
    return list(keys)


def _cells(cells: Sequence[str], width: int) -> list[str]:
    return [*map(_as_text, cells), *[""] * (width - len(cells))]


def _as_text(cell: str) -> str:
    cell = _CONTROL.sub(lambda control: printable(control[0]), cell)
    return f"'{cell}" if begins_a_formula(cell) and not _NUMBER.fullmatch(cell) else cell


def _plain(value: Any) -> Any:
    """Convert a value to the types that JSON has. Parquet has more, and JSON has no NaN."""
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if value is None or isinstance(value, str | int) else str(value)
