"""Whose label wins, when a message is given more than one."""

from collections.abc import Iterable

from spamnb.items import Label, Origin
from spamnb.store.ledger import Entry

_STRENGTH: dict[Origin, int] = {"person": 2, "training": 1, "automatic": 0}


def after_lesson(old: Entry | None, label: Label | None, origin: Origin, *, only_new: bool) -> Entry | None:
    """A message's entry after a lesson. A `label` of None unlearns the message.

    The newer label wins. But spamnb's own verdict never replaces a label from a person or from training,
    and with `only_new` nothing is replaced.
    """
    if old and only_new:
        return old
    if old and old.origin != "automatic" and (origin == "automatic" or old.label == label):
        return old
    return Entry(label, origin) if label else None


def among_copies(entries: Iterable[Entry | None]) -> Entry | None:
    """The entry that counts when copies of a message were learned separately: the one with the strongest origin."""
    return max(filter(None, entries), key=lambda entry: (_STRENGTH[entry.origin], entry.label == "ham"), default=None)


def within_one_run(first: Label | None, second: Label | None) -> Label | None:
    """The label of a message that one run meets twice. Losing ham is the worse mistake, so ham wins."""
    return first if first == "ham" else second
