"""Sorts a page's elements into styles. Elements share one if they, and all around them, have the same markup.

Whatever hides one text and shows another has to tell the two apart by their markup or by their place. So
padding and spam fall into different styles or different passages, by a trick that is known here or not.
"""

from collections.abc import Hashable, Mapping, Sequence

from spamnb.mail import lazy
from spamnb.mail.budget import Budget
from spamnb.mail.html import declarations, visibility
from spamnb.mail.html.sheets import Sheet
from spamnb.mail.html.visibility import Appearance

# Without attributes or a style sheet, these hide nothing.
_HARMLESS_TAGS = frozenset(
    "a b big blockquote body br center code div em font h1 h2 h3 h4 h5 h6 html i li ol p pre span strong "
    "tbody th tr tt u ul".split()
)
# Their values differ from one element to the next in ordinary mail.
_ADDRESSES = frozenset(("href", "src", "alt"))
# Selectors that go by an element's place. Places are counted round, in twos unless a selector names another step.
_BY_PLACE = lazy.pattern(r"(?i):(?:nth|first|last|only)-|[+~]")
_STEP = lazy.pattern(r"(?i):nth-[a-z-]{5,12}\(\s*+([3-9])n")
# An element has no more classes than this in real mail.
_CLASSES = 50


class Style:
    """The elements that have one markup, and how they seem to look. Styles are compared by identity."""

    __slots__ = ("ancestors", "appearance")

    def __init__(self, appearance: Appearance, ancestors: frozenset[str] = frozenset()) -> None:
        self.appearance, self.ancestors = appearance, ancestors


class Styles:
    """The styles of one page. Each is worked out once, however many elements have it."""

    def __init__(self, sheets: Sequence[str], budget: Budget, *, has_css: bool, quirks: bool) -> None:
        self._budget, self._has_css, self._quirks = budget, has_css, quirks
        self._sheet = Sheet(sheets, budget) if sheets else None
        # Text and padding can take turns in elements that are all alike, or in the columns of a table.
        self._counts_children = any(_BY_PLACE.search(sheet) for sheet in sheets)
        self._step = max((int(step) for sheet in sheets for step in _STEP.findall(sheet)), default=2)
        self._known: dict[Hashable, Style] = {}
        # For each markup and what it inherits: a style that looks so, and what the selectors cost to find that out.
        self._looks: dict[Hashable, tuple[Style, int]] = {}
        self._blocks: dict[str, declarations.Block] = {}

    def of(self, parent: Style, tag: str, attributes: Mapping[str, str], place: int) -> Style:
        """The style of the element that has this place among its parent's children."""
        markup: Hashable
        if attributes and _ADDRESSES.isdisjoint(attributes):
            markup = tuple(attributes.items())
        elif attributes:
            markup = tuple([name if name in _ADDRESSES else (name, value) for name, value in attributes.items()])
        elif tag in _HARMLESS_TAGS and not self._has_css:
            return parent
        else:
            markup = ()
        key = parent, tag, markup, (self._counts_children or tag == "td") and place % self._step
        if (style := self._known.get(key)) is None:
            style = self._known[key] = self._new(parent, tag, attributes, markup)
        return style

    def _new(self, parent: Style, tag: str, attributes: Mapping[str, str], markup: Hashable) -> Style:
        """Nested tables repeat one markup under many parents that look alike, so its look is worked out once."""
        if not self._budget.spend("CSS styles", 1):
            return Style(parent.appearance)
        key, left = (parent.appearance, parent.ancestors, tag, markup), self._budget.left
        like, cost = self._looks.get(key, (None, 0))
        if like and cost <= left["CSS selectors"]:
            # It is paid for again, since where a budget runs out is part of a message's features.
            left["CSS selectors"] -= cost
            return Style(like.appearance, like.ancestors)
        before = left["CSS selectors"]
        style = self._computed(parent, tag, attributes)
        self._looks[key] = style, before - left["CSS selectors"]
        return style

    def _computed(self, parent: Style, tag: str, attributes: Mapping[str, str]) -> Style:
        texts, ancestors = [], parent.ancestors
        if self._sheet and not self._sheet.is_empty():
            names = _names(tag, attributes)
            texts = self._sheet.matching(names, ancestors)
            added = (names & self._sheet.ancestors) - ancestors
            if added and self._budget.spend("CSS selectors", len(ancestors)):
                ancestors |= added
        if "style" in attributes:
            texts.append(attributes["style"])
        declared = visibility.defaults(tag, attributes, quirks=self._quirks)
        important: dict[str, object] = {}
        for text in texts:
            if (block := self._blocks.get(text)) is None:
                block = self._blocks[text] = declarations.read(text, self._budget)
            declared |= block.normal
            important |= block.important
        return Style(visibility.compute(parent.appearance, tag, declared | important), ancestors)


def _names(tag: str, attributes: Mapping[str, str]) -> set[str]:
    """What a selector can call an element."""
    names = {tag}
    if "class" in attributes:
        names.update([f".{name}" for name in attributes["class"].lower().split()[:_CLASSES]])
    if "id" in attributes:
        names.add(f"#{attributes['id'].lower()}")
    if tag == "a" and "href" in attributes:
        names.add(":link")
    return names
