"""Tells one sender from the others who may use the same address."""

from spamnb.engine.overrides.correspondents import is_to_itself
from spamnb.mail import lazy
from spamnb.mail.addresses import values
from spamnb.mail.charsets import decode_header
from spamnb.mail.email import Email
from spamnb.store.rescues import Identity

# Far more than any real From, and little enough to store.
_FROM_BYTES = 1_000
# How Mailman, Google Groups and Sympa name the author when they put the list's address in From.
_VIA = lazy.pattern(r"\S \(?via \S")
_LIST_FIELDS = (b"list-post", b"x-beenthere", b"x-mailing-list", b"mailing-list")


def identity_of(email: Email, address: str) -> Identity | None:
    """The sender of a message whose From has this one address; None if it has none, or is too long."""
    written = b"".join(values(email.headers, b"from")) if address else b""
    if not written or len(written) > _FROM_BYTES:
        return None
    before, bracket, _ = written.rpartition(b"<")
    # The older form has the name in a comment, after the address.
    name = before if bracket else written.partition(b"(")[2].rpartition(b")")[0]
    name_text = " ".join(decode_header(name.replace(b'"', b"").replace(b"\\", b"").strip()).lower().split())
    return Identity(address, "" if name_text == address else name_text)


def is_relayed(sender: Identity) -> bool:
    """Whether the address is that of a list or a service, and only the name is the author's."""
    return _VIA.search(sender.name) is not None


def is_anyones(sender: Identity, email: Email, *, is_proven: bool) -> bool:
    """Whether From holds the address that the message was sent to, and does not name an author.

    Spam puts its victim's address there, and some lists put their own on every post. A proven sender may
    do it honestly, to send to many people in Bcc.
    """
    if is_relayed(sender):
        return False
    wanted = sender.address.encode(errors="replace")
    is_a_list = any(wanted in value.lower() for value in values(email.headers, *_LIST_FIELDS))
    return is_a_list or (not is_proven and is_to_itself(sender.address, email))
