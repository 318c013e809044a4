"""Text that a reader sees only on request: what attachments say and link to, and images' alternative text.

It is a group of its own with a small weight, so that a harmless attachment cannot outvote the body.
"""

from collections.abc import Iterator

from spamnb.mail import marks, urls
from spamnb.text.batch import Batch
from spamnb.text.features import links
from spamnb.text.folding import fold
from spamnb.text.keys import ATTACHMENTS, Namespace, categorical
from spamnb.text.tokens import Tokens, join_hashes


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """The features of each message's attachments, and of its images' alternative text."""
    attached = [message.attached for message in batch.messages]
    if any(files.facts for files in attached):
        yield categorical(ATTACHMENTS, [[f"attachment: {fact}" for fact in files.facts] for files in attached])
    if any(files.text or files.links for files in attached):
        yield from _words("attachment", [files.text for files in attached], batch)
        yield from links.of_links(ATTACHMENTS, [urls.find(files.text, files.links) for files in attached])
    if any(message.image_text for message in batch.messages):
        yield from _words("image", [message.image_text for message in batch.messages], batch)


def _words(source: str, texts: list[str], batch: Batch) -> Iterator[Namespace]:
    found = Tokens([fold(marks.without_notices(text))[0] for text in texts], batch.stop_words, punctuation=False)
    words, rows = found.words, found.words.passages
    yield Namespace(ATTACHMENTS, f"{source} word", found.hashes, rows, words.text)
    # Scripts without spaces are cut into characters, which say little alone.
    is_wide = found.first_bytes >= 0xE0
    firsts = ((rows[:-1] == rows[1:]) & is_wide[:-1] & is_wide[1:]).nonzero()[0]
    pairs = join_hashes(found.hashes[firsts], found.hashes[firsts + 1])

    def text(index: int) -> str:
        return f"{words.text(firsts[index])} {words.text(firsts[index] + 1)}"

    yield Namespace(ATTACHMENTS, f"{source} pair", pairs, rows[firsts], text)
