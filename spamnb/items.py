"""What flows from a source to a model: messages, and word of what could not be read."""

from typing import Literal, NamedTuple

Label = Literal["ham", "spam"]
LABELS: tuple[Label, Label] = ("ham", "spam")

# On whose word a message was learned: a folder's, as in `train`; a person's, about that message; or spamnb's own.
Origin = Literal["training", "person", "automatic"]
ORIGINS: tuple[Origin, ...] = ("training", "person", "automatic")


class Envelope(NamedTuple):
    """What a front end knows of a message beyond its bytes."""

    user: str = ""
    """Whose layer judges it."""
    sender: str = ""
    recipients: tuple[str, ...] = ()
    authenticated_as: str = ""
    """Who signed in to the mail server to send it."""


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
