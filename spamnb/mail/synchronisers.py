"""The headers that mbsync and OfflineIMAP add to a message, to find their own uploads again."""

from spamnb.mail import headers

MARKS = headers.field_pattern(rb"x-tuid|x-offlineimap")


def without_marks(raw: bytes) -> bytes:
    """Return a message as it was before a synchroniser uploaded it."""
    end = headers.block_end(raw)
    return headers.without_fields(raw[:end], MARKS) + raw[end:]
