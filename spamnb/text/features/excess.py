"""The limits that a message is past. Real mail has no need to pass one."""

from collections.abc import Iterator

from spamnb.mail.message import Message
from spamnb.text.batch import Batch
from spamnb.text.keys import SENDER, Namespace, categorical


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """A feature for each limit that a message is past, and one for being past any."""
    # They go into the smallest group, where a single feature has the most weight.
    if any(message.excesses for message in batch.messages):
        yield categorical(
            SENDER, [named(message) + ["past a limit"] * bool(message.excesses) for message in batch.messages]
        )


def named(message: Message) -> list[str]:
    """The limits that a message is past, in words."""
    return [f"past a limit: {what}" for what in sorted(message.excesses)]
