"""Chooses the files to read from an archive, an invitation or a PDF, and unpacks only so much of them."""

import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, NamedTuple

from spamnb import limits
from spamnb.mail import formats
from spamnb.mail.attachments.opened import File

# The most that is unpacked of all files together. `Opened.within` then cuts it to what the message has room for.
MOST_BYTES = 8 * limits.MB
_EXAMINED = 100
_START_BYTES = 2_048
_CUTTABLE = (formats.HTML, formats.MAIL, formats.TEXT)
_BLOCK_BYTES = 512


class Member(NamedTuple):
    """A file that is not yet unpacked."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]


def in_memory(name: str, content: bytes) -> Member:
    """A member whose content is already at hand."""
    return Member(name, len(content), lambda: io.BytesIO(content))


def readable(members: Iterable[Member]) -> list[File]:
    """The files of formats that we read. Pages come first, and then the largest, so that decoys hide nothing."""
    # macOS adds a file of attributes for each real one, under the same extension.
    real = (member for member in members if not member.name.rpartition("/")[2].startswith("._"))
    found = []
    for member in sorted(real, key=_priority)[:_EXAMINED]:
        if kind := formats.recognise_file(member.name, _unpack(member, _START_BYTES)):
            found.append((member, kind))
    files, left = [], MOST_BYTES
    chosen = sorted(found[: limits.ARCHIVE_FILES], key=lambda entry: entry[0].size)
    for place, (member, kind) in enumerate(chosen):
        content = _unpack(member, left // (len(chosen) - place))
        left -= len(content)
        if kind in _CUTTABLE and len(content) > limits.UNPACKED_BYTES // limits.ARCHIVE_FILES:
            content = _without_blank_blocks(content)
        files.append(File(member.name.rpartition("/")[2], content, can_be_cut=kind in _CUTTABLE))
    return files


def _priority(member: Member) -> tuple[bool, bool, int]:
    kind = formats.recognise_file(member.name, b"")
    return kind != formats.HTML, not kind, -member.size


def _without_blank_blocks(content: bytes) -> bytes:
    """Blanks must not push a page's text past the limit. A regular expression would take too long over megabytes."""
    blocks = (content[start : start + _BLOCK_BYTES] for start in range(0, len(content), _BLOCK_BYTES))
    return b"".join(b" " if block.isspace() else block for block in blocks)


def _unpack(member: Member, most: int) -> bytes:
    """The start of a file; nothing if it is damaged, which must not cost the others their reading."""
    with suppress(Exception), member.open() as stream:  # Each decompressor raises its own kinds.
        return stream.read(most)
    return b""
