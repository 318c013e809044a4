"""The table of common mail: how often features occur in other people's wanted mail, and in recent spam.

scripts/build_common_mail.py makes it, and CREDITS.md names its sources. A released table never changes.
A new one gets the next number, and models that record an older number go on using that table.
"""

from functools import cache
from pathlib import Path

import numpy as np

from spamnb.bayes.prior import Prior
from spamnb.errors import ModelError
from spamnb.text.keys import GROUPS
from spamnb.util.arrays import Array, locate, narrowed

NEWEST_TABLE = 1
# The counts are those that this many messages of each class would give.
MESSAGES = 1_000


class Table:
    """Made from three rows: sorted keys, their weighted counts in wanted mail, and those in spam.

    Before the features' columns, each group has one with its totals. They include the features too rare to ship.
    """

    def __init__(self, rows: Array) -> None:
        self._keys, self._counts = rows[0, GROUPS:].copy(), narrowed(rows[1:, GROUPS:])
        self._totals = rows[1:, :GROUPS] / MESSAGES

    def look_up(self, keys: Array) -> Prior:
        """What an average message of each class would add to the counts of these sorted keys."""
        places, found = locate(self._keys, keys)
        return Prior(self._counts.take(places, axis=1, mode="clip") * found / MESSAGES, self._totals)


def file_name(number: int) -> str:
    """The name of a table's file, in this package."""
    return f"table-{number}.npy"


@cache
def table(number: int) -> Table:
    """The table with this number. Raises ModelError."""
    path = Path(__file__).with_name(file_name(number))
    try:
        return Table(np.load(path))
    except (EOFError, OSError, ValueError):
        raise ModelError(
            f"spamnb's table of common mail, {path}, is missing or damaged: install spamnb again"
        ) from None
