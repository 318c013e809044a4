"""Each tested message's label and score, as a table that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path

from spamnb.engine import Classified
from spamnb.errors import SpamnbError
from spamnb.evaluation.corpus_index import Case
from spamnb.util.display import spreadsheet_cell

_HEADINGS = ("source", "label", "verdict", "probability", "log_odds", "sender", "subject")


def check_target(path: Path) -> None:
    """Raise unless the path is new, empty or holds earlier predictions, so that a typo overwrites nothing."""
    if not path.parent.is_dir():
        raise SpamnbError(f"--predictions: the folder {path.parent} does not exist")
    if path.is_file():
        headings = _separator(path).join(_HEADINGS).encode()
        with path.open("rb") as stream:
            if stream.read(len(headings)) not in (b"", headings):
                raise SpamnbError(
                    f"--predictions: {path} exists and does not hold predictions, so it was left alone. Name a new file"
                )


def write(path: Path, judged: Iterable[Classified], cases: Mapping[str, Case]) -> None:
    """Write the predictions as CSV, or as TSV if the name ends in .tsv."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        table = csv.writer(stream, delimiter=_separator(path), quoting=csv.QUOTE_NONNUMERIC)
        stream.write(_separator(path).join(_HEADINGS) + "\r\n")
        for source, label, verdict in judged:
            name, sender, subject = map(spreadsheet_cell, (source, cases[source].sender, cases[source].subject))
            table.writerow((name, label, verdict.label, verdict.probability, verdict.log_odds, sender, subject))


def _separator(path: Path) -> str:
    return "\t" if path.suffix.lower() == ".tsv" else ","
