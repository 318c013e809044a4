"""HTML to what its reader sees. Nothing is fetched."""

import re
from collections.abc import Mapping

from spamnb import limits
from spamnb.mail import lazy
from spamnb.mail.budget import Budget
from spamnb.mail.content import Content, shortened
from spamnb.mail.html import events
from spamnb.mail.html.cascade import STYLING_ATTRIBUTES, STYLING_TAGS, Cascade
from spamnb.mail.html.visibility import ComputedStyle

# Any other tag, made-up ones too, leaves the word around it whole. The last is SVG's.
_WORD_BREAKS = frozenset(
    "address article aside blockquote body br button caption center dd div dl dt fieldset figure footer form "
    "h1 h2 h3 h4 h5 h6 header hr input li main nav ol option p pre section select table td textarea th tr ul "
    "text".split()
)
_NEVER_SHOWN = frozenset("script style title template noembed noframes iframe datalist desc metadata rp".split())
_NOTED = frozenset(("a", "area", "img", "base", "form", "meta"))
_UNSHOWN = ComputedStyle(removed=True, hidden=True)
_STANDARDS_MODE = lazy.pattern(r"\s*+<!doctype html(?:\s*>|[^>]*(?:xhtml|dtd\"))", re.IGNORECASE)
_REFRESH = lazy.pattern(r"url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)
# Unicode's right-to-left override and its end, which `text.folding` reads.
_OVERRIDE = "\u202e{}\u202c"
# A smaller image has no room for its alternative text; and a large one, for about a line.
_SPECK = lazy.pattern(r"\s*\d(?:px)?\s*")
_ALT_CHARACTERS, _ALTS = 200, 50


def render(documents: list[str], into: Content, budget: Budget, *, is_file: bool) -> None:
    """Add what these documents show. A file opens in a browser, which also sends forms and follows a refresh."""
    # The largest first, so that many small ones cannot spend the budget.
    order = sorted(range(len(documents)), key=lambda place: -len(documents[place]))
    pages = {place: _Page(into, is_file).render(documents[place], budget) for place in order}
    into.pages += [pages[place] for place in range(len(documents))]


class _Page:
    def __init__(self, into: Content, is_file: bool) -> None:
        self._into, self._is_file = into, is_file
        self._base = ""

    def render(self, html: str, budget: Budget) -> str:
        into = self._into
        quirks = not _STANDARDS_MODE.match(html)
        found = events.parse(html, budget)
        tags = {event[0] for event in found if type(event) is tuple}
        into.tags |= tags
        matched = {}
        if "style" in tags:
            from spamnb.mail.html.sheets import matched_blocks

            matched = matched_blocks(found, budget, quirks=quirks)
        cascade, style = Cascade(budget, quirks=quirks), ComputedStyle()
        pieces: list[str] = []
        outer: list[tuple[str, ComputedStyle]] = []
        link: tuple[str, int] | None = None
        number, tag = -1, ""
        for event in found:
            if event is None:
                if not outer:
                    continue
                tag, parent = outer.pop()
                if tag in _WORD_BREAKS:
                    if not style.removed:
                        pieces.append("\n")
                elif tag == "a" and link:
                    into.links.append((link[0], "".join(pieces[link[1] :])))
                    link = None
                if len(outer) < cascade.scope_depth:
                    cascade.leave_scope()
                style = parent
            elif isinstance(event, str):
                if not style.hidden or (event.isspace() and not style.removed):
                    pieces.append(_OVERRIDE.format(event.replace("\n", " ")) if style.reversed else event)
                elif style is not _UNSHOWN:
                    into.hidden_characters += len(event.strip())
            else:
                number += 1
                tag, attributes = event
                outer.append((tag, style))
                if tag in _NEVER_SHOWN:
                    style = _UNSHOWN
                elif (
                    number in matched
                    or tag in STYLING_TAGS
                    or (attributes and not STYLING_ATTRIBUTES.isdisjoint(attributes))
                ):
                    style = cascade.style(style, tag, attributes, matched.get(number, ()), len(outer))
                if tag in _WORD_BREAKS and not style.removed:
                    pieces.append("\n")
                if tag in _NOTED and (target := self._note(tag, attributes, style)) is not None:
                    link = target, len(pieces)
        return shortened("".join(pieces).replace("\xa0", " "), limits.TEXT_CHARACTERS)

    def _note(self, tag: str, attributes: Mapping[str, str], style: ComputedStyle) -> str | None:
        """Keep an element's address. That of a link is returned, to be kept with its text."""
        into = self._into
        if tag == "a":
            target = attributes.get("href", attributes.get("xlink:href"))
            return target and self._absolute(target)
        if tag == "img":
            if "src" in attributes:
                into.images.append(self._absolute(attributes["src"]))
            alt = attributes.get("alt")
            if (
                alt
                and not (style.removed or style.invisible or _is_speck(attributes))
                and len(into.image_texts) < _ALTS
            ):
                into.image_texts.append(alt[:_ALT_CHARACTERS])
        elif tag == "base":
            self._base = self._base or attributes.get("href", "")[: limits.HEADER_VALUE_BYTES]
        elif tag == "area" and "href" in attributes:
            into.links.append((self._absolute(attributes["href"]), ""))
        elif self._is_file and tag == "form" and "action" in attributes:
            into.links.append((self._absolute(attributes["action"]), ""))
        elif self._is_file and tag == "meta" and (refresh := _REFRESH.search(attributes.get("content", ""))):
            into.links.append((refresh[1], ""))
        return None

    def _absolute(self, address: str) -> str:
        if not self._base or ":" in address[:10] or len(self._into.links) + len(self._into.images) > limits.LINKS:
            return address
        from urllib.parse import urljoin

        try:
            return urljoin(self._base, address)
        except ValueError:
            return address


def _is_speck(attributes: Mapping[str, str]) -> bool:
    return any(_SPECK.fullmatch(attributes[side]) for side in ("width", "height") if side in attributes)
