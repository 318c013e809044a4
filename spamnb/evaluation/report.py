"""Shows the figures as one self-contained HTML page with no scripts."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template

from spamnb.engine import Classified
from spamnb.evaluation.charts import charts
from spamnb.evaluation.metrics import Figures
from spamnb.evaluation.sections import Section, Table, details, mistakes, verdicts, weeks
from spamnb.util.display import printable


def page(judged: Sequence[Classified], figures: Figures) -> str:
    """Return the report's HTML."""
    drawn = (
        f'<figure><figcaption>{title}</figcaption><img alt="{title}" '
        f'src="data:image/svg+xml;base64,{b64encode(svg).decode()}"></figure>'
        for title, svg in charts(judged, figures).items()
    )
    return Template(files("spamnb.evaluation").joinpath("report.html").read_text()).substitute(
        method=_text(figures["method"]),
        verdicts=_section(verdicts(figures)),
        charts="\n".join(drawn),
        sections="\n".join(map(_section, (mistakes(figures), *weeks(figures, bars=False), *details(figures)))),
    )


def _section(section: Section) -> str:
    tables = "".join(map(_table, section.tables))
    entries = "".join(
        f"<dt>{_text(heading)}</dt>{''.join(f'<dd>{_text(line)}</dd>' for line in rest)}"
        for heading, *rest in section.entries
    )
    body = f"<dl>{entries}</dl>" if entries else f"<div>{tables}</div>"
    return f"<section><h2>{_text(section.title)}</h2>{body}<p>{_text(section.note)}</p></section>"


def _table(table: Table) -> str:
    rows = []
    for place, row in enumerate(table.rows):
        tag = "th" if table.has_headings and not place else "td"
        rows.append(f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in row)}</tr>")
    return f"<table>{''.join(rows)}</table>"


def _text(text: str) -> str:
    return escape(printable(text))
