"""A message's tree of parts, and those of them that a mail reader displays.

The standard parser reads line by line, recurses without bound and cannot stop at a budget. This one
spends its budget on the largest parts first, so that no heap of small ones can crowd out the body.
"""

import heapq
import re
from collections.abc import Iterator
from itertools import count, islice

from spamnb import limits
from spamnb.mail import lazy
from spamnb.mail.headers import Header
from spamnb.mail.parameters import parameter, without_comments
from spamnb.mail.parts import Part

Span = tuple[int, int]

# Mail readers and Postfix stop at about 100 levels. Each level searches all its bytes again.
_DEPTH, _SEARCHED_BYTES = 100, 400 * limits.MB
# With more lines than this that begin with "--", parts under this share of the message are passed over.
_CROWD = 50_000
# Compiling a boundary's pattern takes as long as reading this many parts.
_PATTERN_COST = 20
_BODY_TYPES = frozenset(("text/plain", "text/html", "text/enriched"))
_DELIMITER_END = lazy.pattern(rb"(--)?[ \t]*+(?:\n|\Z)")
_LIKELY_BOUNDARY = lazy.pattern(rb"\n--([^\n]{1,200}+)\n(?>[!-9;-~]++:[^\n]*+\n){0,3}?content-type:", re.IGNORECASE)
_LEAF_HEADER = lazy.pattern(
    rb"\n(?>content-(?!type)[^\n]*+\n){0,3}+content-type:\s*+(?!multipart/|message/)|\n--[^\n]*+\n(?=\n)", re.IGNORECASE
)


class _Parser:
    """Splits one message into its tree of parts, the largest first."""

    def __init__(self, size: int, dash_lines: int) -> None:
        self.is_crowded = dash_lines > _CROWD
        self._least = size // _CROWD
        self._deepest = min(_DEPTH, _SEARCHED_BYTES // (size + 1) // (10 if self.is_crowded else 1) + 3)
        self._budget = limits.READ_PARTS
        self._delimiters = 0
        self._pending: list[tuple[int, int, Part, int, int, int]] = []
        self._numbers = count()
        self.depth = 0

    def parse(self, root: Part) -> int:
        """Fill in the tree, and count its parts."""
        containers = [root]
        self._open(root, 1)
        while self._pending and self._budget > 0:
            _, _, parent, start, end, depth = heapq.heappop(self._pending)
            self._budget -= 1
            default = "message/rfc822" if parent.kind == "multipart/digest" else "text/plain"
            part = Part.with_header(parent.data, start, end, default)
            assert parent.children is not None
            parent.children.append(part)
            if part.kind.startswith("multipart/") and depth <= self._deepest:
                containers.append(part)
                self._open(part, depth + 1)
        for container in containers:
            if container.children:
                container.children.sort(key=lambda child: child.start)
        return next(self._numbers)

    def _open(self, part: Part, depth: int) -> None:
        self.depth = max(self.depth, depth)
        spans = self._split(part) if depth <= self._deepest else leaf_spans(part, max(self._budget, 0))
        if spans is not None:
            part.children = []
            for start, end in spans:
                heapq.heappush(self._pending, (start - end, next(self._numbers), part, start, end, depth))

    def _split(self, part: Part) -> list[Span] | None:
        """Where a multipart's parts lie; None if it has no boundary."""
        for boundary in _boundaries(part):
            delimiter = b"\n--" + boundary
            if not self.is_crowded:
                # A line that only begins like a delimiter is looked at again on every level.
                self._delimiters += part.data.count(delimiter, part.start - 1, part.end)
                self.is_crowded = self._delimiters > _CROWD
            spans = self._large_spans(part, delimiter) if self.is_crowded else _spans(part, delimiter)
            if spans is not None:
                return spans
        return None

    def _large_spans(self, part: Part, delimiter: bytes) -> list[Span] | None:
        """As `_spans`, with the small parts passed over inside the regular expression engine."""
        self._budget -= _PATTERN_COST
        line = re.escape(delimiter) + rb"[ \t]*+(?=\n)"
        data, start = part.data, part.start - 1
        last = re.compile(re.escape(delimiter) + rb"--[ \t]*+(?=\n|\Z)").search(data, start, part.end)
        end = last.start() if last else part.end
        following = re.compile(line)
        if not following.search(data, start, end):
            return None
        spans = []
        # A part that is small for the message may still be all that its container holds.
        least = min(self._least, (end - start) // 100)
        for found in re.compile(line + rb"(?!.{0,%d}?%s)" % (least, line), re.DOTALL).finditer(data, start, end):
            after = following.search(data, found.end(), end)
            spans.append((found.end() + 1, after.start() if after else end))
        return spans


def parse_tree(headers: list[Header], body: bytes, excesses: set[str]) -> Part:
    """Split a body into parts, and return the root. Each limit that the tree passes is added to `excesses`."""
    fields = {name[8:]: value for name, value in reversed(headers) if name.startswith(b"content-")}
    root = Part(body, 0, len(body), fields)
    if root.kind.startswith("multipart/"):
        # Every delimiter is found by the line break before it.
        root = Part(b"\n" + body, 1, len(body) + 1, fields)
        parser = _Parser(len(body), body.count(b"\n--"))
        if parser.parse(root) > limits.MIME_PARTS or parser.is_crowded:
            excesses.add("MIME parts")
        if parser.depth > limits.MIME_DEPTH:
            excesses.add("MIME depth")
    return root


def displayed(part: Part) -> Iterator[Part]:
    """The leaves that a reader is shown: of alternatives, only the richest. A forwarded mail is a leaf."""
    body_types: dict[Part, set[str]] = {}
    pending = [part]
    while pending:
        part = pending.pop()
        if part.children is None:
            yield part
        else:
            is_choice = part.kind == "multipart/alternative"
            pending += reversed(_richest(part.children, body_types) if is_choice else part.children)


def resources(root: Part) -> set[Part]:
    """Find the leaves of text that readers do not show as the body: odd types, and what a page draws on."""
    found, pending = set(), [(root, False)]
    while pending:
        part, is_drawn_on = pending.pop()
        if part.children is not None:
            is_related = part.kind == "multipart/related" and not part.option(b"start")
            is_related = is_related and any(page.kind.startswith(("text/", "multipart/")) for page in part.children[:1])
            pending += [(child, is_drawn_on or (is_related and place > 0)) for place, child in enumerate(part.children)]
        elif part.kind.startswith("text/") and (is_drawn_on or part.kind not in _BODY_TYPES):
            found.add(part)
    return found


def leaves(part: Part) -> Iterator[Part]:
    """The parts that hold no others, in order."""
    pending = [part]
    while pending:
        part = pending.pop()
        if part.children is None:
            yield part
        else:
            pending += reversed(part.children)


def leaf_spans(part: Part, most: int) -> list[Span]:
    """Where the parts that hold no others seem to lie, for a tree too deep to follow."""
    spans: list[Span] = []
    place = max(part.start - 1, 0)
    while len(spans) < most and (found := _LEAF_HEADER.search(part.data, place, part.end)):
        start = found.end() if found[0].startswith(b"\n--") else found.start() + 1
        place = part.data.find(b"\n--", start, part.end)
        place = part.end if place < 0 else place
        spans.append((start, place))
    return spans


def _richest(alternatives: list[Part], known: dict[Part, set[str]]) -> list[Part]:
    for wanted in ("text/html", "text/plain"):
        for child in reversed(alternatives):
            if wanted in _body_types(child, known):
                return [child]
    return alternatives


def _body_types(part: Part, known: dict[Part, set[str]]) -> set[str]:
    """The types of body text among a part's leaves. They are kept, so that no level searches the tree again."""
    if part.children is None:
        return {part.kind} if part.kind in _BODY_TYPES else set()
    if part not in known:
        known[part] = set().union(*[_body_types(child, known) for child in part.children])
    return known[part]


def _boundaries(part: Part) -> Iterator[bytes]:
    """The declared boundary; then, as lenient readers try, its repairs and the one that the body shows."""
    if declared := parameter(part.fields.get(b"type", b""), b"boundary").rstrip():
        yield declared
        for word in islice(without_comments(declared).split(), 1):
            yield word.strip(b"\"'<>")
    if likely := _LIKELY_BOUNDARY.search(part.data, part.start - 1, min(part.end, part.start + limits.MB)):
        yield likely[1].rstrip()


def _spans(part: Part, delimiter: bytes) -> list[Span] | None:
    data, end = part.data, part.end
    spans: list[Span] = []
    start, place = None, part.start - 1
    while (place := data.find(delimiter, place, end)) >= 0:
        if line := _DELIMITER_END.match(data, place + len(delimiter), end):
            if start is not None and start <= place:
                spans.append((start, place))
            if line[1]:
                return None if start is None else spans
            start = line.end()
        place += len(delimiter)
    return None if start is None else [*spans, (start, end)]
