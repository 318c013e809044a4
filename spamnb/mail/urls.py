"""Web addresses as a browser resolves them (the WHATWG URL standard). They are read, never opened."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from spamnb import limits
from spamnb.mail import lazy, marks, redirectors
from spamnb.mail.message import Message
from spamnb.mail.sites import is_top_level

# Feature version 1 fixed the lengths in these.
_IN_TEXT = lazy.pattern(r"https?://[^/\s<>\"'()\[\]?#\\]{1,300}[^\s<>\"')\]]{0,200}")
_REST_IN_TEXT = lazy.pattern(r"[^\s<>\"')\]]{0,2000}")
_ADDRESS = lazy.pattern(r"((?:[a-z][a-z0-9+.-]{0,20}:)?)(?://([^/?#\\\s]*+))?(.{0,200})")
_WEB_START = lazy.pattern(r"(https?:|ftp:)[/\\]*+|[/\\]{2,}+")
_BARE_HOST = lazy.pattern(r"(?:[\w-]{1,63}\.){1,8}([\w-]{2,24})(?::\d{1,5})?(?:[/?#]|$)")
_NUMBERS = lazy.pattern(r"(?:(?:0x[0-9a-f]*|\d+)\.){0,3}(?:0x[0-9a-f]*|\d+)", re.ASCII)
_DROPPED = str.maketrans("", "", "\t\n\r")
_CONTROLS = "".join(map(chr, range(33)))
_INTERNATIONAL_CHARACTERS = 300
# Wrappers inside one another.
_WRAPPINGS = 8
# What the links of one text may cost, in characters of wrapped addresses. It lasts for some 500 wrapped links.
_WORK = 500_000
# In that unit: to take off any wrapper, to undo an escape, and to read a character of an international or long host.
_WRAPPER_COST, _ESCAPE_COST, _ODD_HOST_COST = 200, 8, 100
_USUAL_HOST = 100


class Address(NamedTuple):
    """The pieces of a web address, in lower case."""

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
    """The redirectors that the sender chose to send links through."""
    images: list[Address]
    written: list[str]
    """The targets as they are written, once unwrapped."""
    is_past_limit: bool = False


def of_message(message: Message) -> Links:
    """The links and images of a message's body."""
    return find(message.text, message.links, message.images)


def find(text: str, links: Iterable[tuple[str, str]], images: Iterable[str] = ()) -> Links:
    """The addresses in a text, and those of some HTML links and images, with their wrappers taken off."""
    finder = _Finder()
    for target, shown in dict.fromkeys(links):
        finder.add_link(target, shown)
    for target, whole in _in_text(text):
        finder.add_link(target, "", whole)
    for source in images:
        finder.add_image(source)
    return Links(finder.targets, finder.wrappers, finder.images, finder.written, finder.work_left <= 0)


def carried(links: Links) -> list[Address]:
    """The addresses inside links to hosts that are not known to pass them on, though many do."""
    finder = _Finder()
    for link in links.written:
        if finder.work_left > 0:
            finder.work_left -= len(link)
            for target in redirectors.carried(link):
                finder.work_left -= _WRAPPER_COST
                finder.add_link(target, "")
    return [address for address, _ in finder.targets] + finder.wrappers


class _Finder:
    """Resolves links within one budget. Past it, wrappers stay on, and international names are not spelt out."""

    def __init__(self) -> None:
        self.targets: list[tuple[Address, str]] = []
        self.wrappers: list[Address] = []
        self.images: list[Address] = []
        self.written: list[str] = []
        self.work_left = _WORK

    def add_link(self, target: str, shown: str, whole: str = "") -> None:
        """Add a link. `whole` is its full length, where `target` is only its start."""
        target = target.strip(_CONTROLS).removeprefix("blocked::")
        if marks.is_added_address(target):
            return
        address = self._charged(resolve(target.lower(), self.work_left > 0))
        link = (whole or target)[: limits.HEADER_VALUE_BYTES]
        for _ in range(_WRAPPINGS):
            if self.work_left <= 0 or not redirectors.is_wrapper(address.host):
                break
            self.work_left -= len(link) + _WRAPPER_COST + _ESCAPE_COST * link.count("%")
            if not (
                inner := redirectors.target(address.host, link if link.isprintable() else link.translate(_DROPPED))
            ):
                break
            if not redirectors.is_gateway(address.host, address.path):
                self.wrappers.append(address)
            if shown.strip() == link:
                # To show the whole wrapped address is to name no other host.
                shown = ""
            link, address = inner, self._charged(resolve(inner.lower()))
        self.targets.append((address, shown))
        self.written.append(link)

    def add_image(self, source: str) -> None:
        """Add an image by its address."""
        if not marks.is_added_address(source):
            source = source[: limits.HEADER_VALUE_BYTES].lower().strip(_CONTROLS)
            address = self._charged(_split(source, self.work_left > 0))
            self.images.append(address if address.host or address.scheme == "file:" else Address(address.scheme))

    def _charged(self, address: Address) -> Address:
        if "xn--" in address.host or not address.host.isascii() or len(address.host) > _USUAL_HOST:
            self.work_left -= _ODD_HOST_COST * len(address.host)
        return address


def _in_text(text: str) -> Iterator[tuple[str, str]]:
    """Each distinct address in a text: the start that gives features, and the whole as it is written."""
    if "://" not in text:
        return
    # This is the one letter whose lower case is longer. Without it, both texts have the same positions.
    text = text.replace("İ", "i\u0307")
    found = {}
    for start in islice(_IN_TEXT.finditer(text.lower()), 20 * limits.LINKS):
        rest = _REST_IN_TEXT.match(text, start.end())
        found[text[start.start() : rest.end() if rest else start.end()]] = start[0]
        if len(found) == limits.LINKS:
            break
    yield from ((start, whole) for whole, start in found.items())


def resolve(target: str, in_full: bool = True) -> Address:
    """Split a link's target, given in lower case. It has no page to be relative to, so what can be a host is one."""
    address = _split(target, in_full)
    is_bare = not address.host and (not address.scheme or "." in address.scheme)
    if is_bare and (bare := _BARE_HOST.match(target)) and is_top_level(host_name(bare[1], in_full)):
        return _split("//" + target, in_full)
    return address


@lru_cache(maxsize=4_096)
def host_name(written: str, in_full: bool = True) -> str:
    """The name that a browser would look up: in ASCII, with an IP address in its usual form.

    Unless it is wanted `in_full`, only its end is read, and each label that needs Punycode, which is slow, is 'xn'.
    """
    host = written if in_full else written[-_USUAL_HOST:]
    if "%" in host:
        host = unquote(host).lower()
    if not in_full:
        host = ".".join(label if label.isascii() and "xn--" not in label else "xn" for label in host.split(".")[-9:])
    if not host.isascii():
        import unicodedata

        from spamnb.mail.invisible import visible

        mapped = unicodedata.normalize("NFKC", visible(host)[:_INTERNATIONAL_CHARACTERS]).lower().replace("。", ".")
        if re.fullmatch(r"[^\s!-,/:-@]+", mapped):
            host = ".".join(map(_ascii_label, mapped.split(".")))
    host = host.strip(".,;")
    return _dotted_quad(host) if host[:1].isdigit() and _NUMBERS.fullmatch(host) else host


def _split(target: str, in_full: bool) -> Address:
    if not target.isprintable():
        target = target.translate(_DROPPED)
    if start := _WEB_START.match(target):
        target = f"{start[1] or ''}//{target[start.end() :]}"
    found = _ADDRESS.match(target)
    assert found
    scheme, authority, path = found.groups("")
    _, at, place = authority.rpartition("@")
    host, colon, _ = place.partition("]:" if place.startswith("[") else ":")
    return Address(scheme, host_name(host[-limits.HEADER_VALUE_BYTES // 8 :], in_full), path, bool(at), bool(colon))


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
