"""Which elements a selector with combinators, attributes or pseudo-classes matches, by cssselect2."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import cssselect2

from spamnb.mail.budget import Budget
from spamnb.mail.html.events import Event

Specificity = tuple[int, int, int]

_STEPS = "CSS selectors"
# In steps: wrapping an element, and compiling one character of a selector.
_WRAPPING, _COMPILING = 4, 15


class _OutOfSteps(Exception):
    pass


class _Meter:
    def __init__(self) -> None:
        self.left = self.stride = 0

    def step(self, count: int = 1) -> None:
        self.left -= count * self.stride
        if self.left < 0:
            raise _OutOfSteps


class _Metered(cssselect2.ElementWrapper):  # type: ignore[misc]
    """Counts each move through the tree, since a selector can ask for exponentially many."""

    meter: _Meter

    @property
    def ancestors(self) -> Iterator["_Metered"]:
        element = self
        while element := element.parent:
            self.meter.step()
            yield element

    @property
    def previous_siblings(self) -> Iterator["_Metered"]:
        element = self
        while element := element.previous:
            self.meter.step()
            yield element

    def iter_children(self) -> Iterator["_Metered"]:
        for child in super().iter_children():
            self.meter.step(_WRAPPING)
            child.meter = self.meter
            yield child


class Tree:
    """A document's elements, numbered in the order of their start tags."""

    def __init__(self, events: Sequence[Event], budget: Budget, *, quirks: bool) -> None:
        self._budget, self._meter = budget, _Meter()
        self._elements: list[_Metered] = []
        for root in _roots(events, quirks):
            wrapper = _Metered.from_html_root(root)
            wrapper.meter = self._meter
            self._elements += wrapper.iter_subtree()

    def match(self, selectors: str, numbers: Iterable[int]) -> list[tuple[int, Specificity]]:
        """Those of these elements that match. No one selector may spend all that is left of the budget."""
        found: list[tuple[int, Specificity]] = []
        if not self._budget.spend(_STEPS, _COMPILING * len(selectors)):
            return found
        compiled = _compile(selectors)
        meter = self._meter
        allowed = meter.left = self._budget.left[_STEPS] // 4
        meter.stride = 1 + len(selectors) // 40
        counts_siblings = "of-type" in selectors.lower() or "\\" in selectors
        try:
            for number in numbers:
                element = self._elements[number]
                meter.step(1 + counts_siblings * len(element.etree_siblings) // 4)
                for selector in compiled:
                    if selector.test(element):
                        found.append((number, selector.specificity))
        except (_OutOfSteps, RecursionError):
            self._budget.excesses.add(_STEPS)
        self._budget.left[_STEPS] -= allowed - max(meter.left, 0)
        return found


@lru_cache(maxsize=1_024)
def _compile(selectors: str) -> list[Any]:
    """As in a browser, one invalid selector voids the whole list."""
    try:
        return [selector for selector in cssselect2.compile_selector_list(selectors) if not selector.pseudo_element]
    except Exception:  # Besides SelectorError, odd selectors raise several of Python's own.
        return []


def _roots(events: Sequence[Event], quirks: bool) -> list[Element]:
    path = [Element("")]
    for event in events:
        if isinstance(event, tuple):
            tag, attributes = event
            element = SubElement(path[-1], tag.replace("}", ""), dict(attributes))
            if quirks and attributes:
                element.attrib = {name: value.lower() for name, value in attributes.items()}
            path.append(element)
        elif event:
            path[-1].text = event
        elif event is None and len(path) > 1:
            path.pop()
    return list(path[0])
