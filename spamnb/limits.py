"""Bounds on hostile input, set above what real mail needs. docs/sources.md lists them for users."""

from spamnb.errors import LimitError

MB = 1024 * 1024

# Past these, a message is refused.
MESSAGE_BYTES = 100 * MB
HEADER_BYTES = MB // 2
MIME_DEPTH = 30
MIME_PARTS = 1_000
MIME_LINES = 1_500_000
# The parser tries every enclosing boundary on every line.
MIME_LINES_TIMES_DEPTH = 8_000_000
HTML_CHARACTERS = 10 * MB
HTML_TAGS = 200_000

# Past these, the rest is left unread and the message is still scored.
HEADER_VALUE_BYTES = 8_192
PART_LINES = 200_000
TEXT_CHARACTERS = 500_000
LINKS = 2_000

# A compressed file may grow to EXPANSION times its size, and always to MESSAGE_BYTES.
EXPANSION = 200
ARCHIVE_DEPTH = 3
# Each message in it counts as this much more, since even a tiny one takes time to score.
MESSAGE_OVERHEAD_BYTES = 2_000

MESSAGE_TOO_LARGE = f"it is over the limit of {MESSAGE_BYTES // MB} MB for a message"


def check_message_size(size: int) -> None:
    if size > MESSAGE_BYTES:
        raise LimitError(MESSAGE_TOO_LARGE)
