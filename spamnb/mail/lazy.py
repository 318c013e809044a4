"""Regular expressions that are compiled at their first use.

A delivery runs few of the reader's patterns. Compiling them all would add 5% to `filter`.
"""

import re
from typing import Any, AnyStr, cast


class _Pattern:
    """Stands in for a compiled pattern."""

    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        # Kept on the instance, so that a later call goes straight to the compiled pattern.
        found = vars(self)[name] = getattr(re.compile(self._source, self._flags), name)
        return found


def pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Like `re.compile`, but the work is put off until the pattern is used."""
    return cast(re.Pattern[AnyStr], _Pattern(source, flags))
