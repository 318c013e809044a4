"""Which rules of a document's style sheets apply to each of its elements.

Most rules name one tag, class or id, or something that the document lacks. Only the others need the
selector engine, whose import and tree would double the time of a newsletter.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from spamnb.mail import lazy
from spamnb.mail.budget import Budget
from spamnb.mail.html import blocks, css
from spamnb.mail.html.blocks import Block
from spamnb.mail.html.events import Event

_NAME = r"-?[A-Za-z_][\w-]*+"
_SIMPLE = lazy.pattern(rf"(\*|{_NAME})?+([.#]{_NAME}|:link)?")
_ATTRIBUTE = rf"""\[({_NAME})(?:[~|^$*]?=(?:{_NAME}|"[^"\\,\n]*+"|'[^'\\,\n]*+'))?\]"""
_QUALIFIER = rf"(?:[.#]{_NAME}|{_ATTRIBUTE}|:(?:link|visited|hover|active|focus|root|first-child|last-child)(?![\w-]))"
_COMPOUND = rf"(?>(?:\*|{_NAME}){_QUALIFIER}*|{_QUALIFIER}+)"
# Selectors that are sure to be valid, and that match nothing unless all that they name is there.
_ORDINARY = lazy.pattern(rf"{_COMPOUND}(?>(?:\s*+[>+~]\s*+|\s++){_COMPOUND})*+")
_NAMED = lazy.pattern(rf"{_ATTRIBUTE}|([.#:]?{_NAME})|(\*)|([\s>+~]++)")
_ALWAYS_THERE = frozenset((":link", ":root", ":first-child", ":last-child"))
_CACHED_CHARACTERS = 300
# An element has no more classes than this in real mail, however many it is given.
_CLASSES = 1_000


class _Selector(NamedTuple):
    text: str
    needs: frozenset[str]
    subject: str
    """A name that each matching element has."""
    specificity: tuple[int, int, int] | None
    """None unless `subject` alone decides the match."""


def matched_blocks(events: Sequence[Event], budget: Budget, *, quirks: bool) -> dict[int, tuple[Block, ...]]:
    """By the number of an element's start tag, weakest first."""
    if not (rules := [rule for sheet in _sheets(events, budget) for rule in css.rules(sheet)]):
        return {}
    index = _index(events, quirks)
    found: dict[int, list[tuple[tuple[int, int, int], int, Block]]] = defaultdict(list)
    candidates = []
    for order, (prelude, text) in enumerate(rules):
        prelude = prelude.lower() if quirks else prelude
        selectors = (_selectors if len(prelude) > _CACHED_CHARACTERS else _cached_selectors)(prelude)
        possible = [selector for selector in selectors if all(name in index for name in selector.needs)]
        if possible and (block := blocks.read(text, budget)):
            candidates += [(len(index[selector.subject]), order, selector, block) for selector in possible]
    # The narrowest first, so that broad and useless rules cannot spend the budget.
    candidates.sort(key=lambda entry: entry[0])
    for size, order, selector, block in candidates:
        if selector.specificity and budget.spend("CSS selectors", size):
            for number in index[selector.subject]:
                found[number].append((selector.specificity, order, block))
    hard = [entry for entry in candidates if not entry[2].specificity]
    # The engine's tree costs some ten steps an element.
    if hard and budget.spend("CSS selectors", 10 * len(index["*"])):
        from spamnb.mail.html.selectors import Tree

        tree = Tree(events, budget, quirks=quirks)
        for _, order, selector, block in hard:
            for number, specificity in tree.match(selector.text, index[selector.subject]):
                found[number].append((specificity, order, block))
    return {
        number: tuple([block for _, _, block in sorted(entries, key=lambda entry: entry[:2])])
        for number, entries in found.items()
    }


def _sheets(events: Sequence[Event], budget: Budget) -> Iterator[str]:
    """The text of each style element, as the HTML parser found them: one in a comment or a value is none."""
    for place, (event, following) in enumerate(pairwise(events)):
        if type(following) is str and type(event) is tuple and event[0] == "style":
            media, kind = event[1].get("media", ""), event[1].get("type", "")
            if kind.strip().lower() in ("", "text/css") and css.media_matches(media):
                pieces = []
                while place + 1 < len(events) and isinstance(piece := events[place := place + 1], str):
                    pieces.append(piece)
                sheet = "".join(pieces)
                if budget.spend("style sheets", len(sheet)):
                    yield sheet
                else:
                    yield from _thinned(sheet, budget)


def _thinned(sheet: str, budget: Budget) -> Iterator[str]:
    """Of too long a sheet, both ends, without comments and padding."""
    sheet = re.sub(r"(?s)(?>/\*.*?(?:\*/|\Z)|[;\s]{20,}+)++", " ", sheet, count=100_000)
    half = budget.left["style sheets"] // 4
    budget.left["style sheets"] -= min(len(sheet), 2 * half)
    if len(sheet) <= 2 * half:
        yield sheet
    elif half:
        yield sheet[:half]
        yield sheet[-half:].partition("}")[2]


def _index(events: Sequence[Event], quirks: bool) -> dict[str, list[int]]:
    """The elements that have each name: 'p', '.note', 'p.note', '#top', '[href', 'a:link' and '*'."""
    index: dict[str, list[int]] = defaultdict(list)
    elements = [event for event in events if type(event) is tuple]
    for number, (tag, attributes) in enumerate(elements):
        index[tag].append(number)
        if not attributes:
            continue
        names = [f".{name}" for name in set(attributes["class"].split()[-_CLASSES:])] if "class" in attributes else []
        if "id" in attributes:
            names.append(f"#{attributes['id']}")
        if tag == "a" and "href" in attributes:
            names.append(":link")
        for name in names:
            name = name.lower() if quirks else name
            index[name].append(number)
            index[tag + name].append(number)
    for name in {name for _, attributes in elements for name in attributes}:
        index[f"[{name}"] = []
    index["*"] = list(range(len(elements)))
    return index


def _selectors(prelude: str) -> list[_Selector]:
    texts = list(dict.fromkeys(text.strip() for text in prelude.split(",")))
    if not all(map(_ORDINARY.fullmatch, texts)):
        return [_Selector(prelude, frozenset(), "*", None)]
    return list(map(_ordinary, texts))


_cached_selectors = lru_cache(maxsize=4_096)(_selectors)


def _ordinary(text: str) -> _Selector:
    if simple := _SIMPLE.fullmatch(text):
        tag, qualifier = (simple[1] or "").strip("*").lower(), simple[2] or ""
        is_id = qualifier.startswith("#")
        subject = tag + qualifier or "*"
        return _Selector(text, frozenset([subject]), subject, (is_id, bool(qualifier) and not is_id, bool(tag)))
    needs, subject = set(), "*"
    for attribute, name, _, combinator in _NAMED.findall(text):
        if combinator:
            subject = "*"
        elif attribute:
            needs.add(f"[{attribute.lower()}")
        elif name and name not in _ALWAYS_THERE:
            subject = name if name[0] in ".#" else name.lower()
            needs.add(subject)
    return _Selector(text, frozenset(needs), subject, None)
