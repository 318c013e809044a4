"""HTML as a flat list of events, however deep or broken its tree is."""

import re
from collections.abc import Mapping

from lxml import etree

from spamnb import limits
from spamnb.mail.budget import Budget
from spamnb.mail.content import shortened

# A start tag with its attributes, some text, or the end of the innermost open element.
Event = tuple[str, Mapping[str, str]] | str | None

_FEED_CHARACTERS = 16_384
# What shows nothing and styles nothing.
_COMMENTS = r"(?><!--(?:-?>|.*?(?:--!?>|\Z)))++"
_EMPTY_ELEMENTS = r"(?><(?P<name>[a-z][a-z0-9]{0,9}+)(?:\s[^<>]*+)?>\s*+</(?P=name)>\s*+){10,}+"
_BARE_TAGS = r"(?></?(?!style|script|title)[a-z][a-z0-9]*+\s*+/?>\s*+){20,}+"
_PADDING = (
    rf"(?is)(?P<comments>{_COMMENTS})|(?P<script><script\b.*?(?:</script\s*>|\Z))|{_EMPTY_ELEMENTS}|{_BARE_TAGS}"
    r"""|(?P<value>="[^"]{10000,}+"|='[^']{10000,}+')|\s(?<!\s\s)\s{100,}+"""
)
_TAGS = r"(?s)(?><(?:style\b.*?(?:</style|\Z)|[a-zA-Z/!?])[^>]*+>?)++"
# However short, a document takes as long as this many tags.
_DOCUMENT_TAGS = 100
# A longer run of tags with no text among them is padding.
_REAL_RUN_CHARACTERS = 1_000
# Each takes a microsecond, and stands for a stretch of padding.
_REMOVALS = 200_000


class _Recorder:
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

    def close(self) -> None:
        self.events += [None] * self.depth
        self.depth = 0


# Reused, since a parser is slow to make and only a garbage collection frees it. No two threads share one.
_idle: list[_Recorder] = []


def parse(html: str, budget: Budget) -> list[Event]:
    """Past the budget, padding goes first; and what is still too much is read as text without its tags."""
    if not budget.spend("HTML tags", _DOCUMENT_TAGS):
        return [_without_tags(html)]
    rest = ""
    if not _fits(html, budget):
        html = re.sub(_PADDING, _unpadded, html, count=_REMOVALS)
        if not _fits(html, budget):
            # Half of what is left, so that a later part still has its turn.
            cut = min(len(html), budget.left["HTML size"] // 2)
            pieces = html[:cut].split("<", budget.left["HTML tags"] // 2 + 1)
            cut = cut - len(pieces[-1]) - 1 if len(pieces) > 1 else 0
            html, rest = html[:cut], html[cut:]
            budget.left["HTML size"] -= cut
            budget.left["HTML tags"] -= max(len(pieces) - 2, 0)
    try:
        recorder = _idle.pop()
    except IndexError:
        recorder = _Recorder()
    start = 0
    while start < len(html):
        end = html.find("<", start + _FEED_CHARACTERS)
        end = len(html) if end < 0 else end
        piece = html[start:end]
        recorder.parser.feed(piece.encode("utf-8", "replace"))
        start = end
        # The parser searches the open tags for every stray end tag. Like a browser, we flatten a tree too deep.
        if start == len(html) or not budget.spend("HTML depth", recorder.depth * piece.count("</")):
            recorder.parser.close()
    events = recorder.events.copy()
    recorder.events.clear()
    _idle.append(recorder)
    if rest:
        events.append(_without_tags(rest))
    return events


def _fits(html: str, budget: Budget) -> bool:
    if not budget.spend("HTML size", len(html)):
        return False
    if budget.spend("HTML tags", html.count("<")):
        return True
    budget.left["HTML size"] += len(html)
    return False


def _unpadded(found: re.Match[str]) -> str:
    if found["value"]:
        return found[0][:1_000] + found[0][-1_000:]
    if found[0].endswith(">") and len(found[0]) < _REAL_RUN_CHARACTERS and not (found["comments"] or found["name"]):
        return found[0]
    return "" if found["comments"] or found["script"] else " "


def _without_tags(html: str) -> str:
    from html import unescape

    return unescape(shortened(re.sub(_TAGS, " ", html, count=2 * _REMOVALS), limits.TEXT_CHARACTERS))
