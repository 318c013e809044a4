"""What was judged, moved and learned lately. Only the engine writes it."""

from typing import NamedTuple

from spamnb.items import Origin


class Row(NamedTuple):
    """One event in the history."""

    time: float
    event: str
    """'verdict', 'move' or 'lesson'."""
    digest: bytes
    sender: str
    subject: str
    reason: str
    via: str
    """The front end."""
    user: str = ""
    source: str = ""
    label: str | None = None
    probability: float | None = None
    origin: Origin | None = None
    folder: str | None = None
    from_field: str = ""
    """The decoded From, with the display name that a search may ask for."""


class HistorySettings(NamedTuple):
    """How a history is kept."""

    days: int | None = None
    """How long a row is kept. With 0, any history is deleted. With None, nothing is recorded or deleted."""
    wait_seconds: float = 2
    """How long to wait for another writer."""
    is_chosen: bool = True
    """Whether the user set `days`. If not, the writer may keep rows for longer, so reading deletes none."""
