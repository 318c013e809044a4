"""What the rules need to know about who sent a message."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from spamnb import limits
from spamnb.engine.overrides import correspondents, identities
from spamnb.lists import Lists
from spamnb.mail import authentication
from spamnb.mail.author import Author, author_of_message
from spamnb.mail.email import Email
from spamnb.mail.headers import block_end, every_field
from spamnb.store.interface import Snapshot
from spamnb.store.rescues import Identity
from spamnb.util.cpu_limit import CpuLimit, CpuTimeout, metered

T = TypeVar("T")


class Sender:
    """The From of a message: which list entries cover it, what it is to the user, and whether to believe it."""

    def __init__(self, email: Email, model: Snapshot, lists: Lists, *, has_correspondents: bool = True) -> None:
        self._email, self._model, self._lists, self._has_correspondents = email, model, lists, has_correspondents
        readings = self._author.readings if lists.allow or lists.block else ()
        found = {entry for reading in readings for entry in lists.entries_for(reading)}
        entries = sorted(found, key=lambda entry: (-len(entry), entry))
        self.listed_addresses = [entry for entry in entries if "@" in entry]
        self.listed_domains = [entry for entry in entries if "@" not in entry]

    @cached_property
    def relation(self) -> correspondents.Relation | None:
        """What the message is to the user, if they have written to its sender."""
        if not (self._has_correspondents and self._author.address):
            return None
        return correspondents.relation(self._model, self._author.address, self._email)

    @cached_property
    def identity(self) -> Identity | None:
        """The sender's address and name, if From has one reading."""
        return identities.identity_of(self._email, self._author.address)

    def returns_sent_mail(self) -> bool:
        """Whether the message is a bounce of mail that the user sent."""
        return self._has_correspondents and correspondents.returns_sent_mail(self._model, self._email)

    def is_protected(self) -> bool:
        """Whether a person rescued mail from this sender, and this message is credibly from them."""
        return bool(self._model.may_have_rescues() and self.identity and self._was_rescued(self.identity))

    def has_protected_address(self) -> bool:
        """Like `is_protected`, but the rescued mail may have had another display name."""
        sender = self._model.may_have_rescues() and self.identity
        return bool(sender and not identities.is_relayed(sender) and self._was_rescued(sender.under_any_name()))

    def _was_rescued(self, identity: Identity) -> bool:
        return bool(self._model.rescues_of([identity])[0]) and self.is_credible and self.can_be_protected()

    def can_be_protected(self) -> bool:
        """False for an address that anyone can send under: the user's own, or a mailing list's."""
        if self.identity is None or identities.is_anyones(self.identity, self._email, is_proven=self.is_proven()):
            return False
        return not correspondents.is_own(self._model, self.identity.address)

    def is_proven(self) -> bool:
        """Whether the receiver's checks confirm the author, and not just a list that passed the message on."""
        return self._outcome == "pass" and not (self.identity and identities.is_relayed(self.identity))

    def is_forged(self) -> bool:
        """Whether the receiver's checks say that the message is not from its From."""
        return self._outcome == "fail"

    @cached_property
    def is_credible(self) -> bool:
        """Whether From has one reading, and the receiver's checks give no cause to doubt it."""
        outcome = self._outcome
        if self._lists.authserv_ids:
            # The site says that it checks all its mail.
            return outcome == "pass"
        # A malformed From may be meant to keep the server from finding the domain whose policy it would fail.
        return outcome in ("pass", "unchecked") or (outcome == "neutral" and self._author.is_well_formed)

    @cached_property
    def _author(self) -> Author:
        return self._within_limit(lambda: author_of_message(self._email)) or _hurried_author(self._email, self._lists)

    @cached_property
    def _limit(self) -> CpuLimit:
        return CpuLimit(limits.SENDER_SECONDS, limits.READING_MEMORY_BYTES)

    @cached_property
    def _outcome(self) -> authentication.Outcome | None:
        """None if From has several readings, or the header is too costly to read."""

        def read() -> authentication.Outcome:
            fields = every_field(self._email.canonical, rb"received|authentication-results")
            domain = self._author.address.rpartition("@")[2]
            return authentication.outcome(fields, domain, self._lists.authserv_ids, self._email.envelope.milter_of)

        return self._within_limit(read) if self._author.address else None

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
