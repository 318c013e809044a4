"""The parts that a mail reader displays, through the standard parser held within our limits."""

import binascii
import email.feedparser
import email.message
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import Any, cast

from spamnb import limits
from spamnb.errors import LimitError
from spamnb.mail.charsets import decode_header
from spamnb.mail.headers import Header

# The parser holds all that it is fed as a list of lines.
_FEED_BYTES = 65_536
# The standard parser takes quadratic time over a long run of parameters.
_VALUE_CHARACTERS = 1_024
_BASE64_LINES = re.compile(r"(?>[A-Za-z0-9+/=\t-\r\x1c- ]*+\n)*+(?:[A-Za-z0-9+/=]*+\Z)?")
_BASE64_BLOCK = re.compile(r"[^=]++")
_NOT_BASE64 = re.compile(r"[^A-Za-z0-9+/=]+")


class Part(email.message.Message):
    """A MIME part that refuses a tree past our limits while the parser is still building it."""

    def __init__(self, lines: int = 0) -> None:
        super().__init__()
        # The whole tree shares one counter. A link to the root would keep large parts alive until a collection.
        self._numbers, self._depth, self._lines = count(1), 0, lines

    def attach(self, payload: Any) -> None:
        payload._numbers, payload._depth = self._numbers, self._depth + 1
        if payload._depth > limits.MIME_DEPTH:
            raise LimitError(f"its MIME parts are nested over the limit of {limits.MIME_DEPTH} deep")
        if next(self._numbers) > limits.MIME_PARTS:
            raise LimitError(f"it has over the limit of {limits.MIME_PARTS:,} MIME parts")
        if payload._depth * self._lines > limits.MIME_LINES_TIMES_DEPTH:
            raise LimitError(f"its lines times its MIME depth are over the limit of {limits.MIME_LINES_TIMES_DEPTH:,}")
        super().attach(payload)

    def set_raw(self, name: str, value: str) -> None:
        if name.lower().startswith("content-"):
            # Latin-1 keeps raw 8-bit file names as bytes for decode_header.
            raw = value[:_VALUE_CHARACTERS].encode("latin-1", "surrogateescape")
            super().set_raw(name, raw.decode("latin-1").strip())

    def get_param(self, param: str, failobj: Any = None, header: str = "content-type", unquote: bool = True) -> Any:
        value = self.get(header, "")
        found = _parameter(value, param) if "=" in value else None
        return failobj if found is None else found

    def file_name(self) -> str:
        return decode_header((self.get_filename() or "").encode("latin-1", "replace"))

    def content(self) -> bytes:
        """The payload, with its transfer encoding undone."""
        payload = cast(str, self.get_payload())
        encoding = self.get("content-transfer-encoding", "").lower()
        if encoding == "base64":
            return _from_base64(payload)
        if encoding in ("", "7bit", "8bit"):
            return payload.encode("latin-1")
        return cast(bytes, self.get_payload(decode=True) or b"")


def parse_tree(headers: list[Header], body: bytes) -> Part:
    fields = [(name, value) for name, value in headers if name.startswith(b"content-")]
    root = Part()
    for name, value in fields:
        root.set_raw(name.decode(), value.decode("latin-1"))
    if root.get_content_maintype() not in ("multipart", "message"):
        # One part needs no line-by-line parse, which is most of the parser's time.
        root.set_payload(body.decode("latin-1"))
        return root
    body = _without_long_tails(body)
    lines = body.count(b"\n")
    if lines > limits.MIME_LINES:
        raise LimitError(f"its MIME parts have over the limit of {limits.MIME_LINES:,} lines")
    # As Latin-1, each byte passes through the parser unchanged.
    parser = email.feedparser.FeedParser(lambda: Part(lines))
    parser.feed(b"".join(b"%s:%s\n" % field for field in fields).decode("latin-1") + "\n")
    for start in range(0, len(body), _FEED_BYTES):
        parser.feed(body[start : start + _FEED_BYTES].decode("latin-1"))
    return parser.close()


def displayed(part: Part) -> Iterator[Part]:
    """The leaves that a reader is shown: of alternatives, only the richest."""
    if not part.is_multipart():
        yield part
        return
    children = cast(list[Part], part.get_payload())
    if part.get_content_type() == "multipart/alternative":
        children = _richest(children)
    for child in children:
        yield from displayed(child)


@lru_cache(maxsize=512)
def _parameter(value: str, name: str) -> str | None:
    header = email.message.Message()
    header["content-type"] = value
    try:
        found = header.get_param(name)
    except (TypeError, ValueError):  # as for "boundary*=a; boundary*0=b"
        return None
    # An RFC 2231 value names a charset, which the standard library would run unchecked.
    return found[2] if isinstance(found, tuple) else found


def _richest(alternatives: list[Part]) -> list[Part]:
    for wanted in ("text/html", "text/plain"):
        for child in reversed(alternatives):
            if any(leaf.get_content_type() == wanted for leaf in child.walk()):
                return [child]
    return alternatives


def _without_long_tails(body: bytes) -> bytes:
    """Cut each part to the lines that we would read, so that padding cannot reach a limit."""
    if len(body) <= limits.PART_LINES or body.count(b"\n") <= limits.PART_LINES:
        return body
    head = re.compile(rb"(?>[^\n]*+\n){%d}+" % limits.PART_LINES)
    pieces = body.split(b"\n--", limits.PART_LINES)
    return b"\n--".join(kept[0] if (kept := head.match(piece)) else piece for piece in pieces)


def _from_base64(payload: str) -> bytes:
    """Decode as readers do, where the standard library gives up: bad padding, a list's footer."""
    lines = _BASE64_LINES.match(payload)
    # Junk near the top is an attempt to hide the text; readers skip it.
    encoded = lines[0] if lines and 2 * lines.end() > len(payload) else payload
    blocks = _BASE64_BLOCK.finditer(_NOT_BASE64.sub("", encoded[: 2 * limits.HTML_CHARACTERS]))
    return b"".join(
        binascii.a2b_base64(block[0] + "A" * (len(block[0]) % 4 == 1) + "==")
        for block, _ in zip(blocks, range(limits.PART_LINES), strict=False)
    )
