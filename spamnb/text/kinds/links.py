"""Features of the addresses that a message links to. They are read, never opened."""

import re
from collections.abc import Iterator
from functools import lru_cache

from spamnb import limits
from spamnb.mail.message import Message
from spamnb.text import tokens
from spamnb.text.batch import Batch
from spamnb.text.keys import CONTENT
from spamnb.text.namespace import Namespace, facts

_IN_TEXT = re.compile(r"(https?://[^/\s<>\"'()\[\]?#\\]{1,300})([^\s<>\"')\]]{0,200})")
_ADDRESS = re.compile(r"\s*+((?:[a-z][a-z0-9+.-]{0,20}:)?(?://[^/?#\\\s]{0,300})?)(.{0,200})")
_NAMED_HOST = re.compile(r"\s*(?:https?://)?((?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,20})(?:[/:?]|\s*$)")
_LETTER_RUN = re.compile(r"[^\W\d]+")
_DIGIT_RUN = re.compile(r"\d+")
# Enough for mail.example.co.uk; further labels are mostly made up for one message.
_HOST_SUFFIXES = 4


def namespaces(batch: Batch) -> Iterator[Namespace]:
    read = [_read(message) for message in batch.messages]
    yield facts(CONTENT, [found for found, _ in read])
    if any(paths for _, paths in read):
        words = tokens.tokenise_passages(tokens.whole([paths for _, paths in read]), tokens.WORDS)
        yield Namespace(CONTENT, "link path", words.hashes(), words.passages, words.text)


def _read(message: Message) -> tuple[list[str], bytes]:
    """Facts about the hosts, and all the paths as one text."""
    addresses = set(_IN_TEXT.findall(message.text.lower())[: limits.LINKS])
    found = []
    for source in set(message.images):
        origin, path = _split(source)
        addresses.add((origin, path if "//" in origin else ""))
    for target, text in set(message.links):
        origin, path = _split(target)
        addresses.add((origin, path))
        named = _NAMED_HOST.match(text[:300].lower()) if "." in text and "//" in origin else None
        if named and _site(named[1]) != _site(_host(origin)):
            found += ["link text names another host", f"link text falsely names: {_site(named[1])}"]
    for origin in {origin for origin, _ in addresses}:
        found += _origin_facts(origin)
    return found, " ".join([path for _, path in addresses]).encode(errors="replace")


def _split(address: str) -> tuple[str, str]:
    match = _ADDRESS.match(address[:1_000].lower())
    return (match[1], match[2]) if match else ("", "")


def _host(origin: str) -> str:
    return origin.partition("//")[2].rpartition("@")[2].partition(":")[0].strip(".,;")


def _site(host: str) -> str:
    """The part of a host that one owner holds, near enough: example.com, example.co.uk."""
    labels = host.split(".")
    under_country = len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3
    return ".".join(labels[-3 if under_country else -2 :])


@lru_cache(maxsize=8_192)
def _origin_facts(origin: str) -> tuple[str, ...]:
    scheme, _, authority = origin.partition("//")
    found = [f"link scheme: {scheme}"] if scheme else []
    if host := _host(origin):
        labels = host.split(".")
        found += [f"link host: {'.'.join(labels[-count:])}" for count in range(1, min(len(labels), _HOST_SUFFIXES) + 1)]
        found.append(f"link host shape: {_DIGIT_RUN.sub('9', _LETTER_RUN.sub('a', host))}")
    if "@" in authority:
        found.append("link hides its host behind a user name")
    if ":" in authority.rpartition("@")[2]:
        found.append("link names a port")
    return tuple(found)
