"""Requests and replies on the wire."""

import re
import zlib
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from spamnb.errors import SpamnbError

PONG = b"SPAMD/1.5 0 PONG\r\n"
MOST_HEADERS = 50
_VERBS = "CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|PING|SKIP|TELL"
_REQUEST_LINE = re.compile(rf"({_VERBS}) SPAMC/(\d{{1,3}})\.(\d{{1,3}})\s*")


class Status(IntEnum):
    """From sysexits.h."""

    EX_DATAERR = 65
    EX_UNAVAILABLE = 69
    EX_IOERR = 74
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77


class Refusal(SpamnbError):
    """Ends a request with an error status. Its text is logged, so it never quotes the request."""

    def __init__(self, status: Status, cause: str) -> None:
        super().__init__(cause)
        self.status = status

    def reply(self) -> bytes:
        # Given an empty line too, spamc ignores the status and reports a refused TELL as already learned.
        return f"SPAMD/1.0 {self.status.value} {self.status.name}\r\n".encode()


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]
    """By lower-case name."""

    @classmethod
    def begin(cls, line: bytes) -> "Request":
        match = _REQUEST_LINE.fullmatch(line.decode("latin-1"))
        if not match:
            raise Refusal(Status.EX_PROTOCOL, "not a spamd request")
        return cls(match[1], (int(match[2]), int(match[3])), {})

    def add_header(self, line: bytes) -> None:
        name, colon, value = line.decode(errors="replace").partition(":")
        if not colon:
            raise Refusal(Status.EX_PROTOCOL, "a header has no colon")
        self.headers[name.strip().lower()] = value.strip()

    def content_length(self) -> int | None:
        length = self.headers.get("content-length")
        if length is not None and not re.fullmatch(r"[0-9]{1,18}", length):
            raise Refusal(Status.EX_PROTOCOL, "Content-length is not a number")
        return None if length is None else int(length)

    def inflater(self) -> "zlib._Decompress | None":
        method = self.headers.get("compress")
        if method is not None and method.lower() != "zlib":
            raise Refusal(Status.EX_PROTOCOL, "the only compression is zlib")
        return zlib.decompressobj() if method else None

    def reply(self, headers: Sequence[str], body: bytes | None = None) -> bytes:
        # Exim speaks 1.2, and needs the report right after the Spam header.
        if body is not None and (self.version >= (1, 3) or self.verb in ("PROCESS", "HEADERS")):
            headers = [*headers, f"Content-length: {len(body)}"]
        return "\r\n".join(["SPAMD/1.1 0 EX_OK", *headers, "", ""]).encode() + (body or b"")
