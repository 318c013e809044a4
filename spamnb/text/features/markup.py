"""Features of how the text is presented: HTML tags, hidden text and disguised letters."""

from collections.abc import Iterator

from spamnb.mail.message import Message
from spamnb.text.batch import Batch
from spamnb.text.keys import CONTENT, Namespace, categorical


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """The tags, the amount of hidden text and the disguises of each message."""
    yield categorical(CONTENT, list(map(_facts, batch.messages, batch.disguises)))


def _facts(message: Message, disguises: set[str]) -> list[str]:
    found = [f"HTML tag: {tag}" for tag in message.tags] + [f"disguise: {disguise}" for disguise in disguises]
    if message.hidden_characters:
        # A newsletter hides a line of preview text; padding takes pages.
        found += ["hidden text", f"hidden text: under {10 ** len(str(message.hidden_characters)):,} characters"]
    return found
