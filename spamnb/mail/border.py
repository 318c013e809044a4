"""Where the headers of the receiving side end and the sender's begin, as the Received lines tell it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spamnb.mail import lazy
from spamnb.mail.headers import Header
from spamnb.mail.sites import site
from spamnb.mail.structured import scan
from spamnb.util.hosts import HOST_CHARACTERS, is_under

MICROSOFT, ICLOUD = "outlook.com", "icloud.com"
_MICROSOFT_SITES = (MICROSOFT, "office365.com", "exchangelabs.com")
# Most of iCloud's machines give no domain.
_ICLOUD_HOST = lazy.pattern(r"p\d++-icloudmta-[\w-]++|.*\.(?:me|icloud)\.com")
# These take mail from outside, whatever name the client gives.
_FRONT_DOOR = lazy.pattern(r"p\d++-icloudmta-smtpin.*|.*\.mail\.protection\.outlook\.com")
_BY = lazy.pattern(r"(?:^|\s)by\s++([\w.-]++)")
# Mail that is fetched from a mailbox, or handed to one, does not come from a stranger.
_LOCAL_PROTOCOL = lazy.pattern(r"\s++with\s++(?:lmtp|imap|pop3)")
_GIVEN_NAME = lazy.pattern(r"\s*+from\s++([\w.-]*+)")
_LOOKED_UP_NAME = lazy.pattern(r"\s*+from\s++[^\s(]++\s++\((?:[^\s@]*+@)?([a-z][\w.-]*+)\s++\[")
_IPV4, _IPV6 = r"\d++\.\d++\.\d++\.\d++", r"[0-9a-f]*+:[0-9a-f:.]++"
_BRACKETED_IP = lazy.pattern(rf"[\[(](?:ipv6:)?({_IPV4}|{_IPV6})[\])]")
_BARE_IP = lazy.pattern(rf"(?<![\w.-])({_IPV4})(?![\w.-])", re.ASCII)
# Loopback, and the private ranges of RFC 1918, 4193 and 4291.
_PRIVATE = lazy.pattern(r"(?:::ffff:)?(?:127\.|10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.)|::1$|f[cde]")
# Mail servers take a longer path for a loop. Whatever lies past it is the sender's.
_MOST_HOPS = 50


class Border(NamedTuple):
    """Who took a message in, and the places among its fields of the Received lines that bound their headers."""

    previous: int
    """The last hop between the receiver's own machines; -1 if there is none."""
    line: int
    """The hop that took the mail in. All above it is the receiver's."""
    end: int
    """The hop before that. Some receivers write below their own line, but none below this."""
    site: str
    """The site of the machine that took the mail in; '' if that is not known."""
    sites: frozenset[str]
    """The sites of all the receiver's machines."""


def find_border(fields: Sequence[Header], known_hosts: Iterable[str] = ()) -> Border:
    """Follow the Received lines down to the first that came from outside. A missing line's place is the end."""
    own = set(map(_site, known_hosts))
    places = [place for place, (name, _) in enumerate(fields) if name == b"received"]
    inside = 0
    while inside < min(len(places), _MOST_HOPS) and _stays_inside(_text(fields[places[inside]][1]), own):
        inside += 1
    previous, line, end = [-1, *places, len(fields), len(fields)][inside : inside + 3]
    taken_by = _site(receiving_host(fields[line][1])) if line < len(fields) else ""
    if taken_by == ICLOUD:
        # iCloud may put the sender's Received lines above its own results.
        results = (place for place, (name, _) in enumerate(fields) if name == b"authentication-results")
        first = max(next(results, line), line)
        end = next((place for place in places if place > first), len(fields))
    return Border(previous, line, end, taken_by, frozenset(own))


def receiving_host(received: bytes) -> str:
    """The machine that wrote a Received line; '' if it gives no name."""
    by = _BY.search(scan(_text(received)).mask)
    return by[1].strip(".") if by else ""


def has_travelled(fields: Sequence[Header]) -> bool:
    """Whether any Received line names a public address."""
    lines = (_text(value) for name, value in fields if name == b"received")
    return any(not _PRIVATE.match(address[1]) for line in lines for address in _BRACKETED_IP.finditer(line))


def _stays_inside(received: str, own: set[str]) -> bool:
    """Whether this hop was between the receiver's own machines. The one that took the mail is added to `own`."""
    mask = scan(received).mask
    if by := _BY.search(mask):
        host = by[1].strip(".")[-HOST_CHARACTERS:]
        own.add(_site(host))
        if _FRONT_DOOR.fullmatch(host):
            return False
        if _LOCAL_PROTOCOL.match(mask, by.end()):
            return True
    if not (given := _GIVEN_NAME.match(received)):
        return True
    origin = _BY.split(received, maxsplit=1)[0]
    # A client may give an address as its name, and servers differ on which comes first. So all must be private.
    addresses = _BRACKETED_IP.findall(origin) + _BARE_IP.findall(origin) or _BRACKETED_IP.findall(received)
    if not addresses:
        return "." not in given[1] or given[1].startswith("localhost.") or _site(given[1]) in own
    if all(map(_PRIVATE.match, addresses)):
        return True
    if looked_up := _LOOKED_UP_NAME.match(origin):
        return _site(looked_up[1]) in own and "may be forged" not in origin
    # The first name is the client's own claim, except in Exim's lines and behind Microsoft's front door.
    return _site(given[1]) in own and (_site(given[1]) == MICROSOFT or "(exim " in received[len(origin) :])


def _site(host: str) -> str:
    host = host.strip(".")[-HOST_CHARACTERS:]
    if is_under(host, _MICROSOFT_SITES):
        return MICROSOFT
    return ICLOUD if _ICLOUD_HOST.fullmatch(host) else site(host)


def _text(value: bytes) -> str:
    return value.decode("ascii", "replace").lower()
