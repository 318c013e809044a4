"""What a reader finds in a message's body, or in its attachments."""

import re
from typing import NamedTuple

from spamnb import limits
from spamnb.mail import lazy
from spamnb.mail.charsets import Decoder
from spamnb.mail.parts import Part

# Strict, so that spam cannot hide behind a BEGIN line.
_ARMOUR = lazy.pattern(
    r"-----BEGIN PGP [A-Z ]{7,17}-----\r?\n(?:\w+: .{0,80}\n){0,3}\s*+(?>[A-Za-z0-9+/=]{40,}+\s++)*+"
    r"(?:[A-Za-z0-9+/=]++\s++){0,2}-----END PGP [A-Z ]{7,17}-----"
)
_HTML_DOCUMENT = lazy.pattern(r"\s*+<(?:!doctype html|html)\b", re.IGNORECASE)
# RFC 3676: with delsp, a space at the end of a line is no part of the text. A signature's "-- " stays.
_BREAK_IN_A_WORD = lazy.pattern(r" (?<=\S )(?<!\n-- )\r?\n>*+ ?")
# Unicode's white space and default-ignorable characters, as far as they serve for padding.
_BLANK_RUN = (
    "[\\s\0\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u2800\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]{20,}+"
)
_COMPARED_CHARACTERS = 10_000


class Stretch(NamedTuple):
    """A run of text in one style."""

    text: str
    style: object
    """The same object for all stretches whose markup is the same."""
    hidden: bool = False
    """Whether it seems to be hidden from the reader."""


class Content:
    """The text, links and images of some parts."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.pages: list[str] = []
        """The text of HTML parts, which follows that of plain ones."""
        self.stretches: list[Stretch] = []
        """All the text of those parts, hidden or not."""
        self.links: list[tuple[str, str]] = []
        self.images: list[str] = []
        self.image_texts: list[str] = []
        self.tags: set[str] = set()
        self.hidden_characters = 0
        self._size = 0
        self._decoder = Decoder()

    def add_text(self, part: Part) -> str | None:
        """Take a part's plain text. If it is HTML, return that for rendering."""
        text = self._decoder.decode(_unpadded(part.content()), part.option(b"charset"))
        if part.kind == "text/html" or (b"type" not in part.fields and _HTML_DOCUMENT.match(text)):
            return text
        if part.option(b"delsp") == "yes" and part.option(b"format") == "flowed":
            text = _BREAK_IN_A_WORD.sub("", shortened(text, 2 * limits.TEXT_CHARACTERS))
        self.texts.append(shortened(text, limits.TEXT_CHARACTERS))
        self._size += len(self.texts[-1])
        if self._size > 4 * limits.TEXT_CHARACTERS:
            self.texts, self._size = [shortened("\n".join(self.texts), limits.TEXT_CHARACTERS)], 0
        return None

    def add_twin(self, part: Part) -> None:
        """Take the plain alternative of a page as hidden text, unless it only repeats the page."""
        text = shortened(
            self._decoder.decode(_unpadded(part.content()), part.option(b"charset")), limits.TEXT_CHARACTERS
        )
        words = set(filter(str.isalpha, text[:_COMPARED_CHARACTERS].lower().split()))
        page = self.pages[-1][: 10 * _COMPARED_CHARACTERS].lower().split()
        if len(words.intersection(page)) <= len(words) / 2:
            self.stretches.append(Stretch(f"\n{text}", object(), hidden=True))

    def text(self, most: int) -> str:
        """The text that does not seem hidden, up to so many characters."""
        return _without_armour(shortened("\n".join(self.texts + self.pages), most))

    def all_stretches(self) -> list[Stretch]:
        """The plain parts and then the pages, by style; or nothing, if `text` is all that there is to say."""
        if len(self.texts) < 2 and not self.stretches:
            return []
        return [Stretch(f"{_without_armour(text)}\n", object()) for text in self.texts] + self.stretches

    def is_empty(self) -> bool:
        """Whether there is no text, link or image."""
        return not (self.links or self.images or any(text.strip() for text in self.texts + self.pages))


def shortened(text: str, most: int) -> str:
    """At most so many characters. Blanks that no reader sees do not push the words past the limit."""
    if len(text) <= most:
        return text
    kept, size = [], 0
    for start in range(0, len(text), most):
        piece = re.sub(_BLANK_RUN, " ", text[start : start + most])
        kept.append(piece)
        size += len(piece)
        if size >= most:
            break
    return "".join(kept)[:most]


def _without_armour(text: str) -> str:
    return _ARMOUR.sub("", text) if "-----BEGIN PGP" in text else text


def _unpadded(content: bytes) -> bytes:
    """Few enough bytes that their text fits in memory, at four bytes a character."""
    most = limits.PART_BYTES
    if len(content) <= most:
        return content
    # HTML that is padded before its text has that text at the end.
    return content[: most // 2] + content[-most // 2 :]
