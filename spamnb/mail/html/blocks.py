"""Blocks of CSS declarations, cut down to what bears on whether text is seen."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from spamnb.mail import lazy
from spamnb.mail.budget import Budget
from spamnb.mail.html import colours, css, properties

_PICTURE = lazy.pattern(r"""url\(\s*+(?:"[^"\\\n]*+"|'[^'\\\n]*+'|[^"'()\\\s]*+)\s*+\)""", re.IGNORECASE)
_COMMENT = lazy.pattern(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_PADDING = lazy.pattern(r"[;\s]{20,}+")
_AWKWARD = lazy.pattern(r"""["'\\{}\[\]]++""")
_VARIABLE = lazy.pattern(r"var\(\s*(--[\w-]+)\s*(?:,([^()]*+))?\)")
# Longer blocks seldom come twice, and would fill the cache.
_CACHED_CHARACTERS = 600
# The last declarations win, and no real block has this many.
_DECLARATIONS = 2_000
_VARIABLE_DEPTH = 4
# From HTML's rendering rules: the elements that take a background from their attributes.
_PAINTED = frozenset("body table tbody td tfoot th thead tr marquee".split())
_LINK_BLUE = (0, 0, 238, 1)


class Block:
    """Compared by identity, which makes it a cheap key."""

    __slots__ = ("important", "normal", "pending", "variables")

    def __init__(self, declarations: Iterable[css.Declaration] = ()) -> None:
        self.normal: dict[str, Any] = {}
        self.important: dict[str, Any] = {}
        self.variables: dict[str, str] = {}
        self.pending: list[css.Declaration] = []
        """Declarations that name a variable, and so mean something else on each element."""
        for name, value, is_important in declarations:
            if name not in properties.NAMES:
                if name.startswith("--"):
                    self.variables[name] = value[:_CACHED_CHARACTERS]
            elif "var(" in value:
                self.pending = [*self.pending[-9:], (name, value[:_CACHED_CHARACTERS], is_important)]
            else:
                (self.important if is_important else self.normal).update(properties.settings(name, value))

    def __bool__(self) -> bool:
        return bool(self.normal or self.important or self.variables or self.pending)

    def resolved(self, variables: Mapping[str, str]) -> "Block":
        def substituted(value: str) -> str:
            for _ in range(_VARIABLE_DEPTH):
                value = _VARIABLE.sub(lambda use: variables.get(use[1], use[2] or "unset"), value, count=3)
            return value.strip()

        block = Block((name, substituted(value), mark) for name, value, mark in self.pending)
        block.normal, block.important = self.normal | block.normal, self.important | block.important
        return block


def read(text: str, budget: Budget) -> Block:
    if len(text) <= _CACHED_CHARACTERS and (block := _read_plain(text)) is not None:
        return block
    text = _PICTURE.sub("url()", text)
    if len(text) > _CACHED_CHARACTERS:
        text = _PADDING.sub(lambda run: ";" if ";" in run[0] else " ", _COMMENT.sub(" ", text))
    if css.is_plain(text):
        return _read_roughly(text)
    if budget.spend("CSS size", len(text)):
        return (_read_parsed if len(text) > _CACHED_CHARACTERS else _read_short_parsed)(text)
    return _read_roughly(_AWKWARD.sub(" ", _COMMENT.sub(" ", text)))


@lru_cache(maxsize=2_048)
def _read_plain(text: str) -> Block | None:
    return Block(css.plain_declarations(text)) if css.is_plain(text) else None


def _read_roughly(text: str) -> Block:
    items = text.rsplit(";", _DECLARATIONS)
    if len(items) > _DECLARATIONS:
        items[:1] = islice(items[0].split(";", _DECLARATIONS), _DECLARATIONS)
    return Block(css.plain_declarations(";".join(items)))


def _read_parsed(text: str) -> Block:
    return Block(css.parsed_declarations(text))


_read_short_parsed = lru_cache(maxsize=1_024)(_read_parsed)


def of_attributes(tag: str, attributes: Mapping[str, str], *, quirks: bool) -> Block | None:
    """What HTML's own rendering rules give an element. Any style sheet outranks them."""
    colour = fill = None
    if tag == "font":
        colour = attributes.get("color")
    elif tag in _PAINTED:
        colour, fill = attributes.get("text") if tag == "body" else None, attributes.get("bgcolor")
    return _of_attributes(
        colour and colour[:_CACHED_CHARACTERS],
        fill and fill[:_CACHED_CHARACTERS],
        tag in _PAINTED and "background" in attributes,
        tag == "a" and "href" in attributes,
        "hidden" in attributes or (tag == "dialog" and "open" not in attributes),
        (tag == "font" and "size" in attributes) or (tag == "table" and quirks),
        attributes.get("dir", "")[:4].lower(),
        tag == "bdo",
    )


@lru_cache(maxsize=1_024)
def _of_attributes(
    colour: str | None, fill: str | None, pictured: bool, link: bool, hidden: bool, sized: bool, way: str, bdo: bool
) -> Block | None:
    found = {
        "color": _LINK_BLUE if link else colour and colours.parse_attribute(colour),
        "background-color": fill and colours.parse_attribute(fill),
        "background-image": pictured and properties.PICTURE,
        "display": hidden and "none",
        "font-size": sized and (16, 0),
        "direction": way in ("ltr", "rtl") and way,
        "unicode-bidi": bdo and "bidi-override",
    }
    block = Block()
    block.normal = {name: value for name, value in found.items() if value}
    return block or None
