"""Figures that all of a server's processes share.

Each process writes its own row alone, so none needs a lock, and none can die holding one.
"""

import mmap
from bisect import bisect_left
from itertools import product

from spamnb.servers.policy import PROTOCOLS, Cause

VERDICTS = ("ham", "spam", "unsure", "error")
LESSONS = ("ham", "spam", "unlearn")
REFUSALS = ("rejected", "quarantined")
# From a short message's time to the longest that a mail server waits.
LATENCY_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, float("inf"))

Key = str | tuple[object, ...]
_GAUGES = ("connections", "bytes")
_KEYS: list[Key] = [
    *_GAUGES,
    "restarts",
    "reports",
    "site lessons",
    *product(["refused"], REFUSALS),
    *product(["verdicts"], PROTOCOLS, VERDICTS),
    *product(["lessons"], PROTOCOLS, LESSONS),
    *product(["errors"], PROTOCOLS, Cause),
    *product(["latency"], PROTOCOLS, LATENCY_BOUNDS),
    *product(["seconds"], PROTOCOLS),
]
_COLUMNS = {key: column for column, key in enumerate(_KEYS)}


class Counters:
    """A table of numbers in shared memory, with a row for each process."""

    def __init__(self, rows: int) -> None:
        self._cells = memoryview(mmap.mmap(-1, 8 * rows * len(_KEYS))).cast("d")
        self.row = 0
        """The row that this process writes."""

    def add(self, key: Key, amount: float = 1) -> None:
        """Add to one of this process's counters."""
        self._cells[self.row * len(_KEYS) + _COLUMNS[key]] += amount

    def total(self, key: Key) -> float:
        """Return a counter's sum over all processes."""
        return sum(self._cells[_COLUMNS[key] :: len(_KEYS)])

    def add_latency(self, protocol: str, seconds: float) -> None:
        """Add the time that a verdict took to the latency histogram."""
        self.add(("latency", protocol, LATENCY_BOUNDS[bisect_left(LATENCY_BOUNDS, seconds)]))
        self.add(("seconds", protocol), seconds)

    def release(self, row: int) -> None:
        """Clear a dead process's connections and bytes, so that they no longer count against the limits."""
        for key in _GAUGES:
            self._cells[row * len(_KEYS) + _COLUMNS[key]] = 0.0
