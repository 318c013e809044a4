"""The kinds of feature. A new kind is one file with a `namespaces` function, and one line here."""

from collections.abc import Callable, Iterable

from spamnb.text.batch import Batch
from spamnb.text.features import (
    attachments,
    body,
    characters,
    evasion,
    excess,
    headers,
    length,
    links,
    markup,
    parts,
    sender,
)
from spamnb.text.keys import Namespace

# Each with the feature version that brought it: older models go without.
KINDS: list[tuple[int, Callable[[Batch], Iterable[Namespace]]]] = [
    (1, body.namespaces),
    (1, markup.namespaces),
    (1, links.namespaces),
    (1, headers.namespaces),
    (1, parts.namespaces),
    (2, attachments.namespaces),
    (2, sender.namespaces),
    (2, excess.namespaces),
    (2, characters.namespaces),
    (2, length.namespaces),
    (3, evasion.namespaces),
]
