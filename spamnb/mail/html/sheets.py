"""The rules of a page's style sheets, as far as they select by tag, class, id and ancestor.

Any other rule is passed over. That loses little, since text in different markup is scored apart (see `styles`).
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from spamnb.mail import lazy
from spamnb.mail.budget import Budget

_COMMENT = lazy.pattern(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->")
_UP_TO_A_BRACE = lazy.pattern(r"([^{}]*+)([{}]|\Z)")
_SELECTOR = lazy.pattern(r"(?>[\w\s>*-]|[.#][\w-]|:link)++")
_NAME = lazy.pattern(r"[.#:]?[\w-]++")
_WIDTH = lazy.pattern(r"\( ?(min|max)-(?:device-)?width ?: ?(\d{1,5})(?:\.\d++)?px ?\)")
# The reader is taken to sit at a desktop, in a window of this many pixels.
_WINDOW = 1_024
_SELECTOR_CHARACTERS = 200
_STRENGTH = attrgetter("specificity", "order")


class Rule(NamedTuple):
    """One selector with its block. Rules sort from weakest to strongest."""

    specificity: tuple[int, int, int]
    order: int
    names: frozenset[str]
    """What the element itself must have, such as 'p', '.note' or '#top'."""
    ancestors: frozenset[str]
    """What the elements around it must have between them, in any order."""
    block: str


class Sheet:
    """All the rules of a page, indexed by one name that each needs."""

    def __init__(self, texts: Iterable[str], budget: Budget) -> None:
        self._budget = budget
        self._rules: dict[str, list[Rule]] = defaultdict(list)
        self.ancestors: set[str] = set()
        """The names that some rule looks for in an ancestor."""
        blocks = (block for text in texts if budget.spend("style sheets", len(text)) for block in _blocks(text))
        for order, (selectors, block) in enumerate(blocks):
            if budget.spend("CSS rules", selectors.count(",") + 1):
                for selector in selectors.split(","):
                    self._add(selector.strip().lower(), order, block)

    def is_empty(self) -> bool:
        """Whether no rule is left. Many a newsletter's sheet is only for small screens."""
        return not self._rules

    def matching(self, names: set[str], ancestors: frozenset[str]) -> list[str]:
        """The blocks that apply to an element with these names, weakest first."""
        found = []
        for name in sorted((names | {"*"}) & self._rules.keys()):
            if self._budget.spend("CSS selectors", len(rules := self._rules[name])):
                found += [rule for rule in rules if rule.names <= names and rule.ancestors <= ancestors]
        return [rule.block for rule in sorted(found, key=_STRENGTH)]

    def _add(self, selector: str, order: int, block: str) -> None:
        if len(selector) > _SELECTOR_CHARACTERS or not _SELECTOR.fullmatch(selector):
            return
        # A parent is taken for any ancestor.
        outer, _, last = " ".join(selector.replace(">", " ").split()).rpartition(" ")
        own, around = _NAME.findall(last), _NAME.findall(outer)
        ids, classes = selector.count("#"), selector.count(".") + selector.count(":")
        specificity = ids, classes, len(own) + len(around) - ids - classes
        self._rules[own[-1] if own else "*"].append(Rule(specificity, order, frozenset(own), frozenset(around), block))
        self.ancestors.update(around)


def is_for_a_desktop(media: str) -> bool:
    """Whether a list of media queries holds on a desktop's screen. Only widths are understood."""

    def holds(term: str) -> bool:
        if width := _WIDTH.fullmatch(term):
            return int(width[2]) <= _WINDOW if width[1] == "min" else int(width[2]) >= _WINDOW
        return term in ("", "all", "screen", "only screen", "only all")

    queries = " ".join(media[:_SELECTOR_CHARACTERS].lower().split()).split(",")
    return any(all(map(holds, query.strip().split(" and "))) for query in queries)


def _blocks(sheet: str) -> Iterator[tuple[str, str]]:
    """The (selectors, declarations) of each rule that holds on a desktop."""
    # For each open brace, what led up to it; None where the rules inside are passed over.
    opened: list[str | None] = []
    for text, brace in _UP_TO_A_BRACE.findall(_COMMENT.sub(" ", sheet)):
        if brace == "{":
            prelude = text.rpartition(";")[2].strip()
            is_reached = not opened or opened[-1] == "@media"
            if is_reached and prelude[:6].lower() == "@media" and is_for_a_desktop(prelude[6:]):
                opened.append("@media")
            else:
                opened.append(prelude if is_reached and not prelude.startswith("@") else None)
        elif opened and (selectors := opened.pop()) and selectors != "@media":
            yield selectors, text
