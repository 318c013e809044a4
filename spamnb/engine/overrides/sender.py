"""What the rules need to know about who sent a message."""

from collections.abc import Sequence
from functools import cached_property

from spamnb.engine.overrides import correspondents
from spamnb.lists import Lists
from spamnb.mail.addresses import addresses, is_single_sender
from spamnb.mail.authentication import Result, receiver_results
from spamnb.mail.email import Email
from spamnb.mail.headers import Header
from spamnb.mail.sites import site
from spamnb.store.interface import Snapshot

# A receiver writes one for each of its checks, at most.
_MOST_RESULT_FIELDS = 6


class Sender:
    """The From of a message: which list entries cover it, what it is to the user, and whether to believe it."""

    def __init__(self, email: Email, model: Snapshot, lists: Lists) -> None:
        self._fields = email.headers
        senders = addresses(self._fields, b"from")
        self._address = senders[0] if is_single_sender(senders, self._fields) else ""
        self.relation = correspondents.relation(model, self._address, email) if self._address else None
        entries = [entry for sender in senders for entry in lists.entries_for(sender)]
        self.listed_addresses = [entry for entry in entries if "@" in entry]
        self.listed_domains = [entry for entry in entries if "@" not in entry]

    @cached_property
    def is_credible(self) -> bool:
        """Whether From holds one address, which has not failed authentication."""
        return bool(self._address) and not _fails_authentication(self._address, self._fields)


def _fails_authentication(sender: str, fields: Sequence[Header]) -> bool:
    # What a sender writes lies below the receiver's lines, so no 'pass' may undo a failure above it.
    ends = [place + 1 for place, (name, _) in enumerate(fields) if name == b"authentication-results"]
    return any(_is_failure(sender, receiver_results(fields[:end])) for end in ends[:_MOST_RESULT_FIELDS])


def _is_failure(sender: str, results: Sequence[Result]) -> bool:
    spf, dmarc = (next((one.outcome for one in results if one.method == name), "") for name in ("spf", "dmarc"))
    if dmarc in ("pass", "fail"):
        return dmarc == "fail"
    # Forwarding breaks SPF and mailing lists break DKIM, so either is forgiven if the other vouches for the sender.
    passed = {site(one.domain) for one in results if one.outcome == "pass" and one.method in ("spf", "dkim")}
    has_failed = spf in ("fail", "softfail") or any(one[:2] == ("dkim", "fail") for one in results)
    return has_failed and not passed & {"", site(sender.rpartition("@")[2])}
