"""Limits on hostile input, set above what real mail needs.

docs/internals/reading.md and docs/reference/sources.md list them.
"""

from spamnb.errors import LimitError

MB = 1024 * 1024

# Only sheer size is refused. Gmail and Outlook take at most 50 MB.
MESSAGE_BYTES = 100 * MB

# Past these, a message is still read, and the excess is a feature. No mail of the public corpora comes near them.
HEADER_BYTES = MB // 2
HEADERS = 200
MIME_DEPTH = 30
MIME_PARTS = 1_000
HTML_CHARACTERS = 10 * MB
HTML_TAGS = 40_000
CSS_CHARACTERS = 200_000

# Past these, the rest is left unread. The benchmarks hostile.py and small_hostile.py show what each costs.
HEADER_VALUE_BYTES = 8_192
TEXT_CHARACTERS = 500_000
PART_BYTES = 12 * MB
LINKS = 2_000
READ_PARTS = 5_000
ATTACHMENTS = 20
ATTACHMENT_BYTES = 25 * MB
ATTACHMENT_CHARACTERS = 20_000
# Mail or files inside one another.
ATTACHMENT_DEPTH = 5
# What a message's files may unpack to, beyond their own size; and how many files are read from one archive.
UNPACKED_BYTES = MB // 2
ARCHIVE_FILES = 10
# Of processor time: to read one attachment; and for all of a message's, with the helper's start and its imports.
ATTACHMENT_SECONDS = 0.25
ALL_ATTACHMENTS_SECONDS = 0.4
ATTACHMENT_MEMORY_BYTES = 200 * MB

# The budget for reading one message of up to 1 MB, whatever the work is: processor time, and growth of memory.
# Each further megabyte adds a share of both.
READING_SECONDS, READING_MEMORY_BYTES = 0.65, 150 * MB
_SHARE_A_MEGABYTE = 0.1
PAST_THE_BUDGET = "time or memory to read it"
# Processor time to compare a sender with the lists. A header of ordinary size cannot come near it.
SENDER_SECONDS, ORDINARY_HEADER_BYTES = 0.15, 32_000

# A compressed file may grow to EXPANSION times its size, and always to MESSAGE_BYTES.
EXPANSION = 200
ARCHIVE_DEPTH = 3
# Each message in it counts as this much more, since even a tiny one takes time to score.
MESSAGE_OVERHEAD_BYTES = 2_000

MESSAGE_TOO_LARGE = f"it is over the limit of {MESSAGE_BYTES // MB} MB for a message"


def reading_budget(size: int) -> tuple[float, int]:
    """The seconds of processor time, and the bytes of memory, that reading a message of this size may take."""
    scale = 1 + _SHARE_A_MEGABYTE * max(size / MB - 1, 0)
    return READING_SECONDS * scale, int(READING_MEMORY_BYTES * scale)


def check_message_size(size: int) -> None:
    """Refuse a message that is too large to be read at all."""
    if size > MESSAGE_BYTES:
        raise LimitError(MESSAGE_TOO_LARGE)
