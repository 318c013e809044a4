"""Features of the MIME parts: their types, charsets and file names."""

from collections.abc import Iterator

from spamnb.mail import lazy
from spamnb.mail.message import Message
from spamnb.text.batch import Batch
from spamnb.text.folding import normalise
from spamnb.text.keys import HEADERS, Namespace, categorical

# Anything but white space and ASCII punctuation.
_NAME_WORD = lazy.pattern(r"[^\s!-/:-@\[-`{-~]+")
# Bounds on hostile names, above what people type. Feature version 1 fixed them.
_EXTENSION_CHARACTERS, _STEM_CHARACTERS, _STEM_WORDS = 20, 100, 10
# Names that are not plain ASCII are slow to read, so only this many are read in a message.
_ODD_NAMES = 50


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """The features of each message's displayed parts."""
    yield categorical(HEADERS, list(map(_facts, batch.messages)))


def _facts(message: Message) -> list[str]:
    found, odd_names = [], 0
    for kind, charset, name in message.parts:
        found.append(f"part type: {kind}")
        if charset:
            found.append(f"charset: {charset}")
        odd_names += not name.isascii()
        if name and (name.isascii() or odd_names <= _ODD_NAMES):
            stem, _, extension = name.rpartition(".")
            found.append(f"attachment type: .{normalise(extension[:_STEM_CHARACTERS])[:_EXTENSION_CHARACTERS]}")
            words = _NAME_WORD.findall(normalise(stem[:_STEM_CHARACTERS]))
            found += [f"attachment name: {word}" for word in words[:_STEM_WORDS]]
    return found
