"""Whom a user has written to. The model keeps only digests, so it names nobody.

What is hashed here is part of the model's format.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from spamnb.engine.overrides import ANY_CORRESPONDENT
from spamnb.mail.addresses import addresses, message_ids, values
from spamnb.mail.author import author_of_message
from spamnb.mail.canonical import digest
from spamnb.mail.email import Email
from spamnb.mail.headers import Header
from spamnb.store.interface import Snapshot

# Bounds the look-ups that a sender can cause. The message that is answered comes last.
_MOST_REFERENCES = 50
# RFC 5321 asks servers to take 100 recipients; this holds about a thousand.
_RECIPIENTS_BYTES = 50_000


def digests_of(sent: Email) -> set[bytes]:
    """What a model stores about a message that its user sent: the user's addresses, and each recipient."""
    fields, envelope = sent.headers, sent.envelope
    # An out-of-office reply answers spam too.
    if any(value.lower().split()[:1] != [b"no"] for value in values(fields, b"auto-submitted")):
        return set()
    own = {*addresses(fields, b"from"), *_bare([envelope.sender, envelope.authenticated_as])}
    named = addresses(fields, b"to", b"cc", b"bcc", most_bytes=_RECIPIENTS_BYTES)
    recipients = set(_bare(envelope.recipients) or named) - own
    sent_as = message_ids(fields, b"message-id")[:1]
    return {
        ANY_CORRESPONDENT,
        *(_digest(b"own", address) for address in own),
        *(_digest(b"to", address) for address in recipients),
        *(_digest(b"message " + message_id, address) for message_id in sent_as for address in recipients),
    }


def relation(snapshot: Snapshot, sender: str, email: Email) -> Literal["reply", "correspondent"] | None:
    """What a message from this address is to the user."""
    fields, envelope = email.headers, email.envelope
    is_own, is_known, *is_reply = snapshot.has_correspondents(_questions(sender, fields))
    if is_own or not is_known:
        return None
    if any(is_reply):
        return "reply"
    # The user may have written to another address of their own, which spam then puts in both From and To.
    delivered_to = [*_bare(envelope.recipients), *addresses(fields, b"delivered-to", b"x-original-to")]
    return None if sender in delivered_to or addresses(fields, b"to", b"cc") == [sender] else "correspondent"


def digests_asked(email: Email) -> list[bytes]:
    """All that judging this message may ask of `Snapshot.has_correspondents`, for a store that fetches ahead."""
    sender = author_of_message(email).address
    return [ANY_CORRESPONDENT, *(_questions(sender, email.headers) if sender else ())]


def _questions(sender: str, fields: Sequence[Header]) -> list[bytes]:
    answered = message_ids(fields, b"references")[-_MOST_REFERENCES:] + message_ids(fields, b"in-reply-to")[:1]
    return [_digest(kind, sender) for kind in (b"own", b"to", *(b"message " + message_id for message_id in answered))]


def _digest(kind: bytes, address: str) -> bytes:
    return digest(kind + b"\n" + address.encode(errors="replace"))


def _bare(envelope_addresses: Iterable[str]) -> list[str]:
    return [address.strip("<> ").lower() for address in envelope_addresses if "@" in address]
