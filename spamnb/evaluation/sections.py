"""The figures as titled tables, which the terminal and the HTML report both show."""

from collections.abc import Sequence
from typing import NamedTuple

from spamnb.evaluation.metrics import VERDICTS, Figures
from spamnb.items import LABELS
from spamnb.util.display import bar

_BAR_WIDTH = 10


class Table(NamedTuple):
    """Rows of cells that are already formatted as text."""

    rows: list[list[str]]
    has_headings: bool = True


class Section(NamedTuple):
    """One titled part of a report."""

    title: str
    tables: list[Table]
    note: str = ""
    entries: Sequence[Sequence[str]] = ()
    """A list of things that take a few lines each."""


def verdicts(figures: Figures) -> Section:
    """Return the section on the verdicts that a user would have got, with the cut-offs in force."""
    counts, cutoffs = figures["verdicts"], figures["cutoffs"]
    rows = []
    for key in ("spam_seen", "ham_lost", "ham_doubted"):
        name, share, interval = _rate(key.replace("_", " "), counts[key])
        rows.append([name, share, f"{counts[key]['count']:,} of {counts[key]['of']:,}", interval])
    title = f"Verdicts, with ham up to {cutoffs['ham']:g} and spam from {cutoffs['spam']:g}"
    note = "Spam is seen unless it is called spam. Ham is lost if it is called spam, and doubted if it is unsure."
    if rate := cutoffs.get("false_positive_rate"):
        note += f" The spam cut-off is the last that the model found for a false-positive rate of {rate:g}."
    return Section(title, [Table(rows, False), _matrix(counts["confusion_matrix"], VERDICTS)], note)


def weeks(figures: Figures, *, bars: bool) -> list[Section]:
    """Return the week-by-week section, if the evaluation was online."""
    if "weeks" not in figures:
        return []
    rows = [["week of", "spam", "seen", *([""] if bars else []), "ham", "lost", "doubted"]]
    for week in figures["weeks"]:
        share = week["spam_seen"] / max(week["spam"], 1)
        seen = [f"{share:.0%}" if week["spam"] else "-"]
        if bars:
            seen.append(bar(share, _BAR_WIDTH, "█"))
        ham = [f"{week[key]:,}" for key in ("ham", "ham_lost", "ham_doubted")]
        rows.append([week["week"], f"{week['spam']:,}", *seen, *ham])
    return [Section("Week by week", [Table(rows)])]


def details(figures: Figures) -> list[Section]:
    """Return the sections on accuracy at 0.5, on ranking and calibration, and on any comparison of algorithms."""
    found = [_even_odds(figures), _ranking(figures)]
    if "comparison" in figures:
        found.append(_comparison(figures["comparison"]))
    return found


def mistakes(figures: Figures) -> Section:
    """Return the section that lists the most confident mistakes."""
    entries = [
        (
            " | ".join(filter(None, (mistake["sender"], mistake["subject"]))) or "(no sender or subject)",
            f"{mistake['label']} called {mistake['verdict']}, {mistake['probability']:.4f}: {mistake['source']}",
        )
        for mistake in figures["mistakes"]
    ]
    if not entries:
        return Section("Worst mistakes", [], "None: every test message is on the right side of 0.5.")
    return Section("Worst mistakes", [], "Read these: they are often mislabelled.", entries)


def _even_odds(figures: Figures) -> Section:
    classes = [
        [label, *(f"{scores[name]:.4f}" for name in ("precision", "recall", "f1")), f"{scores['support']:,}"]
        for label, scores in figures["classes"].items()
    ]
    rates = [
        [name, f"{figures[key]:.2%}", _interval(figures[f"{key}_interval"])]
        for name, key in (("accuracy", "accuracy"), ("false-positive rate", "false_positive_rate"))
    ]
    tables = [
        Table([["", "precision", "recall", "F1", "support"], *classes]),
        _matrix(figures["confusion_matrix"], LABELS),
        Table(rates, False),
    ]
    return Section("Forced to choose, at probability 0.5", tables)


def _ranking(figures: Figures) -> Section:
    ranking, wanted = figures["ranking"], figures["wanted"]
    low, high = ranking["one_minus_roca_percent_interval"]
    rows = [
        ["(1-ROCA)%", f"{ranking['one_minus_roca_percent']:.3f}", f"95%: {low:.3f} to {high:.3f}"],
        _rate("spam seen at 1% lost ham", ranking["spam_missed_at_1_percent_lost"]),
        _rate("spam seen at 0.1% lost ham", ranking["spam_missed_at_0.1_percent_lost"]),
        ["calibration error", f"{figures['calibration']['error']:.3f}", ""],
    ]
    note = (
        f"For a false-positive rate of {100 * wanted['false_positive_rate']:g}%, the lowest --spam-cutoff is "
        f"{wanted['spam_cutoff']:g}; {wanted['spam_missed']['rate']:.1%} of the spam falls below it."
    )
    if (ham := figures["classes"]["ham"]["support"]) < wanted["ham_needed"]:
        note += f" Do not rely on that: it takes {wanted['ham_needed']:,} test ham to tell, and there are {ham:,}."
    return Section("Ranking and calibration", [Table(rows, False)], note)


def _comparison(algorithms: dict[str, Figures]) -> Section:
    rows = [
        [
            name,
            f"{figures['ranking']['one_minus_roca_percent']:.3f}",
            f"{figures['accuracy']:.2%}",
            *(f"{figures['verdicts'][key]['count']:,}" for key in ("spam_seen", "ham_lost", "ham_doubted")),
            f"{figures['calibration']['error']:.3f}",
        ]
        for name, figures in algorithms.items()
    ]
    headings = ["", "(1-ROCA)%", "accuracy", "spam seen", "ham lost", "ham doubted", "calibration error"]
    return Section("Every algorithm on the same split", [Table([headings, *rows])])


def _matrix(counts: Figures, verdicts: tuple[str, ...]) -> Table:
    rows = [[f"is {label}", *(f"{counts[label][verdict]:,}" for verdict in verdicts)] for label in LABELS]
    return Table([["confusion matrix", *(f"called {verdict}" for verdict in verdicts)], *rows])


def _rate(name: str, rate: Figures) -> list[str]:
    return [name, f"{rate['rate']:.2%}", _interval(rate["interval"])]


def _interval(ends: list[float]) -> str:
    return f"95%: {ends[0]:.2%} to {ends[1]:.2%}"
