"""Host names: how they nest, and the two spellings of an international one."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress

# The longest name that DNS allows.
HOST_CHARACTERS = 253


def is_under(host: str, domains: Iterable[str]) -> bool:
    """Whether a host is one of these domains, or lies under one."""
    return any(host == domain or host.endswith("." + domain) for domain in domains)


def in_ascii(host: str) -> str:
    """A lower-case host as DNS spells it: xn--bcher-kva.example for bücher.example."""
    labels = unicodedata.normalize("NFKC", host).split(".")
    return ".".join(label if label.isascii() else "xn--" + label.encode("punycode").decode() for label in labels)


def in_unicode(host: str) -> str:
    """The reverse of `in_ascii`. A host that cannot be decoded stays as it is."""
    with suppress(UnicodeError):
        labels = host.split(".")
        return ".".join(label[4:].encode().decode("punycode") if label[:4] == "xn--" else label for label in labels)
    return host
