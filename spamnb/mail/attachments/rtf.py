"""The text of an RTF file. Its links come out in the text."""

from striprtf.striprtf import rtf_to_text

from spamnb.mail.attachments.opened import Opened

# The converter takes about a quarter of a second over this much.
_BYTES = 300_000


def read(content: bytes) -> Opened:
    """Read the text at the start of an RTF file."""
    return Opened(rtf_to_text(content[:_BYTES].decode("latin-1"), errors="replace"))  # type: ignore[no-untyped-call]
