"""Finds a message's sender and Message-ID for the log. Neither can hold a space, so neither can forge a field."""

import re

from spamnb.mail.headers import block_end

_SEARCHED_BYTES = 200_000
_MESSAGE_ID = re.compile(rb"(?i)\nmessage-id:\s{0,99}+(?:(<[!-;=?-~]{1,200}>)|([!-;=?-~]{1,200})(?!\S))")
_FROM = re.compile(rb"(?i)\nfrom:(.{0,1000}+(?>\n[ \t].{0,1000}+){0,9}+)")
_ADDRESS = re.compile(rb"(?<![\w.+=%'-])[\w.+=%'-]{1,64}+@[\w.-]{1,200}+")


def sender_and_id(raw: bytes) -> tuple[str, str]:
    """Return the address in From and the Message-ID, each as '-' if the message has none."""
    start = raw[:_SEARCHED_BYTES]
    header = b"\n" + start[: block_end(start)]
    author, message_id = _FROM.search(header), _MESSAGE_ID.search(header)
    # A display name may look like an address, and comes before the true one.
    addresses = _ADDRESS.findall(author[1]) if author else []
    bracketed = message_id and (message_id[1] or b"<%s>" % message_id[2])
    return addresses[-1].decode().lower() if addresses else "-", bracketed.decode() if bracketed else "-"
