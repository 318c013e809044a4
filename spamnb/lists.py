"""The allow and block lists: addresses, and domains with all that lies under them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from spamnb.errors import SpamnbError

# As people write them: bare, after '@', '*@' or '*.', or pasted with a name and angle brackets.
_ENTRY = r"""(?:[^<>]*<)?(?:mailto:)?(?:\*?@|([^\s@<>"\\,;*]+@))?(?:\*?\.)?([\w-]+(?:\.[\w-]+)*)\.?>?"""
# The longest that DNS allows.
_DOMAIN_CHARACTERS = 253


class Lists(NamedTuple):
    allow: frozenset[str] = frozenset()
    block: frozenset[str] = frozenset()

    @classmethod
    def of(cls, allow: Iterable[str], block: Iterable[str]) -> "Lists":
        return cls(frozenset(map(_entry, allow)), frozenset(map(_entry, block)))

    def entries_for(self, address: str) -> list[str]:
        """Those that cover a lower-case address, the most exact first."""
        name, _, domain = address.rpartition("@")
        labels = _in_ascii(domain[-_DOMAIN_CHARACTERS:]).split(".")
        domains = [".".join(labels[start:]) for start in range(len(labels))]
        return [entry for entry in (f"{name}@{domains[0]}", *domains) if entry in self.allow or entry in self.block]


def _entry(written: str) -> str:
    match = re.fullmatch(_ENTRY, written.strip().lower())
    if not match:
        raise SpamnbError(f"{written!r} is neither one address, such as 'ada@example.org', nor one domain")
    return (match[1] or "") + _in_ascii(match[2])


def _in_ascii(domain: str) -> str:
    if not domain.isascii():
        with suppress(UnicodeError):
            return domain.encode("idna").decode()
    return domain
