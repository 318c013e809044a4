"""The report's charts, as SVG. No text from mail reaches them."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from spamnb.engine import Classified
from spamnb.evaluation.metrics import Figures, scores_by_class
from spamnb.util.arrays import Array
from spamnb.verdict import logit

# Blue and orange stay apart for colour-blind readers.
_HAM, _SPAM, _GUIDE = "#0072b2", "#d55e00", "#777777"
_PERCENT = FuncFormatter(lambda value, _: f"{value:g}%")


def charts(judged: Sequence[Classified], figures: Figures) -> dict[str, bytes]:
    """Draw the charts, and return each one's SVG by its title."""
    ham, spam = scores_by_class(judged)
    drawn = {"Spam not caught and false positives, by week": _weeks(figures["weeks"])} if "weeks" in figures else {}
    drawn |= {
        "Both errors at every threshold (ROC curve)": _errors(ham, spam, figures["verdicts"]["confusion_matrix"]),
        "Score histogram": _histogram(ham, spam, figures["cutoffs"]),
        "Calibration curve": _calibration(figures["calibration"]["bins"]),
    }
    return {title: _svg(axes) for title, axes in drawn.items()}


def _weeks(weeks: list[Figures]) -> Any:
    above, below = _figure().subplots(2, sharex=True, height_ratios=(2, 1))
    with_spam = [(place, week) for place, week in enumerate(weeks) if week["spam"]]
    not_caught = [100 * week["spam_seen"] / week["spam"] for _, week in with_spam]
    above.plot([place for place, _ in with_spam], not_caught, ".-", color=_SPAM, clip_on=False)
    above.set(ylabel="spam not caught", ylim=(0, None))
    above.yaxis.set_major_formatter(_PERCENT)
    false_positives = [week["ham_lost"] for week in weeks]
    below.bar(range(len(weeks)), false_positives, color=_HAM)
    below.set(ylabel="false positives", xlabel="weeks that had mail", ylim=(0, max(*false_positives, 1)))
    below.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    # Weeks stand side by side, so that one forged date cannot squeeze the rest into a corner.
    named = sorted({0, len(weeks) // 2, len(weeks) - 1})
    below.set_xticks(named, [weeks[place]["week"] for place in named])
    return above


def _errors(ham: Array, spam: Array, verdicts: Figures) -> Any:
    cuts = np.append(np.unique(np.concatenate([ham, spam])), np.inf)
    axes = _axes("ham above the threshold", "spam below the threshold")
    ham_above, spam_below = 100 - 100 * ham.searchsorted(cuts) / len(ham), 100 * spam.searchsorted(cuts) / len(spam)
    axes.plot(ham_above, spam_below, color=_GUIDE, clip_on=False)
    for name, mark, colour, above, below in (
        ("spam", "o", _SPAM, verdicts["ham"]["spam"], len(spam) - verdicts["spam"]["spam"]),
        ("ham", "s", _HAM, len(ham) - verdicts["ham"]["ham"], verdicts["spam"]["ham"]),
    ):
        place = 100 * above / len(ham), 100 * below / len(spam)
        axes.plot(*place, mark, color=colour, clip_on=False, zorder=3, label=f"{name} threshold")
    # Logarithmic down to one message, and linear below, so that zero mistakes can be shown too.
    for set_scale, scores in ((axes.set_xscale, ham), (axes.set_yscale, spam)):
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(100 / len(scores))), linscale=0.7)
    axes.set(xlim=(0, 100), ylim=(0, 100))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_PERCENT)
    axes.grid(color="#eeeeee")
    axes.legend(frameon=False, loc="upper right")
    return axes


def _histogram(ham: Array, spam: Array, cutoffs: Figures) -> Any:
    axes = _axes("log-odds of spam (dashed: the thresholds)", "messages")
    edges = np.histogram_bin_edges(np.concatenate([ham, spam]), 40)
    for scores, label, colour in ((ham, "ham", _HAM), (spam, "spam", _SPAM)):
        axes.hist(scores, edges, label=label, color=colour, alpha=0.7)
        if 0 < cutoffs[label] < 1:
            axes.axvline(logit(cutoffs[label]), color=_GUIDE, linestyle="--", linewidth=1)
    axes.legend(frameon=False)
    return axes


def _calibration(bins: list[Figures]) -> Any:
    axes = _axes("predicted probability (bars: 95% intervals)", "share that was spam")
    axes.plot([0, 1], [0, 1], color=_GUIDE, linestyle="--", linewidth=1)
    said = [part["probability"] for part in bins]
    axes.vlines(said, *np.transpose([part["spam"]["interval"] for part in bins]), color=_HAM, alpha=0.4)
    axes.plot(said, [part["spam"]["rate"] for part in bins], "o", color=_HAM)
    return axes


def _figure() -> Any:
    return Figure(figsize=(4.2, 3.4), layout="constrained")


def _axes(across: str, up: str) -> Any:
    return _figure().add_subplot(xlabel=across, ylabel=up)


def _svg(axes: Any) -> bytes:
    for each in axes.figure.axes:
        each.spines[["top", "right"]].set_visible(False)
    drawn = io.BytesIO()
    axes.figure.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    return drawn.getvalue()
