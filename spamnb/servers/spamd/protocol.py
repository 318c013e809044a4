"""Requests and replies on the wire."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from spamnb.items import LABELS, Label
from spamnb.servers.policy import Cause, Refusal

PONG = b"SPAMD/1.5 0 PONG\r\n"
MOST_HEADERS = 50
_VERBS = "CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|PING|SKIP|TELL"
_REQUEST_LINE = re.compile(rf"({_VERBS}) SPAMC/(\d{{1,3}})\.(\d{{1,3}})\s*")
# From sysexits.h.
_STATUSES = {
    Cause.TOO_LARGE: "65 EX_DATAERR",
    Cause.UNREADABLE: "65 EX_DATAERR",
    Cause.NO_MODEL: "74 EX_IOERR",
    Cause.FAILED: "74 EX_IOERR",
    Cause.BUSY: "75 EX_TEMPFAIL",
    Cause.SLOW: "75 EX_TEMPFAIL",
    Cause.MALFORMED: "76 EX_PROTOCOL",
    Cause.FORBIDDEN: "77 EX_NOPERM",
}


def refusing(refusal: Refusal) -> bytes:
    """Return the reply that refuses a request."""
    # Given an empty line too, spamc ignores the status and reports a refused TELL as already learned.
    return f"SPAMD/1.0 {_STATUSES[refusal.cause]}\r\n".encode()


class Request(NamedTuple):
    """The request line and headers of a spamd request."""

    verb: str
    version: tuple[int, int]
    headers: dict[str, str]
    """By lower-case name."""

    @classmethod
    def begin(cls, line: bytes) -> "Request":
        """Parse a request's first line."""
        match = _REQUEST_LINE.fullmatch(line.decode("latin-1"))
        if not match:
            raise Refusal(Cause.MALFORMED, "not a spamd request")
        return cls(match[1], (int(match[2]), int(match[3])), {})

    def add_header(self, line: bytes) -> None:
        """Parse one header line, and add it to the request."""
        name, colon, value = line.decode(errors="replace").partition(":")
        if not colon:
            raise Refusal(Cause.MALFORMED, "a header has no colon")
        self.headers[name.strip().lower()] = value.strip()

    def content_length(self) -> int | None:
        """Return the message's declared length, or None if it runs to the end of the stream."""
        length = self.headers.get("content-length")
        if length is not None and not re.fullmatch(r"[0-9]{1,18}", length):
            raise Refusal(Cause.MALFORMED, "Content-length is not a number")
        return None if length is None else int(length)

    def inflater(self) -> "zlib._Decompress | None":
        """Return a decompressor for the message, or None if it is not compressed."""
        method = self.headers.get("compress")
        if method is not None and method.lower() != "zlib":
            raise Refusal(Cause.MALFORMED, "the only compression is zlib")
        return zlib.decompressobj() if method else None

    def lesson(self) -> Label | None:
        """Return the label that a TELL asks to learn, or None if it asks to unlearn the message."""
        sets, removes = ("local" in self.headers.get(name, "").lower() for name in ("set", "remove"))
        if sets == removes:
            raise Refusal(Cause.MALFORMED, "TELL needs either 'Set: local' or 'Remove: local'")
        label = next((label for label in LABELS if label == self.headers.get("message-class", "").lower()), None)
        if sets and label is None:
            raise Refusal(Cause.MALFORMED, "TELL needs a Message-class of spam or ham")
        return label if sets else None

    def reply(self, headers: Sequence[str], body: bytes | None = None) -> bytes:
        """Return a successful reply to this request."""
        # Exim speaks 1.2, and needs the report right after the Spam header.
        if body is not None and (self.version >= (1, 3) or self.verb in ("PROCESS", "HEADERS")):
            headers = [*headers, f"Content-length: {len(body)}"]
        return "\r\n".join(["SPAMD/1.1 0 EX_OK", *headers, "", ""]).encode() + (body or b"")
