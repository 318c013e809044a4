"""The allow and block lists: addresses, and domains with all that lies under them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from spamnb.errors import SpamnbError
from spamnb.util.hosts import HOST_CHARACTERS, in_ascii, in_unicode

# As people write them: bare, after '@', '*@' or '*.', or pasted with a name and angle brackets.
_ENTRY = r"""(?:[^<>]*<)?(?:mailto:)?(?:\*?@|([^\s@<>"\\,;*]+@))?(?:\*?\.)?([\w-]+(?:\.[\w-]+)*)\.?>?"""
_AUTHSERV_ID = r"""(?:\*\.)?[^\s;="(),*.][^\s;="(),*]*"""


class Lists(NamedTuple):
    """What the settings say about senders. Entries are in lower case, with their domains in ASCII."""

    allow: frozenset[str] = frozenset()
    block: frozenset[str] = frozenset()
    authserv_ids: frozenset[str] = frozenset()
    """The servers whose Authentication-Results count. A site that names any says that it checks all its mail."""

    @classmethod
    def of(cls, allow: Iterable[str], block: Iterable[str], authserv_ids: Iterable[str] = ()) -> "Lists":
        """The lists as people write them. Raises SpamnbError for an entry that makes no sense."""
        return cls(
            frozenset(map(parse_entry, allow)),
            frozenset(map(parse_entry, block)),
            frozenset(map(_authserv_id, authserv_ids)),
        )

    def entries_for(self, address: str) -> list[str]:
        """The entries that cover a lower-case address, the most exact first."""
        name, _, domain = address.rpartition("@")
        domain = domain[-HOST_CHARACTERS:]
        if not domain.isascii():
            spellings = _ascii_labels(self)
            domain = ".".join(spellings.get(label, label) for label in unicodedata.normalize("NFC", domain).split("."))
        candidates = [f"{name}@{domain}"]
        while domain:
            candidates.append(domain)
            domain = domain.partition(".")[2]
        return [entry for entry in candidates if entry in self.allow or entry in self.block]


@lru_cache(maxsize=4)
def _ascii_labels(lists: Lists) -> dict[str, str]:
    """The ASCII spelling of each international label on the lists. Encoding all that a sender writes would be slow."""
    labels = {label for entry in lists.allow | lists.block for label in entry.rpartition("@")[2].split(".")}
    return {in_unicode(label): label for label in labels if label.startswith("xn--")}


def parse_entry(written: str) -> str:
    """An address or a domain in its plain form. Raises SpamnbError."""
    match = re.fullmatch(_ENTRY, written.strip().lower())
    if not match:
        raise SpamnbError(
            f"in 'allow' or 'block', {written!r} is neither one address, such as 'ada@example.org', nor one domain"
        )
    return (match[1] or "") + in_ascii(match[2])


def _authserv_id(written: str) -> str:
    name = written.strip().lower().rstrip(".")
    if not re.fullmatch(_AUTHSERV_ID, name):
        raise SpamnbError(f"in 'trusted_authserv_ids', {written!r} is not one server's name, such as 'mx.example.org'")
    return name
