"""The report's three charts, as SVG. No text from mail reaches them."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from spamnb.arrays import Array
from spamnb.engine.engine import Classified
from spamnb.evaluation.metrics import Figures, scores_by_class

# Blue and orange stay apart for colour-blind readers.
_HAM, _SPAM, _GUIDE = "#0072b2", "#d55e00", "#777777"


def charts(judged: Sequence[Classified], figures: Figures) -> dict[str, bytes]:
    """Each chart by its title."""
    ham, spam = scores_by_class(judged)
    return {
        "ROC curve": _svg(_roc(ham, spam)),
        "Score histogram": _svg(_histogram(ham, spam, figures["cutoffs"])),
        "Calibration curve": _svg(_calibration(figures["calibration"]["bins"])),
    }


def _roc(ham: Array, spam: Array) -> Any:
    cuts = np.concatenate([[np.inf], np.unique(np.concatenate([ham, spam]))[::-1]])
    lost, caught = (100 - 100 * np.searchsorted(scores, cuts) / len(scores) for scores in (ham, spam))
    axes = _axes("ham lost", "spam caught")
    axes.plot(lost, caught, color=_SPAM, clip_on=False)
    # All that matters happens below 1% of ham lost.
    axes.set_xscale("symlog", linthresh=0.1)
    axes.set(xlim=(0, 100), ylim=(0, 100))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}%"))
    return axes


def _histogram(ham: Array, spam: Array, cutoffs: Figures) -> Any:
    axes = _axes("log-odds of spam (dashed: the cut-offs)", "messages")
    edges = np.histogram_bin_edges(np.concatenate([ham, spam]), 40)
    for scores, label, colour in ((ham, "ham", _HAM), (spam, "spam", _SPAM)):
        axes.hist(scores, edges, label=label, color=colour, alpha=0.7)
    for cutoff in cutoffs.values():
        if 0 < cutoff < 1:
            axes.axvline(np.log(cutoff / (1 - cutoff)), color=_GUIDE, linestyle="--", linewidth=1)
    axes.legend(frameon=False)
    return axes


def _calibration(bins: list[Figures]) -> Any:
    axes = _axes("probability given (bars: 95% intervals)", "share that was spam")
    axes.plot([0, 1], [0, 1], color=_GUIDE, linestyle="--", linewidth=1)
    said = [part["probability"] for part in bins]
    axes.vlines(said, *np.transpose([part["spam"]["interval"] for part in bins]), color=_HAM, alpha=0.4)
    axes.plot(said, [part["spam"]["rate"] for part in bins], "o", color=_HAM)
    return axes


def _axes(across: str, up: str) -> Any:
    axes = Figure(figsize=(4.2, 3.4), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(axes: Any) -> bytes:
    drawn = io.BytesIO()
    axes.figure.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    return drawn.getvalue()
