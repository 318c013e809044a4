"""Features of the addresses that a message links to."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from spamnb.mail import lazy, marks
from spamnb.mail.sites import site
from spamnb.mail.urls import Links, host_name
from spamnb.text import tokens
from spamnb.text.batch import Batch
from spamnb.text.keys import CONTENT, Namespace, categorical

_NAMED_HOST = lazy.pattern(r"\s*(?:https?://)?((?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,20})(?:[/:?]|\s*$)")
_LETTER_RUN = lazy.pattern(r"[^\W\d]+")
_DIGIT_RUN = lazy.pattern(r"\d+")
# Enough for mail.example.co.uk; further labels are mostly made up for one message.
_HOST_SUFFIXES = 4
# A scheme and the longest host that DNS allows.
_SHOWN_CHARACTERS = 300
# Of the link texts in one message that look like a host and are not plain ASCII. Each character is slow to read.
_ODD_CHARACTERS = 2_000


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """The features of the links and images in each message's body."""
    return of_links(CONTENT, batch.links)


def of_links(group: int, by_message: Sequence[Links]) -> Iterator[Namespace]:
    """The features of these links' hosts and paths, in this group."""
    read = list(map(_read, by_message))
    yield categorical(group, [found for found, _ in read])
    if any(paths for _, paths in read):
        words = tokens.tokenise_passages(tokens.whole([paths for _, paths in read]), tokens.WORDS)
        yield Namespace(group, "link path", words.hashes(), words.passages, words.text)


def _read(links: Links) -> tuple[list[str], bytes]:
    """Facts about the hosts, and all the paths as one text."""
    if not (links.targets or links.images):
        return [], b""
    found = []
    odd_left = _ODD_CHARACTERS
    for address, text in links.targets:
        if "." not in text or not address.host:
            continue
        text = marks.without_notices(text[: 3 * _SHOWN_CHARACTERS])[:_SHOWN_CHARACTERS].lower()
        if not text.isascii() or "xn--" in text:
            # Only the first word can be the host.
            if odd_left <= 0 or "." not in "".join(text.split(None, 1)[:1]):
                continue
            odd_left -= len(text)
        named = _named_host(text)
        if named and named != address.host and site(named) != site(address.host):
            found += ["link text names another host", f"link text falsely names: {site(named)}"]
    addresses = {address for address, _ in links.targets}.union(links.wrappers, links.images)
    for origin in {(scheme, host, has_user, has_port) for scheme, host, _, has_user, has_port in addresses}:
        found += origin_facts(*origin)
    return found, " ".join([address.path for address in addresses]).encode(errors="replace")


def _named_host(text: str) -> str:
    """The host that a reader takes a link's text for."""
    if text.isascii():
        return named[1] if (named := _NAMED_HOST.match(text)) and "_" not in named[1] else ""
    from spamnb.text.letters import unmasked

    named = _NAMED_HOST.match(unmasked(text))
    # Prose in an unspaced script can look like a host, but for its ending.
    return host_name(named[1]) if named and named[1].rpartition(".")[2].isascii() else ""


@lru_cache(maxsize=4_096)
def origin_facts(scheme: str, host: str, has_user: bool = False, has_port: bool = False) -> tuple[str, ...]:
    """The features of what stands before an address's path."""
    found = [f"link scheme: {scheme}"] if scheme else []
    if host:
        labels = host.split(".")
        found += [f"link host: {'.'.join(labels[-count:])}" for count in range(1, min(len(labels), _HOST_SUFFIXES) + 1)]
        found.append(f"link host shape: {_DIGIT_RUN.sub('9', _LETTER_RUN.sub('a', host))}")
    if has_user:
        found.append("link hides its host behind a user name")
    if has_port:
        found.append("link names a port")
    return tuple(found)
