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
_PADDING = (b"==", b"A==", b"==", b"==")
# Some mailers pad every line. This many lines hold more than is ever read.
_BASE64_BLOCKS = 200_000
# Real parts have each content field once.
_FIELDS = 100
# Longer values are hostile, and would fill the cache.
_CACHED_BYTES = 200
# A file name of 255 bytes needs no more encoded words than this.
_NAME_WORDS = 8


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
        """Make a part from a stretch of bytes that begins with the part's own header."""
        header = _HEADER.match(data, start, end)
        body = header.end() if header else start
        fields: dict[bytes, bytes] = {}
        for field in islice(_CONTENT_FIELD.finditer(b"\n" + data[start:body]), _FIELDS):
            fields.setdefault(field[1].lower(), field[2])
        return cls(data, body + data.startswith(b"\n", body, end), end, fields, default)

    @property
    def is_attachment(self) -> bool:
        """Whether the sender marked this part as an attachment."""
        return b"disposition" in self.fields and _keyword(self.fields[b"disposition"]) == "attachment"

    @property
    def encoding(self) -> str:
        """The name of the transfer encoding, in lower case; '' if there is none."""
        return _keyword(self.fields[b"transfer-encoding"]) if b"transfer-encoding" in self.fields else ""

    def option(self, name: bytes) -> str:
        """A parameter of the type that is one word, in lower case."""
        value = self.fields.get(b"type", b"")
        return (_cached_option if len(value) < _CACHED_BYTES else _option)(value, name)

    def file_name(self) -> str:
        """The name under which a reader offers to save the part; '' if it has none."""
        name = self._written_name()
        return decode_header(name) if name else ""

    def extension(self) -> str:
        """What follows the last dot of the file name, in lower case."""
        return decode_header(self._written_name(), detections=0).rpartition(".")[2].strip().lower()

    def _written_name(self) -> bytes:
        name = parameter(self.fields.get(b"disposition", b""), b"filename")
        name = (name or parameter(self.fields.get(b"type", b""), b"name")).strip()
        if name.count(b"?=") > 2 * _NAME_WORDS:
            words = name.split(b"?=")
            return b"?=".join(words[:_NAME_WORDS] + words[-3:])
        return name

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
    blocks = [letters.rstrip(b"=")] if is_one_block else map(re.Match.group, _BASE64_BLOCK.finditer(letters))
    return b"".join([binascii.a2b_base64(block + _PADDING[len(block) % 4]) for block in islice(blocks, _BASE64_BLOCKS)])


def _from_uuencode(body: bytes) -> bytes:
    import email.message

    part = email.message.Message()
    part["content-transfer-encoding"] = "uuencode"
    part.set_payload(b"\n".join(body.split(b"\n", _BASE64_BLOCKS)[:_BASE64_BLOCKS]).decode("latin-1"))
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else body
