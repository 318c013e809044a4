"""What flows from a source to a model: messages, and word of what could not be read."""

from typing import Literal, NamedTuple

Label = Literal["ham", "spam"]
LABELS: tuple[Label, Label] = ("ham", "spam")


class Item(NamedTuple):
    source: str
    raw: bytes
    label: Label | None = None


class Skip(NamedTuple):
    source: str
    reason: str
    is_error: bool = False
    """False for what is no message, or is left out on purpose."""


def size_of(item: Item | Skip) -> int:
    return len(item.raw) if isinstance(item, Item) else 0
