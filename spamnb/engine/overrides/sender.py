"""What the rules need to know about who sent a message."""

from functools import cached_property

from spamnb.engine.overrides import correspondents
from spamnb.lists import Lists
from spamnb.mail import authentication
from spamnb.mail.author import author_of_message
from spamnb.mail.email import Email
from spamnb.mail.headers import every_field
from spamnb.store.interface import Snapshot


class Sender:
    """The From of a message: which list entries cover it, what it is to the user, and whether to believe it."""

    def __init__(self, email: Email, model: Snapshot, lists: Lists) -> None:
        self._email, self._authserv_ids = email, lists.authserv_ids
        self._author = author = author_of_message(email)
        self.relation = correspondents.relation(model, author.address, email) if author.address else None
        found = {entry for reading in author.readings for entry in lists.entries_for(reading)}
        entries = sorted(found, key=lambda entry: (-len(entry), entry))
        self.listed_addresses = [entry for entry in entries if "@" in entry]
        self.listed_domains = [entry for entry in entries if "@" not in entry]

    @cached_property
    def is_credible(self) -> bool:
        """Whether From has one reading, and the receiver's checks give no cause to doubt it."""
        if not self._author.address:
            return False
        fields = every_field(self._email.canonical, rb"received|authentication-results")
        domain = self._author.address.rpartition("@")[2]
        outcome = authentication.outcome(fields, domain, self._authserv_ids, self._email.envelope.milter_of)
        if self._authserv_ids:
            # The site says that it checks all its mail.
            return outcome == "pass"
        # A malformed From may be meant to keep the server from finding the domain whose policy it would fail.
        return outcome in ("pass", "unchecked") or (outcome == "neutral" and self._author.is_well_formed)
