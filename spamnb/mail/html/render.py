"""HTML to its text, links and images. Nothing is fetched."""

import re
from collections.abc import Iterator, Mapping, Sequence

from spamnb import limits
from spamnb.mail import lazy
from spamnb.mail.budget import Budget
from spamnb.mail.content import Content, Stretch, shortened
from spamnb.mail.html import events
from spamnb.mail.html.sheets import is_for_a_desktop
from spamnb.mail.html.styles import Style, Styles
from spamnb.mail.html.visibility import Appearance

# Any other tag, made-up ones too, leaves the word around it whole. The last is SVG's.
_WORD_BREAKS = frozenset(
    "address article aside blockquote body br button caption center dd div dl dt fieldset figure footer form "
    "h1 h2 h3 h4 h5 h6 header hr input li main nav ol option p pre section select table td textarea th tr ul "
    "text".split()
)
_NOT_SHOWN = frozenset(
    (*"script style title template noembed noframes iframe datalist desc metadata rp".split(), events.CONDITIONAL)
)
_UNSHOWN = Appearance(removed=True, hidden=True)
_STANDARDS_MODE = lazy.pattern(r"\s*+<!doctype html(?:\s*>|[^>]*(?:xhtml|dtd\"))", re.IGNORECASE)
_STRING = lazy.pattern(r""""([^"\n]*+)"|'([^'\n]*+)'""")
# Unicode's right-to-left override and its end, which `text.folding` reads.
_OVERRIDE = "\u202e{}\u202c"
# A smaller image has no room for its alternative text; and a large one, for about a line.
_SPECK = lazy.pattern(r"\s*+\d(?:px)?\s*+")
_ALT_CHARACTERS, _ALTS = 200, 50
# An attribute or a string of code with this many words is prose, which CSS or a form's field can show.
_PROSE_CHARACTERS, _PROSE_WORDS = 100, 20
# Code has more than one of these signs in ten words, and prose has fewer.
_SIGNS_OF_CODE, _WORDS_A_SIGN = "{}=", 10
_NEVER_PROSE = frozenset(("style", "class", "srcset", "d", "points"))


def render(documents: list[str], into: Content, budget: Budget, *, is_file: bool) -> None:
    """Add what these documents hold. A file opens in a browser, which also sends forms and runs scripts."""
    # The largest first, so that many small ones cannot spend the budget.
    order = sorted(range(len(documents)), key=lambda place: -len(documents[place]))
    pages = {place: _Page(into, budget, is_file).read(documents[place]) for place in order}
    for place in range(len(documents)):
        into.pages.append(pages[place].text())
        into.stretches += pages[place].stretches()


class _Page:
    """Reads one document. Its links and images go straight into the message's content."""

    def __init__(self, into: Content, budget: Budget, is_file: bool) -> None:
        self._into, self._budget, self._is_file = into, budget, is_file
        self._base = ""
        self._shown: list[str] = []
        # All the text in order, hidden or not, cut where its style changes.
        self._runs: list[tuple[Style, list[str]]] = [(Style(Appearance()), [])]
        self._asides: list[str] = []

    def read(self, html: str) -> "_Page":
        found = events.parse(html, self._budget)
        tags = {event[0] for event in found if type(event) is tuple} - {events.CONDITIONAL}
        self._into.tags |= tags
        styles = Styles(
            list(_sheets(found)) if "style" in tags else [],
            self._budget,
            has_css="style" in tags or "link" in tags,
            quirks=not _STANDARDS_MODE.match(html),
        )
        self._walk(found, styles)
        return self

    def text(self) -> str:
        return shortened("".join(self._shown).replace("\xa0", " "), limits.TEXT_CHARACTERS)

    def stretches(self) -> Iterator[Stretch]:
        for style, pieces in self._runs:
            yield Stretch("".join(pieces), style, style.appearance.hidden)
        for text in self._asides:
            yield Stretch(f"\n{events.without_tags(text)}\n", object(), hidden=True)

    def _walk(self, found: Sequence[events.Event], styles: Styles) -> None:
        # The innermost open element, and the number of its children so far; then the same for those around it.
        tag, style, children = "", self._runs[0][0], 0
        outer: list[tuple[str, Style, int]] = []
        link: tuple[str, int] | None = None
        for event in found:
            if isinstance(event, str):
                self._add_text(event, tag, style)
            elif event:
                outer.append((tag, style, children + 1))
                tag, attributes = event
                is_unshown = tag in _NOT_SHOWN or style.appearance is _UNSHOWN
                style, children = Style(_UNSHOWN) if is_unshown else styles.of(style, tag, attributes, children), 0
                if tag in _WORD_BREAKS:
                    self._add_gap("\n", style)
                if attributes and (target := self._note(tag, attributes, style.appearance)) is not None:
                    link = target, len(self._shown)
            elif outer:
                if tag in _WORD_BREAKS:
                    self._add_gap("\n", style)
                elif tag == "a" and link:
                    self._into.links.append((link[0], "".join(self._shown[link[1] :])))
                    link = None
                tag, style, children = outer.pop()

    def _add_text(self, text: str, tag: str, style: Style) -> None:
        appearance = style.appearance
        if text.isspace():
            self._add_gap(text, style)
        elif tag in ("script", "style", events.CONDITIONAL):
            self._add_code(text, tag)
        else:
            if appearance.reversed:
                text = _OVERRIDE.format(text.replace("\n", " "))
            if not appearance.hidden:
                self._shown.append(text)
            elif appearance is not _UNSHOWN:
                self._into.hidden_characters += len(text.strip())
            last_style, last = self._runs[-1]
            if style is last_style:
                last.append(text)
            else:
                # A gap between two runs belongs to both.
                self._runs.append((style, [last[-1], text] if last and last[-1].isspace() else [text]))

    def _add_gap(self, gap: str, style: Style) -> None:
        if not style.appearance.removed:
            self._shown.append(gap)
        self._runs[-1][1].append(gap if gap == "\n" else " ")

    def _add_code(self, code: str, tag: str) -> None:
        if _is_prose(code):
            self._asides.append(code)
        elif tag == "style":
            self._asides += filter(_is_prose, map("".join, _STRING.findall(code[: limits.CSS_CHARACTERS])))
        if tag == "script" and self._is_file:
            from spamnb.mail.html import redirects

            self._into.links += [(target, "") for target in redirects.of_script(code, self._budget)]

    def _note(self, tag: str, attributes: Mapping[str, str], appearance: Appearance) -> str | None:
        """Keep an element's addresses and prose. A link's address is returned, to be kept with its text."""
        into = self._into
        for name, value in attributes.items():
            if len(value) >= _PROSE_CHARACTERS and name not in _NEVER_PROSE and _is_prose(value):
                self._asides.append(value)
        if self._is_file:
            from spamnb.mail.html import redirects

            into.links += [(self._absolute(to), "") for to in redirects.of_element(tag, attributes, self._budget)]
        if tag == "a":
            target = attributes.get("href", attributes.get("xlink:href"))
            return target and self._absolute(target)
        if tag == "img":
            if "src" in attributes:
                into.images.append(self._absolute(attributes["src"]))
            has_room = not (appearance.removed or appearance.invisible) and len(into.image_texts) < _ALTS
            if has_room and attributes.get("alt") and not _is_speck(attributes):
                into.image_texts.append(attributes["alt"][:_ALT_CHARACTERS])
        elif tag == "base":
            self._base = self._base or attributes.get("href", "")[: limits.HEADER_VALUE_BYTES]
        elif tag == "area" and "href" in attributes:
            into.links.append((self._absolute(attributes["href"]), ""))
        return None

    def _absolute(self, address: str) -> str:
        if (
            not self._base
            or ":" in address[:10]
            or not self._budget.spend("relative links", len(self._base + address) + 100)
        ):
            return address
        from urllib.parse import urljoin

        try:
            return urljoin(self._base, address)
        except ValueError:
            return address


def _sheets(found: Sequence[events.Event]) -> Iterator[str]:
    """The text of each style element that is meant for a desktop's screen."""
    pieces: list[str] | None = None
    for event in found:
        if pieces is not None and isinstance(event, str):
            pieces.append(event)
        elif pieces is not None:
            yield "".join(pieces)
            pieces = None
        elif type(event) is tuple and event[0] == "style" and is_for_a_desktop(event[1].get("media", "")):
            pieces = []


def _is_prose(text: str) -> bool:
    words = len(text.split()) if text.count(" ") >= _PROSE_WORDS else 0
    return words >= _PROSE_WORDS and _WORDS_A_SIGN * sum(map(text.count, _SIGNS_OF_CODE)) < words


def _is_speck(attributes: Mapping[str, str]) -> bool:
    return any(_SPECK.fullmatch(attributes[side]) for side in ("width", "height") if side in attributes)
