"""What the rules need to know about who sent a message."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from spamnb import limits
from spamnb.engine.overrides import correspondents
from spamnb.lists import Lists
from spamnb.mail import authentication
from spamnb.mail.author import Author, author_of_message
from spamnb.mail.email import Email
from spamnb.mail.headers import block_end, every_field
from spamnb.store.interface import Snapshot
from spamnb.util.cpu_limit import CpuLimit, CpuTimeout, metered

T = TypeVar("T")


class Sender:
    """The From of a message: which list entries cover it, what it is to the user, and whether to believe it."""

    def __init__(self, email: Email, model: Snapshot, lists: Lists) -> None:
        self._email, self._authserv_ids = email, lists.authserv_ids
        self._limit = CpuLimit(limits.SENDER_SECONDS, limits.READING_MEMORY_BYTES)
        self._author = author = self._within_limit(lambda: author_of_message(email)) or _hurried_author(email, lists)
        self.relation = correspondents.relation(model, author.address, email) if author.address else None
        found = {entry for reading in author.readings for entry in lists.entries_for(reading)}
        entries = sorted(found, key=lambda entry: (-len(entry), entry))
        self.listed_addresses = [entry for entry in entries if "@" in entry]
        self.listed_domains = [entry for entry in entries if "@" not in entry]

    @cached_property
    def is_credible(self) -> bool:
        """Whether From has one reading, and the receiver's checks give no cause to doubt it."""
        return bool(self._author.address and self._within_limit(self._is_authentic))

    def _is_authentic(self) -> bool:
        fields = every_field(self._email.canonical, rb"received|authentication-results")
        domain = self._author.address.rpartition("@")[2]
        outcome = authentication.outcome(fields, domain, self._authserv_ids, self._email.envelope.milter_of)
        if self._authserv_ids:
            # The site says that it checks all its mail.
            return outcome == "pass"
        # A malformed From may be meant to keep the server from finding the domain whose policy it would fail.
        return outcome in ("pass", "unchecked") or (outcome == "neutral" and self._author.is_well_formed)

    def _within_limit(self, read: Callable[[], T]) -> T | None:
        """What `read` returns; or None if the header is so long that it takes too much time."""
        if block_end(self._email.canonical) <= limits.ORDINARY_HEADER_BYTES:
            return read()
        with suppress(CpuTimeout), metered(), self._limit:
            return read()
        return None


def _hurried_author(email: Email, lists: Lists) -> Author:
    """For a From that is too costly to parse: it cannot be allowed, and any blocked name in it blocks it."""
    written = b" ".join(value for _, value in every_field(email.canonical, b"from")).decode(errors="replace").lower()
    return Author(frozenset(entry if "@" in entry else f"@{entry}" for entry in lists.block if entry in written))
