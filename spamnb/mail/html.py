"""HTML to what its reader sees. Nothing is fetched."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lxml import etree

from spamnb import limits
from spamnb.errors import LimitError
from spamnb.mail.visibility import STYLING, ComputedStyle, declarations, read_sheet, restyle

# Any other tag, made-up ones too, leaves the word around it whole.
_WORD_BREAKS = frozenset(
    "address article aside blockquote body br button caption center dd div dl dt fieldset figure footer form "
    "h1 h2 h3 h4 h5 h6 header hr input li main nav ol option p pre section select table td textarea th tr ul".split()
)
_NEVER_SHOWN = frozenset(("script", "style", "title", "template", "noembed", "noframes", "iframe"))
_ADDRESSES = {"a": "href", "area": "href", "img": "src"}
_UNSHOWN = ComputedStyle(removed=True, hidden=True)
_SHEET = re.compile(r"<style[^<>]*+>((?>[^<]++|<!--)*+)", re.IGNORECASE)
_FEED_CHARACTERS = 16_384
# The parser searches the open tags for every stray end tag. Like a browser, we flatten past this.
_DEPTH = 500


class Page(NamedTuple):
    text: str
    links: list[tuple[str, str]]
    images: list[str]
    tags: set[str]
    hidden_characters: int


class _Renderer:
    """Collects the visible text, links and tag names of a document from its parser's events."""

    def __init__(self) -> None:
        self._parser = etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True)
        self._begin({})

    def render(self, html: str) -> Page:
        self._begin(read_sheet(" ".join(_SHEET.findall(html))[: limits.TEXT_CHARACTERS]))
        start = 0
        while start < len(html):
            while start < len(html) and len(self._outer_styles) < _DEPTH:
                end = html.find("<", start + _FEED_CHARACTERS)
                end = len(html) if end < 0 else end
                self._parser.feed(html[start:end].encode("utf-8", "replace"))
                start = end
            self._parser.close()
        text = "".join(self._pieces).replace("\xa0", " ")
        if len(text) > limits.TEXT_CHARACTERS // 4:
            # White space that a reader never sees must not push the words past the limit.
            text = " ".join(text.split(None, limits.TEXT_CHARACTERS))
        return Page(text, self._links, self._images, self._tags, self._hidden_characters)

    def _begin(self, sheet: Mapping[str, str]) -> None:
        self._pieces: list[str] = []
        self._links: list[tuple[str, str]] = []
        self._images: list[str] = []
        self._tags: set[str] = set()
        self._hidden_characters = 0
        self._outer_styles: list[ComputedStyle] = []
        self._style = ComputedStyle()
        self._sheet = sheet
        self._link: tuple[str, int] | None = None

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._tags.add(tag)
        style = self._style
        self._outer_styles.append(style)
        if tag in _NEVER_SHOWN:
            style = self._style = _UNSHOWN
        elif attributes or self._sheet:
            is_styled = self._sheet or not STYLING.isdisjoint(attributes)
            if is_styled and (css := declarations(tag, attributes, self._sheet)):
                style = self._style = restyle(style, css)
            if tag in _ADDRESSES and (address := attributes.get(_ADDRESSES[tag])) is not None:
                self._note_address(tag, address)
        if tag in _WORD_BREAKS and not style.removed:
            self._pieces.append("\n")

    def end(self, tag: str) -> None:
        if tag in _WORD_BREAKS:
            if not self._style.removed:
                self._pieces.append("\n")
        elif tag == "a" and self._link:
            target, first = self._link
            self._links.append((target, "".join(self._pieces[first:])))
            self._link = None
        if self._outer_styles:
            self._style = self._outer_styles.pop()

    def data(self, text: str) -> None:
        style = self._style
        if not style.hidden or (text.isspace() and not style.removed):
            self._pieces.append(text)
        elif style is not _UNSHOWN:
            self._hidden_characters += len(text.strip())

    def _note_address(self, tag: str, address: str) -> None:
        if tag == "a":
            self._link = address, len(self._pieces)
        elif tag == "img":
            self._images.append(address)
        else:
            self._links.append((address, ""))

    def close(self) -> None:
        self._style, self._outer_styles = ComputedStyle(), []


# Reused, since a parser is slow to make and only a garbage collection frees it. No two threads share one.
_idle: list[_Renderer] = []


def render(html: str) -> Page:
    try:
        renderer = _idle.pop()
    except IndexError:
        renderer = _Renderer()
    page = renderer.render(html)
    _idle.append(renderer)
    return page


def check_size(documents: list[str]) -> None:
    """Refuse a message whose HTML parts together are past the limits."""
    if sum(map(len, documents)) > limits.HTML_CHARACTERS:
        raise LimitError(f"its HTML is over the limit of {limits.HTML_CHARACTERS // limits.MB} MB")
    if sum(document.count("<") for document in documents) > limits.HTML_TAGS:
        raise LimitError(f"its HTML has over the limit of {limits.HTML_TAGS:,} tags")
