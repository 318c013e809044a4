"""One MIME part: what its headers say, and its content."""

import binascii
import re
from functools import lru_cache
from itertools import islice

from spamnb import limits
from spamnb.mail import lazy
from spamnb.mail.charsets import decode_header
from spamnb.mail.parameters import keyword, parameter, without_comments

# As in the standard library, a part's header ends at the first line that is neither a field nor a fold.
_HEADER = lazy.pattern(rb"(?>(?:[!-9;-~]*+:|[ \t]|From )[^\n]*+\n?)*+")
_CONTENT_FIELD = lazy.pattern(rb"\ncontent-(type|transfer-encoding|disposition)[ \t]*+:(.*+(?>\n[ \t].*+)*+)", re.I)
_BASE64_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64_LETTERS))
_BASE64_BLOCK = lazy.pattern(rb"[^=]++")
# Some mailers pad every line. This many lines hold more than is ever read.
_BASE64_BLOCKS = 200_000
# Real parts have each content field once.
_FIELDS = 100
# Longer values are hostile, and would fill the cache.
_CACHED_BYTES = 200


class Part:
    """A stretch of a message's bytes, which are not copied until its content is wanted."""

    __slots__ = ("children", "data", "end", "fields", "kind", "start")

    def __init__(self, data: bytes, start: int, end: int, fields: dict[bytes, bytes], default: str = "text/plain"):
        self.data, self.start, self.end = data, start, end
        self.fields = fields
        """The values of Content-Type and the like, by what follows 'content-'."""
        kind = _keyword(fields[b"type"]) if b"type" in fields else default
        self.kind = kind if kind.count("/") == 1 else "text/plain"
        self.children: list[Part] | None = None

    @classmethod
    def with_header(cls, data: bytes, start: int, end: int, default: str = "text/plain") -> "Part":
        header = _HEADER.match(data, start, end)
        body = header.end() if header else start
        fields: dict[bytes, bytes] = {}
        for field in islice(_CONTENT_FIELD.finditer(b"\n" + data[start:body]), _FIELDS):
            fields.setdefault(field[1].lower(), field[2])
        return cls(data, body + data.startswith(b"\n", body, end), end, fields, default)

    @property
    def is_attachment(self) -> bool:
        return b"disposition" in self.fields and _keyword(self.fields[b"disposition"]) == "attachment"

    @property
    def encoding(self) -> str:
        return _keyword(self.fields[b"transfer-encoding"]) if b"transfer-encoding" in self.fields else ""

    def option(self, name: bytes) -> str:
        """A parameter of the type that is one word, in lower case."""
        value = self.fields.get(b"type", b"")
        return (_cached_option if len(value) < _CACHED_BYTES else _option)(value, name)

    def file_name(self) -> str:
        name = parameter(self.fields.get(b"disposition", b""), b"filename")
        name = name or parameter(self.fields.get(b"type", b""), b"name")
        return decode_header(name.strip()) if name else ""

    def content(self) -> bytes:
        """The body, with its transfer encoding undone."""
        body, encoding = self.data[self.start : self.end], self.encoding
        if encoding == "base64":
            return _from_base64(body)
        if encoding == "quoted-printable":
            return binascii.a2b_qp(body)
        if "uue" in encoding:
            return _from_uuencode(body[: limits.HTML_CHARACTERS])
        return body


def _keyword(value: bytes) -> str:
    return (_cached_keyword if len(value) < _CACHED_BYTES else keyword)(value)


def _option(value: bytes, name: bytes) -> str:
    found = without_comments(parameter(value, name)).strip().lower()
    return found.decode() if found.isascii() else ""


_cached_keyword, _cached_option = lru_cache(maxsize=512)(keyword), lru_cache(maxsize=512)(_option)


def _from_base64(body: bytes) -> bytes:
    """Decode as readers do, where the standard library gives up: bad padding, a list's footer."""
    if junk := body.translate(None, _BASE64_LETTERS + b" \t\n\v\f\r")[:1]:
        clean_lines = body.rfind(b"\n", 0, body.find(junk)) + 1
        # Junk near the top is an attempt to hide the text; readers skip it.
        if 2 * clean_lines > len(body):
            body = body[:clean_lines]
    letters = body.translate(None, _NOT_BASE64)
    is_one_block = letters.find(b"=", 0, -2) < 0
    blocks = [letters.rstrip(b"=")] if is_one_block else (found[0] for found in _BASE64_BLOCK.finditer(letters))
    return b"".join(
        binascii.a2b_base64(block + (b"A==" if len(block) % 4 == 1 else b"=="))
        for block in islice(blocks, _BASE64_BLOCKS)
    )


def _from_uuencode(body: bytes) -> bytes:
    import email.message

    part = email.message.Message()
    part["content-transfer-encoding"] = "uuencode"
    part.set_payload(b"\n".join(body.split(b"\n", _BASE64_BLOCKS)[:_BASE64_BLOCKS]).decode("latin-1"))
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else body
