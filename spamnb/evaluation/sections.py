"""The figures as titled tables, which the terminal and the HTML report both show."""

from collections.abc import Sequence
from typing import NamedTuple

from spamnb.evaluation.metrics import VERDICTS, Figures
from spamnb.items import LABELS
from spamnb.util.display import bar

_BAR_WIDTH = 10
# The JSON keys of the three main figures, and their names for people.
_MAIN_FIGURES = {"spam_seen": "spam not caught", "ham_lost": "false positives", "ham_doubted": "unsure ham"}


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
    """Return the section on the verdicts that a user would have got, with the thresholds in force."""
    counts, cutoffs = figures["verdicts"], figures["cutoffs"]
    rows = []
    for key, name in _MAIN_FIGURES.items():
        _, share, interval = _rate(name, counts[key])
        rows.append([name, share, f"{counts[key]['count']:,} of {counts[key]['of']:,}", interval])
    title = f"Verdicts (ham threshold {cutoffs['ham']:g}, spam threshold {cutoffs['spam']:g})"
    note = (
        "Spam is not caught if it is called ham or unsure. A false positive is ham (wanted mail) that is called spam. "
        "The ranges are 95% confidence intervals."
    )
    if rate := cutoffs.get("false_positive_rate"):
        note += f" The spam threshold shown is the latest one chosen for a false-positive rate of {rate:g}."
    return Section(title, [Table(rows, False), _matrix(counts["confusion_matrix"], VERDICTS)], note)


def weeks(figures: Figures, *, bars: bool) -> list[Section]:
    """Return the week-by-week section, if the evaluation was online."""
    if "weeks" not in figures:
        return []
    rows = [["week of", "spam", "not caught", *([""] if bars else []), "ham", "false positives", "unsure ham"]]
    for week in figures["weeks"]:
        share = week["spam_seen"] / max(week["spam"], 1)
        not_caught = [f"{share:.0%}" if week["spam"] else "-"]
        if bars:
            not_caught.append(bar(share, _BAR_WIDTH, "█"))
        ham = [f"{week[key]:,}" for key in ("ham", "ham_lost", "ham_doubted")]
        rows.append([week["week"], f"{week['spam']:,}", *not_caught, *ham])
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
        return Section("Worst mistakes", [], "None: all test spam has a probability above 0.5, and no test ham does.")
    return Section(
        "Worst mistakes",
        [],
        "Check these messages. A bad mistake often means that a message has the wrong label.",
        entries,
    )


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
    return Section("With a single threshold of 0.5, and no unsure verdict", tables)


def _ranking(figures: Figures) -> Section:
    ranking, wanted = figures["ranking"], figures["wanted"]
    low, high = ranking["one_minus_roca_percent_interval"]
    rows = [
        ["(1-ROCA)%", f"{ranking['one_minus_roca_percent']:.3f}", f"95%: {low:.3f} to {high:.3f}"],
        _rate("spam not caught at 1% false positives", ranking["spam_missed_at_1_percent_lost"]),
        _rate("spam not caught at 0.1% false positives", ranking["spam_missed_at_0.1_percent_lost"]),
        ["calibration error", f"{figures['calibration']['error']:.3f}", ""],
    ]
    note = (
        "(1-ROCA)% is the share of ham and spam pairs that are ranked in the wrong order. "
        f"For a false-positive rate of {100 * wanted['false_positive_rate']:g}%, the lowest --spam-cutoff is "
        f"{wanted['spam_cutoff']:g}, and then {wanted['spam_missed']['rate']:.1%} of the spam is not caught."
    )
    if (ham := figures["classes"]["ham"]["support"]) < wanted["ham_needed"]:
        note += (
            f" Do not rely on that threshold: measuring such a rate needs {wanted['ham_needed']:,} ham messages, "
            f"and this test had {ham:,}."
        )
    return Section("Ranking and calibration", [Table(rows, False)], note)


def _comparison(algorithms: dict[str, Figures]) -> Section:
    rows = [
        [
            name,
            f"{figures['ranking']['one_minus_roca_percent']:.3f}",
            f"{figures['accuracy']:.2%}",
            *(f"{figures['verdicts'][key]['count']:,}" for key in _MAIN_FIGURES),
            f"{figures['calibration']['error']:.3f}",
        ]
        for name, figures in algorithms.items()
    ]
    headings = ["", "(1-ROCA)%", "accuracy", *_MAIN_FIGURES.values(), "calibration error"]
    return Section("Every algorithm on the same split", [Table([headings, *rows])])


def _matrix(counts: Figures, verdicts: tuple[str, ...]) -> Table:
    rows = [[f"is {label}", *(f"{counts[label][verdict]:,}" for verdict in verdicts)] for label in LABELS]
    return Table([["confusion matrix", *(f"called {verdict}" for verdict in verdicts)], *rows])


def _rate(name: str, rate: Figures) -> list[str]:
    return [name, f"{rate['rate']:.2%}", _interval(rate["interval"])]


def _interval(ends: list[float]) -> str:
    return f"95%: {ends[0]:.2%} to {ends[1]:.2%}"
