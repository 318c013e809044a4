"""The figures as lines for a terminal."""

import math
import textwrap
from collections.abc import Iterator
from itertools import pairwise

from spamnb.evaluation.metrics import Figures
from spamnb.evaluation.sections import Section, Table, details, mistakes, verdicts, weeks
from spamnb.util.display import bar, printable

_BAR_WIDTH = 20


def lines(figures: Figures) -> Iterator[str]:
    """Yield the lines of the report."""
    yield figures["method"]
    first = verdicts(figures), *weeks(figures, bars=True)
    for section in (*first, *details(figures), _histogram(figures["histogram"]), mistakes(figures)):
        yield ""
        yield section.title
        for place, table in enumerate(section.tables):
            if place:
                yield ""
            yield from _aligned(table)
        for heading, *rest in section.entries:
            yield f"  {printable(heading)}"
            yield from (f"      {printable(line)}" for line in rest)
        yield from textwrap.wrap(section.note, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)


def _histogram(histogram: Figures) -> Section:
    most = math.log1p(max(histogram["ham"] + histogram["spam"]))
    rows = [["probability", "ham", "", "spam", ""]]
    for (low, high), ham, spam in zip(pairwise(histogram["edges"]), histogram["ham"], histogram["spam"], strict=True):
        bars = [bar(math.log1p(count) / most, _BAR_WIDTH, mark) for count, mark in ((ham, "░"), (spam, "█"))]
        rows.append([f"{low:g} to {high:g}", f"{ham:,}", bars[0], f"{spam:,}", bars[1]])
    return Section("Score histogram (bars on a log scale)", [Table(rows)])


def _aligned(table: Table) -> Iterator[str]:
    rows = [list(map(printable, row)) for row in table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        cells = [first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))]
        yield f"  {'   '.join(cells)}".rstrip()
