"""What the receiving server found when it checked SPF, DKIM and DMARC (RFC 8601).

A sender can write an Authentication-Results header too, but only below the lines that the receiver adds.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spamnb.mail import lazy
from spamnb.mail.headers import Header
from spamnb.mail.parameters import without_comments
from spamnb.mail.sites import site

_RESULT = lazy.pattern(rb"(?:^|;)\s*+(spf|dkim|dmarc|arc)\s*=\s*(\w+)")
_DOMAIN = lazy.pattern(rb"\s(?:header\.(?:from|d|i)|smtp\.mailfrom)=\"?(?:[^\s@]*+@)?([\w.-]+)")
_SERVER = lazy.pattern(rb"\s*+\"?([\w.-]++)(?!=)")
_FROM = lazy.pattern(rb"\s*+from\s++(.*?)\sby\s", re.DOTALL)
_BY = lazy.pattern(rb"(?:^|\s)by\s++([\w.-]+)")
# The name that the receiver looked up, where it gives one; else the name that the client gave.
_CLIENT = lazy.pattern(rb"[^(]*+\((?:\S+@)?([a-z][\w.-]*)\s++\[|([\w.-]+)")
_IP = lazy.pattern(rb"[\[(](?:ipv6:)?(\d+\.\d+\.\d+\.\d+|[0-9a-f]*:[0-9a-f:.]+)[\])]")
# Loopback, and the private ranges of RFC 1918, 4193 and 4291.
_PRIVATE = lazy.pattern(rb"127\.|10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|::1$|f[cde]")
# Microsoft's header names no server, and stands just above the line by which its network took the mail in.
_MICROSOFT = frozenset(("outlook.com", "office365.com"))
_VALUE_BYTES = 1_000


class Result(NamedTuple):
    method: str
    """'spf', 'dkim', 'dmarc' or 'arc'."""
    outcome: str
    """Such as 'pass' or 'fail'."""
    domain: str
    """That of header.from, header.d, header.i or smtp.mailfrom; '' if the server gives none."""


def receiver_results(headers: Sequence[Header]) -> list[Result]:
    """What the receiving side found, the latest check first."""
    found = []
    for place in sorted(trusted(headers)):
        for clause in without_comments(headers[place][1][:_VALUE_BYTES].lower()).split(b";"):
            if result := _RESULT.match(clause):
                domain = _DOMAIN.search(clause)
                found.append(Result(result[1].decode(), result[2].decode(), domain[1].decode() if domain else ""))
    return found


def has_travelled(headers: Sequence[Header]) -> bool:
    """Whether any Received line names a public address."""
    lines = (value[:_VALUE_BYTES].lower() for name, value in headers if name == b"received")
    return any(not _PRIVATE.match(address) for line in lines for address in _IP.findall(line))


def result_words(value: bytes) -> bytes:
    """As words, such as 'spf-pass'."""
    return b" ".join(map(b"-".join, _RESULT.findall(without_comments(value.lower()))))


def trusted(headers: Sequence[Header]) -> set[int]:
    """The places of the Authentication-Results headers that the receiving side wrote."""
    places: set[int] = set()
    own: set[str] = set()
    is_inside, first = True, None
    for place, (name, value) in enumerate(headers):
        if name == b"received":
            if not is_inside:
                break
            is_inside = _stays_inside(value[:_VALUE_BYTES].lower(), own)
        elif name == b"authentication-results":
            named = _SERVER.match(without_comments(value[:_VALUE_BYTES].lower()))
            server = _site(named[1]) if named else ""
            first = server if first is None and is_inside else first
            # Gmail writes its header just below that line. With no line at all, only the first server counts.
            if server in own or server == first or (is_inside and own):
                places.add(place)
    return places


def _stays_inside(received: bytes, own: set[str]) -> bool:
    """Whether this hop was between the receiver's own machines. The one that took the mail is added to `own`."""
    if by := _BY.search(received):
        own.add(_site(by[1]))
    origin = _FROM.match(received)
    if not origin or not (addresses := _IP.findall(origin[1])) or _PRIVATE.match(addresses[-1]):
        return True
    client = _CLIENT.match(origin[1])
    name = _site(client[1] or client[2]) if client else ""
    return name in own or (name in _MICROSOFT and bool(own & _MICROSOFT))


def _site(host: bytes) -> str:
    return site(host.decode().strip("."))
