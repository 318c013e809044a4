"""What a message's sender changes of its verdict: the label and the reason, and never the probability."""

from collections.abc import Sequence

from spamnb.engine import correspondents
from spamnb.items import Envelope
from spamnb.lists import Lists
from spamnb.mail.addresses import addresses, fields_of, is_single_sender
from spamnb.mail.authentication import Result, receiver_results
from spamnb.mail.headers import Header
from spamnb.mail.sites import site
from spamnb.store.interface import Snapshot
from spamnb.verdict import Verdict

# A receiver writes one for each of its checks, at most.
_MOST_RESULT_FIELDS = 6


def overruled(verdict: Verdict, raw: bytes, model: Snapshot, lists: Lists, envelope: Envelope) -> Verdict:
    """The most exact word on the sender wins: a listed address, a reply, a listed domain, a correspondent."""
    fields = fields_of(raw)
    senders = addresses(fields, b"from")
    is_single = is_single_sender(senders, fields)
    relation = correspondents.relation(model, senders[0], fields, envelope) if is_single else None
    entries = [entry for sender in senders for entry in lists.entries_for(sender)]
    if not (relation or entries):
        return verdict
    is_credible = is_single and not _fails_authentication(senders[0], fields)
    for entry in entries:
        if relation == "reply" and "@" not in entry:
            break
        if entry not in lists.allow:
            return verdict._replace(label="spam", reason=f"{entry} is on the block list")
        if is_credible:
            return verdict._replace(label="ham", reason=f"{entry} is on the allow list")
    if relation == "reply":
        return verdict._replace(label="ham", reason="it answers mail that you sent")
    if relation and is_credible:
        # An address is easy to forge and an account can be stolen, so this is worth one step only.
        label = "unsure" if verdict.label == "spam" else "ham"
        return verdict._replace(label=label, reason="you have written to its sender")
    return verdict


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
