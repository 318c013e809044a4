"""Google Takeout puts every folder into one mbox, and names each message's folders in a header."""

import os
import re

from spamnb import limits
from spamnb.items import Skip
from spamnb.mail.charsets import decode_header
from spamnb.mail.headers import block_end
from spamnb.sources import names

_LABELS = re.compile(rb"\nX-Gmail-Labels:(.*+(?>\n[ \t].*+)*+)")
_RECEIVED = re.compile(rb"\nReceived:", re.IGNORECASE)


class SentSkip(Skip):
    """A sent message. It is not learned as ham, but its header gives correspondents."""

    header: bytes


def left_out_of_ham(mailbox: str, source: str, raw: bytes) -> Skip | None:
    """Return a Skip if a message's Gmail labels show that it is not ham. `mailbox` is the path of its mbox."""
    end = min(block_end(raw), limits.HEADER_BYTES)
    if not (field := _LABELS.search(raw, 0, end)):
        return None
    written = decode_header(field[1][: limits.HEADER_VALUE_BYTES])
    labels = [" ".join(label.split()) for label in written.split(",")]
    role = names.role_of(labels)
    # Takeout also exports one label to a file. Like a folder, Sent.mbox is ham if it is named by itself.
    if role not in names.NOT_HAM or (role != "junk" and role == names.role_of([os.path.basename(mailbox)])):
        return None
    label = next(label for label in labels if names.role_of([label]) == role)
    reason = f"labelled {label} by Gmail, so it is not used as ham"
    # A sender can write this header too, but only below the receiver's lines.
    if role != "sent" or _RECEIVED.search(raw, 0, field.start()):
        return Skip(source, reason)
    sent = SentSkip(source, reason)
    sent.header = raw[:end]
    return sent
