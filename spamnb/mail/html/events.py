"""HTML as a flat list of events, however deep or broken its tree is."""

from collections.abc import Mapping

from lxml import etree

from spamnb import limits
from spamnb.mail import lazy
from spamnb.mail.budget import Budget
from spamnb.mail.content import shortened

# A start tag with its attributes, some text, or the end of the innermost open element.
Event = tuple[str, Mapping[str, str]] | str | None
# The tag given to a conditional comment, which Outlook shows and other mail readers do not.
CONDITIONAL = "!if"

_FEED_CHARACTERS = 16_384
_TAGS = lazy.pattern(r"(?s)(?><!--.*?(?:-->|\Z)|<(?:style\b.*?(?:</style|\Z)|[a-zA-Z/!?])[^>]*+>?)++")
# However short, a document takes as long as this many tags.
_DOCUMENT_TAGS = 100
# Each takes under a microsecond.
_REMOVALS = 400_000


class _Recorder:
    """The parser's target, which lists what it is told."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.depth = 0
        self.data = self.events.append
        self.parser = etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.data((tag, attributes))
        self.depth += 1

    def end(self, tag: str) -> None:
        self.data(None)
        self.depth -= 1

    def comment(self, text: str) -> None:
        if text.startswith("[if"):
            self.events += [(CONDITIONAL, {}), _TAGS.sub(" ", text.partition(">")[2], count=_REMOVALS), None]

    def close(self) -> None:
        self.events += [None] * self.depth
        self.depth = 0


# Reused, since a parser is slow to make and only a garbage collection frees it. No two threads share one.
_idle: list[_Recorder] = []


def parse(html: str, budget: Budget) -> list[Event]:
    """The events of a document. What is past the budget is read as text without its tags."""
    if not budget.spend("HTML tags", _DOCUMENT_TAGS):
        return [without_tags(html)]
    try:
        recorder = _idle.pop()
    except IndexError:
        recorder = _Recorder()
    start, is_open = 0, False
    while start < len(html):
        end = html.find("<", start + _FEED_CHARACTERS)
        piece = html[start : end if end >= 0 else len(html)]
        if not (budget.spend("HTML size", len(piece)) and budget.spend("HTML tags", piece.count("<"))):
            break
        recorder.parser.feed(piece.encode("utf-8", "replace"))
        start += len(piece)
        # The parser searches the open tags for every stray end tag. Like a browser, we flatten a tree too deep.
        is_open = budget.spend("HTML depth", recorder.depth * piece.count("</"))
        if not is_open:
            recorder.parser.close()
    if is_open:
        recorder.parser.close()
    events = recorder.events.copy()
    recorder.events.clear()
    _idle.append(recorder)
    return [*events, without_tags(html[start:])] if start < len(html) else events


def without_tags(html: str) -> str:
    """The text of some HTML, found without parsing it."""
    from html import unescape

    text = shortened(_TAGS.sub(" ", html, count=_REMOVALS), limits.TEXT_CHARACTERS)
    try:
        return unescape(text)
    except ValueError:  # a character's number has thousands of digits
        return text
