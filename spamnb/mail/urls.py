"""Web addresses as a browser resolves them (the WHATWG URL standard). They are read, never opened."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from spamnb import limits
from spamnb.mail import lazy
from spamnb.mail.message import Message
from spamnb.mail.sites import is_top_level, site

# Feature version 1 fixed the lengths in these.
_IN_TEXT = lazy.pattern(r"https?://[^/\s<>\"'()\[\]?#\\]{1,300}[^\s<>\"')\]]{0,200}")
_ADDRESS = lazy.pattern(r"((?:[a-z][a-z0-9+.-]{0,20}:)?)(?://([^/?#\\\s]*+))?(.{0,200})")
_WEB_START = lazy.pattern(r"(https?:|ftp:)[/\\]*+|[/\\]{2,}+")
_BARE_HOST = lazy.pattern(r"(?:[\w-]{1,63}\.){1,8}([\w-]{2,24})(?::\d{1,5})?(?:[/?#]|$)")
_NUMBERS = lazy.pattern(r"(?:(?:0x[0-9a-f]*|\d+)\.){0,3}(?:0x[0-9a-f]*|\d+)", re.ASCII)
_DROPPED = str.maketrans("", "", "\t\n\r")
_CONTROLS = "".join(map(chr, range(33)))
_INTERNATIONAL_CHARACTERS = 300

# Security gateways wrap every link of a message, in ham and spam alike. From their vendors' manuals.
_GATEWAY_SITES = frozenset(
    "outlook.com office365.us proofpoint.com urldefense.com urldefense.us cudasvc.com trendmicro.com cisco.com "
    "sophos.com fireeye.com symantec.com google.com".split()
)
_GATEWAY = lazy.pattern(
    r"(?:^|\.)(?:safelinks|urldefense|linkprotect|clicktime|secure-web|protection\.sophos|protect2|[\w-]*-?ctp)\."
    r"|^(?:www\.)?google\.com$"
)
_WRAPPED = lazy.pattern(
    r"/v3/__(?P<plain>(?>[^_]++|_(?!_;))++)|/v2/url\?u=(?P<dashed>[^&]+)|(?:[?&](?:url|u|a|q)=|/)(?P<quoted>https?(?:%3a|:/)[^&]+)"
)
_WRAPPINGS = 3


class Address(NamedTuple):
    scheme: str = ""
    """With its colon."""
    host: str = ""
    path: str = ""
    has_user: bool = False
    has_port: bool = False


class Links(NamedTuple):
    """The addresses of one message."""

    targets: list[tuple[Address, str]]
    """With the text that shows each, if it is an HTML link."""
    wrappers: list[Address]
    images: list[Address]


def of_message(message: Message) -> Links:
    links = find(message.text, message.links)
    for source in message.images:
        address = _split(source[: limits.HEADER_VALUE_BYTES].lower().strip(_CONTROLS))
        links.images.append(address if address.host or address.scheme == "file:" else Address(address.scheme))
    return links


def find(text: str, links: Iterable[tuple[str, str]]) -> Links:
    found = Links([], [], [])
    written = list(dict.fromkeys(_IN_TEXT.findall(text.lower())))[: limits.LINKS] if "://" in text else []
    for target, shown in dict.fromkeys([*links, *((target, "") for target in written)]):
        target = target.strip(_CONTROLS).lower()
        address = resolve(target)
        for _ in range(_WRAPPINGS):
            if not _is_gateway(address.host) or not (target := _unwrapped(target)):
                break
            # Anyone can name a host "safelinks".
            if site(address.host) not in _GATEWAY_SITES:
                found.wrappers.append(address)
            address = resolve(target)
        found.targets.append((address, shown))
    return found


def resolve(target: str) -> Address:
    """Of a link's target in lower case. With no page for it to be relative to, a name that can be a host is one."""
    address = _split(target)
    is_bare = not address.host and (not address.scheme or "." in address.scheme)
    if is_bare and (bare := _BARE_HOST.match(target)) and is_top_level(host_name(bare[1])):
        return _split("//" + target)
    return address


@lru_cache(maxsize=4_096)
def host_name(written: str) -> str:
    """The name that a browser would look up: in ASCII, with an IP address in its usual form."""
    host = written
    if "%" in host:
        from urllib.parse import unquote

        host = unquote(host).lower()
    if not host.isascii():
        import unicodedata

        from spamnb.mail.invisible import visible

        mapped = unicodedata.normalize("NFKC", visible(host)[:_INTERNATIONAL_CHARACTERS]).lower().replace("。", ".")
        if re.fullmatch(r"[^\s!-,/:-@]+", mapped):
            host = ".".join(map(_ascii_label, mapped.split(".")))
    host = host.strip(".,;")
    return _dotted_quad(host) if host[:1].isdigit() and _NUMBERS.fullmatch(host) else host


def _split(target: str) -> Address:
    if not target.isprintable():
        target = target.translate(_DROPPED)
    if start := _WEB_START.match(target):
        target = f"{start[1] or ''}//{target[start.end() :]}"
    found = _ADDRESS.match(target)
    assert found
    scheme, authority, path = found.groups("")
    _, at, place = authority.rpartition("@")
    host, colon, _ = place.partition("]:" if place.startswith("[") else ":")
    return Address(scheme, host_name(host[-limits.HEADER_VALUE_BYTES // 8 :]), path, bool(at), bool(colon))


@lru_cache(maxsize=4_096)
def _is_gateway(host: str) -> bool:
    return _GATEWAY.search(host) is not None


def _unwrapped(target: str) -> str:
    from urllib.parse import unquote

    target = target[: limits.HEADER_VALUE_BYTES]
    # Google's is a search page too.
    is_search = "google.com/" in target[:30] and "google.com/url?" not in target[:30]
    if is_search or not (found := _WRAPPED.search(target, 8)):
        return ""
    if found["dashed"]:
        return unquote(found["dashed"].replace("-", "%").replace("_", "/")).lower()
    return found["plain"] or unquote(found["quoted"]).lower()


def _ascii_label(label: str) -> str:
    # DNS allows 63 bytes, and Punycode takes quadratic time.
    return label if label.isascii() or len(label) > 63 else "xn--" + label.encode("punycode").decode()


def _dotted_quad(host: str) -> str:
    """Each number may be decimal, octal or hex, and the last fills the bytes that are left."""
    try:
        *leading, last = (
            int(part[2:] or "0", 16) if part.startswith("0x") else int(part, 8 if part.startswith("0") else 10)
            for part in host.split(".")
        )
        return ".".join(map(str, bytes(leading) + last.to_bytes(4 - len(leading))))
    except (ValueError, OverflowError):
        return host
