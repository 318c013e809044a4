"""The limits that a message is past. Real mail has no need to pass one."""

from collections.abc import Iterator

from spamnb.mail.message import Message
from spamnb.text.batch import Batch
from spamnb.text.keys import SENDER
from spamnb.text.namespace import Namespace, facts


def namespaces(batch: Batch) -> Iterator[Namespace]:
    # In the smallest group, where one feature has a say. What is learned of one excess then holds for all.
    if any(message.excesses for message in batch.messages):
        yield facts(SENDER, [named(message) + ["past a limit"] * bool(message.excesses) for message in batch.messages])


def named(message: Message) -> list[str]:
    return [f"past a limit: {what}" for what in sorted(message.excesses)]
