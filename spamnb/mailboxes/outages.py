"""Keeps a watch going while a server is away, be it the mailbox's or the model's."""

import time
from collections.abc import Callable, Iterator
from typing import NoReturn

from spamnb.errors import UnreachableError

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 300


def through_outages(sweeps: Callable[[], Iterator[None]], warn: Callable[[str], None]) -> NoReturn:
    """`sweeps` yields after each one. When it fails, it is begun again after a pause that doubles."""
    pause = _FIRST_PAUSE_SECONDS
    while True:
        try:
            for _ in sweeps():
                pause = _FIRST_PAUSE_SECONDS
        except UnreachableError as error:
            warn(f"{error}; trying again in {pause} s")
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
