"""The figures as titled tables, which the terminal and the HTML report both show."""

from typing import NamedTuple

from spamnb.evaluation.metrics import VERDICTS, Figures
from spamnb.items import LABELS


class Table(NamedTuple):
    rows: list[list[str]]
    has_headings: bool = True


class Section(NamedTuple):
    title: str
    tables: list[Table]
    note: str = ""


def sections(figures: Figures) -> list[Section]:
    found = [_verdicts(figures), _even_odds(figures), _ranking(figures)]
    if "comparison" in figures:
        found.append(_comparison(figures["comparison"]))
    return found


def mistakes(figures: Figures) -> Section:
    rows = [[m["source"], m["label"], m["verdict"], f"{m['probability']:.4f}"] for m in figures["mistakes"]]
    if not rows:
        return Section("Worst mistakes", [], "None: every test message is on the right side of 0.5.")
    table = Table([["source", "label", "verdict", "probability"], *rows])
    return Section("Worst mistakes", [table], "Read these: they are often mislabelled.")


def _verdicts(figures: Figures) -> Section:
    verdicts, cutoffs = figures["verdicts"], figures["cutoffs"]
    rates = [_rate(name.replace("_", " "), verdicts[name]) for name in ("ham_lost", "spam_missed", "unsure")]
    title = f"Verdicts, with ham up to {cutoffs['ham']:g} and spam from {cutoffs['spam']:g}"
    return Section(title, [_matrix(verdicts["confusion_matrix"], VERDICTS), Table(rates, False)])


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
        _rate("spam missed at 1% lost ham", ranking["spam_missed_at_1_percent_lost"]),
        _rate("spam missed at 0.1% lost ham", ranking["spam_missed_at_0.1_percent_lost"]),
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
            *(f"{figures['verdicts'][key]['count']:,}" for key in ("ham_lost", "spam_missed", "unsure")),
            f"{figures['calibration']['error']:.3f}",
        ]
        for name, figures in algorithms.items()
    ]
    headings = ["", "(1-ROCA)%", "accuracy", "ham lost", "spam missed", "unsure", "calibration error"]
    return Section("Every algorithm on the same split", [Table([headings, *rows])])


def _matrix(counts: Figures, verdicts: tuple[str, ...]) -> Table:
    rows = [[f"is {label}", *(f"{counts[label][verdict]:,}" for verdict in verdicts)] for label in LABELS]
    return Table([["confusion matrix", *(f"called {verdict}" for verdict in verdicts)], *rows])


def _rate(name: str, rate: Figures) -> list[str]:
    return [name, f"{rate['rate']:.2%}", _interval(rate["interval"])]


def _interval(ends: list[float]) -> str:
    return f"95%: {ends[0]:.2%} to {ends[1]:.2%}"
