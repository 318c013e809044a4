"""Whose label wins, when a message is given more than one."""

from collections.abc import Iterable, Sequence

from spamnb.items import Label, Origin
from spamnb.store.interface import Snapshot
from spamnb.store.layer import Layered
from spamnb.store.ledger import Entry

_STRENGTH: dict[Origin, int] = {"person": 2, "training": 1, "automatic": 0}


def after_lesson(old: Entry | None, label: Label | None, origin: Origin, *, only_new: bool) -> Entry | None:
    """A message's entry after a lesson. A `label` of None unlearns the message.

    The newer label wins. But spamnb's own verdict never replaces a label from a person or from training,
    and with `only_new` nothing is replaced. A label that is given again keeps the stronger origin.
    """
    if old and only_new:
        return old
    if old and old.origin != "automatic" and origin == "automatic":
        return old
    if old and old.label == label and _STRENGTH[old.origin] >= _STRENGTH[origin]:
        return old
    return Entry(label, origin) if label else None


def among_copies(entries: Iterable[Entry | None]) -> Entry | None:
    """The entry that counts when copies of a message were learned separately: the one with the strongest origin."""
    return max(filter(None, entries), key=lambda entry: (_STRENGTH[entry.origin], entry.label == "ham"), default=None)


def deciding(model: Snapshot, digests: Sequence[bytes]) -> list[Label | None]:
    """The label that decides each message's verdict, if one does.

    A person's label does. One from training does not, or judging the training mail would flatter the model.
    But all that a user has taught their layer counts as a person's label, and comes before the base's labels.
    """
    if isinstance(model, Layered):
        pairs = zip(model.own.entries(digests), deciding(model.base, digests), strict=True)
        return [own.label if own and own.origin != "automatic" else base for own, base in pairs]
    return [entry.label if entry and entry.origin == "person" else None for entry in model.entries(digests)]


def within_one_run(first: Label | None, second: Label | None) -> Label | None:
    """The label of a message that one run meets twice. Losing ham is the worse mistake, so ham wins."""
    return first if first == "ham" else second
