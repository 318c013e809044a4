"""One message on its way through spamnb."""

from functools import cached_property

from spamnb import limits
from spamnb.items import NO_ENVELOPE, Envelope
from spamnb.mail import headers
from spamnb.mail.canonical import canonical, digest
from spamnb.mail.charsets import decode_header
from spamnb.mail.headers import Header


class Email:
    """A message with its envelope. Its canonical form, digest and headers are each worked out once, when needed.

    Asking for any of them raises LimitError if the message is too large.
    """

    def __init__(self, raw: bytes, envelope: Envelope = NO_ENVELOPE) -> None:
        self.raw, self.envelope = raw, envelope

    @classmethod
    def from_canonical(cls, message: bytes) -> "Email":
        """A message that is in its canonical form already."""
        email = cls(message)
        email.canonical = message
        return email

    @cached_property
    def canonical(self) -> bytes:
        """The message without anything that a mailbox or a filter added."""
        return canonical(self.raw)

    @cached_property
    def digest(self) -> bytes:
        """What a model knows the message by."""
        return digest(self.canonical)

    @cached_property
    def headers_and_body(self) -> tuple[list[Header], bytes]:
        """The header's fields and the body, as the features see them. Bare text has no fields but a Subject."""
        return headers.split(self.canonical)

    @cached_property
    def headers(self) -> list[Header]:
        """The header's fields, as the rules about senders see them: here, a message needs no body to have any."""
        if b"\n\n" in self.canonical:
            return self.headers_and_body[0]
        return headers.split(self.canonical + b"\n\n")[0]

    def header_text(self, name: bytes) -> str:
        """The first field of this lower-case name, decoded and on one line; '' if there is none."""
        value = next((value for field, value in self.headers if field == name), b"")
        return " ".join(decode_header(value[: limits.HEADER_VALUE_BYTES]).split())
