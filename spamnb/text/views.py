"""Other readings of a message's text, in case its reader does not see what spamnb takes to be shown.

A view is scored in the place of the message's text, and can only raise the message's score. Views are
never learned. docs/internals/hidden-text.md gives the reasons, and the constants were chosen on the training halves.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spamnb import limits
from spamnb.mail import lazy, marks
from spamnb.mail.content import Stretch, shortened
from spamnb.mail.message import Message

# The kinds of view. MAIN is the message as it is learned.
MAIN, WHOLE, OPENING, PASSAGE = range(4)

# Some 80 words. Lengths are in characters, because some scripts have no spaces.
_PASSAGE = 500
# With less than this, a style joins the other small ones, and a passage says too little.
_LEAST_STYLE, _LEAST_PASSAGE = 180, 100
# Less hidden text than this, or than this share of the shown text, would hardly change the score.
_LEAST_HIDDEN, _LEAST_HIDDEN_SHARE = 25, 0.75
# The work for all of a message's passages, in ASCII characters. Each further byte of UTF-8, and a link, cost more.
_WORK, _WIDE_COST, _LINK_COST = 300_000, 5, 200
_WHOLE_CHARACTERS, _SUBJECT_CHARACTERS = 50_000, 200
_QUOTED_CHARACTERS = 40
_PARAGRAPH_END = lazy.pattern(r"\n\s*\n")
# Enough empty lines to push what follows out of the window.
_GAP = lazy.pattern(r"\n(?:[^\S\n]*+\n){15}")
# The usual characters that take no room. A right-to-left override stays, since it changes what is read.
_FILLERS = lazy.pattern(
    "[\xad\u034f\u180e\u200b-\u200f\u2060-\u2064\u2800\u3164\ufe00-\ufe0f\ufeff\U000e0000-\U000e0fff]++"
)


class View(NamedTuple):
    """One reading of a message, as a message that has only text."""

    kind: int
    message: Message
    is_hidden: bool = False

    def description(self) -> str:
        """Which part of the message this is, for people to read."""
        if self.kind == WHOLE:
            return "all its text, including what seems hidden"
        if self.kind == OPENING:
            return "its opening"
        start = self.message.text.strip()[:_QUOTED_CHARACTERS]
        return f'the {"seemingly hidden " if self.is_hidden else ""}passage that begins "{start}"'


def views_of(message: Message) -> list[View]:
    """The views of a message, other than the main one. Bare text has none, since it can hide nothing."""
    if not message.tags and all(name == b"subject" for name, _ in message.headers):
        return []
    subject, stretches = message.subject[:_SUBJECT_CHARACTERS], message.stretches
    if not stretches and not _GAP.search(message.text):
        text = " ".join(_without_fillers(message.text[: 20 * _PASSAGE]).split())
        return (
            [View(OPENING, Message(subject=subject, text=_cut(text, _PASSAGE)[0]))]
            if len(text) > 1.25 * _PASSAGE
            else []
        )
    styles = list(_by_style(_within_limit(stretches or [Stretch(message.text, None)])))
    sizes = [sum(map(len, paragraphs)) for paragraphs, _ in styles]
    passages = [(text, is_hidden) for paragraphs, is_hidden in styles for text in _passages(paragraphs)]
    views = [View(PASSAGE, _within(_WORK / len(passages), subject, text), is_hidden) for text, is_hidden in passages]
    hidden = sum(size for size, (_, is_hidden) in zip(sizes, styles, strict=True) if is_hidden)
    if hidden >= max(_LEAST_HIDDEN, _LEAST_HIDDEN_SHARE * (sum(sizes) - hidden)):
        text = marks.without_notices(shortened("".join(stretch.text for stretch in stretches), _WHOLE_CHARACTERS))
        whole = Message((), subject, text, message.links, message.images, message.tags, message.hidden_characters)
        return [View(WHOLE, whole), *views]
    # A single passage is the message over again.
    return views if len(views) > 1 else []


def _within_limit(stretches: Sequence[Stretch]) -> list[Stretch]:
    """The first stretches, up to twice the text that is learned."""
    kept, room = [], 2 * limits.TEXT_CHARACTERS
    for stretch in stretches:
        if len(stretch.text) > room:
            stretch = stretch._replace(text=shortened(stretch.text, room))
        kept.append(stretch)
        if (room := room - len(stretch.text)) <= 0:
            break
    return kept


def _by_style(stretches: list[Stretch]) -> Iterator[tuple[list[str], bool]]:
    """The paragraphs of each style, and whether it seems hidden. The small styles count as one of each sort."""
    sizes: dict[object, int] = defaultdict(int)
    for text, style, _ in stretches:
        sizes[style] += len(text.strip())
    pieces: dict[tuple[object, bool], list[str]] = defaultdict(list)
    for text, style, is_hidden in stretches:
        pieces[style if sizes[style] >= _LEAST_STYLE else None, is_hidden].append(text)
    for (_, is_hidden), texts in pieces.items():
        paragraphs = _PARAGRAPH_END.split(_without_fillers(marks.without_notices("".join(texts))))
        yield [" ".join(words) for words in map(str.split, paragraphs) if words], is_hidden


def _passages(paragraphs: list[str]) -> list[str]:
    """Joins short paragraphs and cuts long ones. A long one begins a passage, so that padding before it stays out."""
    passages: list[str] = []
    text = ""
    for paragraph in paragraphs:
        if len(paragraph) >= _PASSAGE // 2 and len(text) >= _LEAST_STYLE:
            passages.append(text)
            text = ""
        text = f"{text} {paragraph}" if text else paragraph
        if len(text) >= 3 * _PASSAGE // 4:
            passages += _cut(text, len(text) // round(len(text) / _PASSAGE))
            text = ""
    if passages and len(text) < _PASSAGE // 2:
        passages[-1] += f" {text}"
    elif len(text) >= _LEAST_PASSAGE:
        passages.append(text)
    return passages


def _within(work: float, subject: str, text: str) -> Message:
    """As much of a passage's start as this work pays for. No passage is dropped, however many a sender adds."""
    both = subject + text
    cost = len(both) + _WIDE_COST * (len(both.encode(errors="replace")) - len(both)) + _LINK_COST * both.count("://")
    share = min(work / cost, 1)
    return Message(subject=subject[: int(share * len(subject))], text=text[: int(share * len(text))])


def _cut(text: str, length: int) -> list[str]:
    """Pieces of about this length, each cut at a space if one is near."""
    edges = [max(text.find(" ", place, place + 30), place) for place in range(length, len(text) - length // 2, length)]
    return [text[start:end] for start, end in zip([0, *edges], [*edges, len(text)], strict=True)]


def _without_fillers(text: str) -> str:
    return text if text.isascii() else _FILLERS.sub("", text)
