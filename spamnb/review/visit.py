"""What one run of `spamnb review` remembers between requests: its desk, and what each click did."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from flask import current_app

from spamnb.accounts.desk import Desk
from spamnb.config import Config


class Notice(NamedTuple):
    """What a click did, to be shown on the page that follows it."""

    text: str
    notes: Sequence[str] = ()
    undo: "Callable[[], Notice] | None" = None


class Visit:
    """One user's time on the page."""

    def __init__(self) -> None:
        self.changing = threading.Lock()
        """Held for as long as a click is being carried out."""
        self.notices: dict[int, Notice] = {}
        self._desk: Desk | None = None
        self._opening = threading.Lock()

    @property
    def desk(self) -> Desk:
        """It is made on first use, so that the page can report settings that are broken."""
        with self._opening:
            self._desk = self._desk or Desk(Config())
        return self._desk

    def carry_out(self, change: Callable[[], Notice]) -> int:
        """Make a change, and return the number of its notice."""
        with self.changing:
            notice, number = change(), len(self.notices) + 1
            self.notices[number] = notice
        return number

    def finish(self) -> None:
        """Wait for the work of the last click, and let no more begin."""
        self.changing.acquire()


def current() -> Visit:
    """The visit that the running request belongs to."""
    visit: Visit = current_app.extensions["visit"]
    return visit
