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
    of_texts = map(_of_text, batch.messages, batch.passages[::2], batch.passages[1::2])
    yield categorical(CONTENT, [found + _of_links(links) for found, links in zip(of_texts, batch.links, strict=True)])
    attached = [message.attached for message in batch.messages]
    if any(files.text or files.links for files in attached):
        yield categorical(ATTACHMENTS, [_of_links(urls.find(files.text, files.links)) for files in attached])


def _of_text(message: Message, folded_subject: str, folded_text: str) -> list[str]:
    found = []
    if _is_spaced(message.subject, folded_subject) or _is_spaced(message.text, folded_text):
        found.append("disguise: spaced letters")
    if folding.is_past_limit(message.text):
        found.append("past a limit: words that are not ASCII")
    return found


def _is_spaced(text: str, folded: str) -> bool:
    # A text that folding left as it was has no spaced letters.
    return folded != text and spacing.joined(text) != text


def _of_links(links: urls.Links) -> list[str]:
    # An unknown host may not pass the link on at all, so what it carries counts beside it, and never in its place.
    found = [fact for host in {address.host for address in urls.carried(links)} for fact in origin_facts("", host)]
    if links.wrappers:
        found.append("link goes through a redirector")
    if links.is_past_limit:
        found.append("past a limit: links")
    return found
