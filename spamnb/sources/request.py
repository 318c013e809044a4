"""What a user asks to have read."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from spamnb.items import Label

STDIN = "-"


class TableOptions(NamedTuple):
    text_column: str | None = None
    label_column: str | None = None
    spam_label: Sequence[str] = ()
    encoding: str | None = None


class Source(NamedTuple):
    path: str
    label: Label | None = None


def remember(sources: Sequence[Source], table: dict[str, Any]) -> str:
    """The request as text for the model to keep, so that `eval` can read the same mail."""
    import json

    if any(source.path == STDIN for source in sources):
        return ""
    return json.dumps({"sources": [[os.path.abspath(path), label] for path, label in sources], "table": table})


def recall(remembered: str) -> tuple[list[Source], dict[str, Any]]:
    import json

    request = json.loads(remembered)
    return [Source(*source) for source in request["sources"]], request["table"]
