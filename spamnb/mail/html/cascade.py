"""An element's computed style, from its attributes, the rules that match it and its parent."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from spamnb.mail.budget import Budget
from spamnb.mail.html import blocks, visibility
from spamnb.mail.html.blocks import Block
from spamnb.mail.html.visibility import ComputedStyle

# An element that has none of these, and that no rule matches, passes its parent's style on.
STYLING_ATTRIBUTES = frozenset(("color", "size", "href", "text", "bgcolor", "background", "hidden", "style", "dir"))
STYLING_TAGS = frozenset(("table", "dialog", "bdo"))
_OWN_RENDERING = STYLING_ATTRIBUTES - {"style"}
# Frameworks define a few hundred.
_VARIABLES = 500


class Cascade:
    def __init__(self, budget: Budget, *, quirks: bool) -> None:
        self._budget, self._quirks = budget, quirks
        self._inline: dict[str, Block] = {}
        self._scopes: list[tuple[int, dict[str, str]]] = [(-1, {})]
        self.scope_depth = -1
        """The depth of the innermost open element that defines variables."""

    def style(
        self, parent: ComputedStyle, tag: str, attributes: Mapping[str, str], matched: tuple[Block, ...], depth: int
    ) -> ComputedStyle:
        if text := attributes.get("style"):
            if (inline := self._inline.get(text)) is None:
                if self._budget.spend("CSS styles", 1 + len(text) // 50):
                    inline = self._inline[text] = blocks.read(text, self._budget)
                else:
                    inline = blocks.read(_hiding_only(text), self._budget)
            matched = (*matched, inline)
        for block in matched:
            if block.variables or block.pending:
                matched = self._with_variables(matched, depth)
                break
        has_own = tag in STYLING_TAGS or not _OWN_RENDERING.isdisjoint(attributes)
        if has_own and (own := blocks.of_attributes(tag, attributes, quirks=self._quirks)):
            matched = (own, *matched)
        return _computed(parent, tag, matched) if matched else parent

    def leave_scope(self) -> None:
        self._scopes.pop()
        self.scope_depth = self._scopes[-1][0]

    def _with_variables(self, matched: tuple[Block, ...], depth: int) -> tuple[Block, ...]:
        variables = self._scopes[-1][1]
        work = sum(len(block.variables) + 10 * len(block.pending) for block in matched)
        if not self._budget.spend("CSS selectors", work + len(variables) // 4):
            return matched
        if defined := {name: value for block in matched for name, value in block.variables.items()}:
            variables = variables | defined if len(variables) < _VARIABLES else defined
            self._scopes.append((depth, variables))
            self.scope_depth = depth
        return tuple(block.resolved(variables) if block.pending else block for block in matched)


def _hiding_only(text: str) -> str:
    """Past the budget, only the plainest ways of hiding are looked for."""
    text = text.lower().replace(" ", "")
    return ";".join(way for way in ("display:none", "visibility:hidden") if way in text)


@lru_cache(maxsize=2_048)
def _computed(parent: ComputedStyle, tag: str, weakest_first: Sequence[Block]) -> ComputedStyle:
    declared: dict[str, Any] = {}
    for block in weakest_first:
        declared |= block.normal
    for block in weakest_first:
        declared |= block.important
    return visibility.compute(parent, tag, declared) if declared else parent
