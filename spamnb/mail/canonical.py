"""The form of a message that is the same wherever it has been stored.

Digests and features both come from this form, so two messages with one digest have the same
features. That makes unlearning exact, and makes this file part of the model format.
"""

import codecs
import re

from spamnb import limits
from spamnb.mail.headers import ENVELOPE, block_end, field_pattern, without_fields

DIGEST_BYTES = 16

# What filters and mailboxes add after delivery. Status is matched with its value, since bare
# text may well begin "Status: parcel held".
_BOOKKEEPING = field_pattern(
    rb"x-(?:spam[\w-]*|bogosity|rspamd[\w-]*|mozilla-[\w-]*|status|keywords|uidl?|imap(?:base)?|label"
    rb"|evolution(?:-source)?|gmail-labels|gm-thrid|kmail-[\w-]*|account-key|mutt-[\w-]*)"
    rb"|status(?=:[ \t]*[ROU]*[ \t]*\n)|(?:content-length|lines)(?=:[ \t]*\d+[ \t]*\n)"
)
_LEADING_STAMPS = re.compile(rb"(?>X-(?:Spam[\w-]*|Bogosity): [^\n]*+\n)*+(?=\xef\xbb\xbf|\xff\xfe|\xfe\xff)")
_QUOTED_FROM = re.compile(rb"\n>++From ")


def canonical(raw: bytes) -> bytes:
    """Return the message with LF endings, and without an envelope line, bookkeeping headers or mbox quoting."""
    limits.check_message_size(len(raw))
    raw = _without_byte_order_mark(raw)
    if b"\r" in raw:
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if envelope := ENVELOPE.match(raw):
        raw = raw[envelope.end() :]
    end = block_end(raw)
    block = without_fields(raw[:end], _BOOKKEEPING)
    if len(block) < end:
        raw = block + raw[end:]
    if b">From " in raw:
        raw = _QUOTED_FROM.sub(b"\nFrom ", b"\n" + raw)
    return raw.strip(b"\n")


def digest(message: bytes) -> bytes:
    """Return the hash by which the ledger knows a canonical message."""
    import hashlib

    return hashlib.sha256(message).digest()[:DIGEST_BYTES]


def _without_byte_order_mark(raw: bytes) -> bytes:
    if stamps := _LEADING_STAMPS.match(raw):
        raw = raw[stamps.end() :]
        if raw.startswith(codecs.BOM_UTF8):
            return raw[len(codecs.BOM_UTF8) :]
        return raw.decode("utf-16", "replace").encode()
    return raw
