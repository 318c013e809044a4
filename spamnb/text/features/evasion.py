"""Features of attempts to keep words and addresses from a filter: spaced letters, and links inside links."""

from collections.abc import Iterator

from spamnb.mail import urls
from spamnb.mail.message import Message
from spamnb.text import folding, spacing
from spamnb.text.batch import Batch
from spamnb.text.features.links import origin_facts
from spamnb.text.keys import ATTACHMENTS, CONTENT, Namespace, categorical


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """These features of each message's body, and of its attachments' links."""
    by_message = zip(batch.messages, batch.passages[1::2], batch.links, strict=True)
    yield categorical(CONTENT, [_of_text(message, folded) + _of_links(links) for message, folded, links in by_message])
    attached = [message.attached for message in batch.messages]
    if any(files.text or files.links for files in attached):
        yield categorical(ATTACHMENTS, [_of_links(urls.find(files.text, files.links)) for files in attached])


def _of_text(message: Message, folded: str) -> list[str]:
    found = []
    # A text that folding left as it was has no spaced letters.
    texts = [message.subject] if folded == message.text else [message.subject, message.text]
    if any(spacing.joined(text) != text for text in texts):
        found.append("disguise: spaced letters")
    if folding.is_past_limit(message.text):
        found.append("past a limit: words that are not ASCII")
    return found


def _of_links(links: urls.Links) -> list[str]:
    # An unknown host may not pass the link on at all, so what it carries counts beside it, and never in its place.
    found = [fact for host in {address.host for address in urls.carried(links)} for fact in origin_facts("", host)]
    if links.wrappers:
        found.append("link goes through a redirector")
    if links.is_past_limit:
        found.append("past a limit: links")
    return found
