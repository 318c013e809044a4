"""What would most improve a model."""

from spamnb.display import counted
from spamnb.store.interface import Snapshot

# SpamAssassin's Bayes also waits for 200 of each.
_THIN_CLASS = 200
_LOPSIDED = 10


def advice(model: Snapshot) -> list[str]:
    ham, spam = model.totals.sizes()
    lines = [
        f"Only {counted(size, label + ' message')}: expect many unsure verdicts until there are about {_THIN_CLASS}. "
        f"Add more with 'spamnb learn --{label}'."
        for label, size in (("ham", ham), ("spam", spam))
        if size < _THIN_CLASS
    ]
    if 0 < _LOPSIDED * ham < spam:
        lines.append("The classes are lopsided towards spam, which puts ham at risk. Learn more ham.")
    if 0 < _LOPSIDED * spam < ham:
        lines.append("The classes are lopsided towards ham, so new kinds of spam will get through. Learn more spam.")
    return lines
