"""Whom a user has written to. The model keeps only digests of that, so it names none of them.

What is hashed here is part of the model's format.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from spamnb.engine.overrides import ANY_CORRESPONDENT
from spamnb.mail import bounces
from spamnb.mail.addresses import addresses, message_ids, values
from spamnb.mail.author import author_of_message
from spamnb.mail.canonical import digest
from spamnb.mail.email import Email
from spamnb.mail.headers import Header
from spamnb.store.interface import Snapshot

Relation = Literal["reply", "correspondent"]

# Bounds the look-ups that a sender can cause. The message that is answered comes last.
_MOST_REFERENCES = 50
# RFC 5321 asks servers to take 100 recipients; this holds about a thousand.
_RECIPIENTS_BYTES = 50_000
# Release 0.2.0 stored only the first, and for the author of redirected mail too. The others say which it was.
_MAYBE_OWN, _SURELY_OWN, _REDIRECTED = _OWNERSHIP = b"own", b"surely own", b"redirected"


def digests_of(sent: Email) -> set[bytes]:
    """What a model stores about a message that its user sent: the user's addresses, its ID, and each recipient."""
    fields, envelope = sent.headers, sent.envelope
    # An out-of-office reply answers spam too.
    if any(value.lower().split()[:1] != [b"no"] for value in values(fields, b"auto-submitted")):
        return set()
    authors = {*addresses(fields, b"from"), *_bare([envelope.sender])}
    own, sent_as = set(_bare([envelope.authenticated_as])), message_ids(fields, b"message-id")[:1]
    if resent := _last_redirection(fields):
        # From, To and Message-ID are still the author's, and the envelope's sender may be.
        own |= set(addresses(resent, b"from"))
        fields, own_ids = resent, message_ids(resent, b"message-id")[:1]
    else:
        own, own_ids = own | authors, sent_as
    named = addresses(fields, b"to", b"cc", b"bcc", most_bytes=_RECIPIENTS_BYTES)
    recipients = set(_bare(envelope.recipients) or named) - own
    return {
        ANY_CORRESPONDENT,
        *(_digest(kind, address) for kind in (_MAYBE_OWN, _SURELY_OWN) for address in own),
        *(_digest(_REDIRECTED, address) for address in authors - own),
        *(_digest(b"to", address) for address in recipients),
        *map(_sent_digest, own_ids),
        *(_digest(b"message " + message_id, address) for message_id in sent_as for address in recipients),
    }


def versioned(marker: bytes) -> bytes:
    """The marker of a folder that `digests_of` has read as it now does. Changing it has sent mail read again."""
    return digest(b"sent mail 2\n" + marker)


def is_own(snapshot: Snapshot, address: str) -> bool:
    """Whether the user has sent mail from this address."""
    maybe, surely, redirected = snapshot.has_correspondents([_digest(kind, address) for kind in _OWNERSHIP])
    return surely or (maybe and not redirected)


def relation(snapshot: Snapshot, sender: str, email: Email) -> Relation | None:
    """What a message from this address is to the user."""
    answers = snapshot.has_correspondents(_questions(sender, email.headers))
    is_maybe_own, is_surely_own, was_redirected, is_known, *is_reply = answers
    if is_surely_own or not is_known:
        return None
    if is_maybe_own and not was_redirected:
        # Until the sent mail is read again, only a true reply shows that this is someone else.
        return "reply" if any(is_reply) and not is_to_itself(sender, email) else None
    if any(is_reply):
        return "reply"
    # The user may have written to another address of their own, which spam then puts in both From and To.
    return None if is_to_itself(sender, email) else "correspondent"


def is_to_itself(sender: str, email: Email) -> bool:
    """Whether the message was delivered to the address in its From, or names no other recipient."""
    delivered_to = [*_bare(email.envelope.recipients), *addresses(email.headers, b"delivered-to", b"x-original-to")]
    return sender in delivered_to or addresses(email.headers, b"to", b"cc") == [sender]


def returns_sent_mail(snapshot: Snapshot, email: Email) -> bool:
    """Whether a message is a bounce that quotes the Message-ID of sent mail."""
    if (returned := bounces.returned_by(email)) is None:
        return False
    # Release 0.2.0 stored an ID only together with each recipient.
    pairs = [_digest(b"message " + one, address) for one in returned.message_ids for address in returned.recipients]
    return any(snapshot.has_correspondents([*map(_sent_digest, returned.message_ids), *pairs]))


def digests_asked(email: Email) -> list[bytes]:
    """All that judging a message other than a bounce may ask of `Snapshot.has_correspondents`, to fetch it ahead."""
    sender = author_of_message(email).address
    return [ANY_CORRESPONDENT, *(_questions(sender, email.headers) if sender else ())]


def _last_redirection(fields: Sequence[Header]) -> list[Header]:
    """The topmost Resent- fields, without that prefix; none if the message was not redirected."""
    resent: list[Header] = []
    for name, value in fields:
        if name.startswith(b"resent-"):
            name = name.removeprefix(b"resent-")
            if values(resent, name):
                break
            resent.append((name, value))
    return resent if values(resent, b"from", b"to") else []


def _questions(sender: str, fields: Sequence[Header]) -> list[bytes]:
    answered = message_ids(fields, b"references")[-_MOST_REFERENCES:] + message_ids(fields, b"in-reply-to")[:1]
    return [_digest(kind, sender) for kind in (*_OWNERSHIP, b"to", *(b"message " + one for one in answered))]


def _sent_digest(message_id: bytes) -> bytes:
    return digest(b"sent " + message_id)


def _digest(kind: bytes, address: str) -> bytes:
    return digest(kind + b"\n" + address.encode(errors="replace"))


def _bare(envelope_addresses: Iterable[str]) -> list[str]:
    return [address.strip("<> ").lower() for address in envelope_addresses if "@" in address]
