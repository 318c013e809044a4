"""What a user asks to have read."""

import json
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from spamnb.items import Label

STDIN = "-"
UNLABELLED = "in neither a ham nor a spam folder"
INPUTS = ("auto", "mail", "text")


class TableOptions(NamedTuple):
    """How to read: a table's columns, and what a message is."""

    text_column: str | None = None
    label_column: str | None = None
    spam_label: Sequence[str] = ()
    encoding: str | None = None
    input: str = "auto"
    many: bool = False
    """Whether standard input is read as a file is, and so may hold many messages."""

    def describes_a_table(self) -> bool:
        """Return whether any option was given that only a table can use."""
        return bool(self.text_column or self.label_column or self.spam_label)


class Source(NamedTuple):
    """A path to read, with the label that the user gave to all its messages, if any."""

    path: str
    label: Label | None = None


def remember(sources: Sequence[Source], table: dict[str, Any]) -> str:
    """Return the sources and options as text for the model to keep, so that `eval` can read the same mail."""
    if any(source.path == STDIN for source in sources):
        return ""
    return json.dumps({"sources": [[os.path.abspath(path), label] for path, label in sources], "table": table})


def recall(remembered: str) -> tuple[list[Source], dict[str, Any]]:
    """Return the sources and table options from the text that `remember` gave."""
    request = json.loads(remembered)
    return [Source(*source) for source in request["sources"]], request["table"]
