"""CSS syntax: style sheets to rules, and blocks to declarations.

tinycss2 reads a block that holds an escape, a comment or an awkward string. It takes a microsecond or two a
character, so a plain block, which means the same when it is split at its semicolons, is split here.
"""

import re
from collections.abc import Iterator
from typing import Any

from spamnb.mail import lazy

# A name, its value, and whether it is !important.
Declaration = tuple[str, str, bool]

_STRING = r"""(?>"[^"\\\n;{}()]*+"|'[^'\\\n;{}()]*+')"""
_BRACKETS = (
    rf"""\((?>[^"'\\;{{}}()/]++|/(?!\*)|{_STRING}|\([^"'\\;{{}}()]*+\))*+\)|\[(?>[^"'\\;{{}}()\[\]/]++|{_STRING})*+\]"""
)
_PLAIN_BLOCK = lazy.pattern(rf"""(?>[^"'\\/({{}}\[]++|/(?!\*)|{_STRING}|{_BRACKETS})*+""")
_IMPORTANT = lazy.pattern(r"!\s*important\s*$")
# What may hold a brace that does not count, and the braces that do.
_SHEET_PIECE = lazy.pattern(
    r"""/\*.*?(?:\*/|\Z)|"(?>[^"\\\n]++|\\.)*+"?|'(?>[^'\\\n]++|\\.)*+'?|\\.|url\((?>[^"')\\]++|\\.)*+\)?|[{}()\[\]]""",
    re.DOTALL,
)
_COMMENTS_AND_MARKS = lazy.pattern(
    r"(?>\s++|<!--|-->|/\*.*?\*/|@(?:import|charset|namespace|layer)(?>[^;(]++|\([^)]*+\))*+;)*+", re.DOTALL
)
_CLOSERS = {"{": "}", "(": ")", "[": "]"}
_MEDIA_FEATURE = lazy.pattern(r"\(\s*(min-|max-)?(?:device-)?(width|height)\s*:\s*([\d.]{1,9})(px|r?em|)\s*\)")
_MEDIA_RANGE = lazy.pattern(r"\(\s*(width|height)\s*([<>])=?\s*([\d.]{1,9})(px|r?em|)\s*\)")
_TRUE_OF_A_SCREEN = lazy.pattern(r"all|screen|\(\s*(?:color|width|height|prefers-color-scheme\s*:\s*light)\s*\)|")
# The reader is taken to sit at a desktop, in a window of this many pixels.
_WINDOW = {"width": 1_024, "height": 768}
_DEEPEST = 10


def rules(sheet: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """The (selectors, block) of each rule that holds on a desktop screen."""
    for prelude, block in _blocks(sheet):
        lead = _COMMENTS_AND_MARKS.match(prelude)
        prelude = prelude[lead.end() if lead else 0 :].rstrip()
        if not prelude.startswith("@"):
            yield prelude, block
            continue
        name = prelude.lower()
        is_met = name.startswith(("@layer", "@supports")) and "not" not in name.replace("(", " ").split()
        if depth < _DEEPEST and (is_met or (name.startswith("@media") and media_matches(name[6:]))):
            yield from rules(block, depth + 1)


def is_plain(block: str) -> bool:
    """Whether a block is simple enough to be read without the full parser."""
    return _PLAIN_BLOCK.fullmatch(block) is not None


def plain_declarations(block: str) -> Iterator[Declaration]:
    """In lower case, and in order."""
    for item in block.lower().split(";"):
        name, colon, value = item.partition(":")
        if colon:
            value, marks = _IMPORTANT.subn("", value) if "!" in value else (value, 0)
            yield name.strip(), value.strip(), bool(marks)


def media_matches(queries: str) -> bool:
    """Whether any of these media queries holds for the window that the reader is taken to have."""
    for query in queries.lower().split(",", 20)[:20]:
        query = query.strip().removeprefix("only ")
        is_negated = query.startswith("not ")
        if all(_holds(term.strip()) for term in query.removeprefix("not ").split(" and ", 20)) != is_negated:
            return True
    return False


def _holds(term: str) -> bool:
    if found := _MEDIA_FEATURE.fullmatch(term):
        bound, side, number, unit = found.groups()
    elif found := _MEDIA_RANGE.fullmatch(term):
        side, bound, number, unit = found.groups()
    else:
        return bool(_TRUE_OF_A_SCREEN.fullmatch(term))
    if not bound or number.count(".") > 1 or number == ".":
        return False
    pixels = float(number) * (16 if unit.endswith("em") else 1)
    return _WINDOW[side] >= pixels if bound in ("min-", ">") else _WINDOW[side] <= pixels


def _blocks(sheet: str) -> Iterator[tuple[str, str]]:
    """Each outermost pair of braces, with what leads up to it."""
    awaited: list[str] = []
    start = opening = 0
    for piece in _SHEET_PIECE.finditer(sheet):
        mark = piece[0]
        if mark in _CLOSERS:
            if not awaited:
                opening = piece.start()
            awaited.append(_CLOSERS[mark])
        elif awaited and mark == awaited[-1]:
            awaited.pop()
            if not awaited and mark == "}":
                yield sheet[start:opening], sheet[opening + 1 : piece.start()]
                start = piece.end()
    if awaited[:1] == ["}"]:
        yield sheet[start:opening], sheet[opening + 1 :]


def parsed_declarations(block: str) -> Iterator[Declaration]:
    """The declarations of a block, by the full parser."""
    import tinycss2

    try:
        for item in tinycss2.parse_blocks_contents(block, skip_comments=True, skip_whitespace=True):
            if item.type == "declaration":
                yield item.lower_name, _written(item.value), item.important
    except (RecursionError, ValueError):  # thousands of open brackets, or of digits
        return


def _written(tokens: list[Any]) -> str:
    import tinycss2

    return str(tinycss2.serialize(tokens)).replace("/**/", " ").strip().lower()
