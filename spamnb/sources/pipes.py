"""What comes through a pipe: lists of file names, and many messages where one was expected."""

import io
import os
import re
from itertools import islice

from spamnb.errors import SourceError
from spamnb.items import Label, Skip
from spamnb.sources import containers, formats, mbox
from spamnb.sources.request import STDIN, Source
from spamnb.sources.streams import open_standard_input

MAIL_START = re.compile(rb"[\w-]+:[ \t]")
# Enough to judge by, however long the input is.
_HEAD_BYTES, _NAMES_TRIED = 1 << 16, 20
_HEADING = rb'"?[\w -]{0,40}"?'
# A header row of any width that names a text column, above a row with the same separator.
_TABLE_HEADER = re.compile(
    rb'(?i)(?=[^\n,;\t]*+([,;\t]))(?:%(h)s\1)*?"?(?:text|message|body|content)"?(?:\1%(h)s)*+\r?\n[^\n]*?\1'
    % {b"h": _HEADING}
)


def misreading(piped: bytes) -> str:
    """If standard input looks like more than one message, say what it looks like and what to do; else return ''."""
    head = piped[:_HEAD_BYTES]
    if MAIL_START.match(head):
        return ""
    if mbox.is_mbox(head):
        is_several = len(list(islice(mbox.split(head, io.BytesIO(memoryview(piped)[len(head) :])), 2))) > 1
        return "an mbox of several messages: read each message with --many" if is_several else ""
    if containers.is_archive(head):
        return "an archive or compressed file: read its contents with --many"
    if formats.table_kind("", head) or has_table_header(head):
        return "a table: read each row with --many"
    names = _names(head)[:_NAMES_TRIED]
    # A mail program may have moved some of the files since they were listed.
    if names and 2 * sum(map(os.path.exists, names)) > len(names):
        return "a list of file names: read those files with --files-from -"
    return ""


def has_table_header(head: bytes) -> bool:
    """Return whether the bytes begin with a header row that names a text column."""
    return _TABLE_HEADER.match(formats.as_utf8(head)) is not None


def listed(listing: str, label: Label | None) -> tuple[list[Source], list[Skip]]:
    """Read a list of paths. Return the sources, and a Skip for each file that reading its folder would leave out."""
    with open_standard_input() if listing == STDIN else open(listing, "rb") as stream:
        written = _names(stream.read())
    # In a list that was typed, spaces around a name are seldom part of it.
    names = list(dict.fromkeys(name if os.path.exists(name) else name.strip() for name in written))
    if names and not any(map(os.path.exists, names)):
        raise SourceError(f"none of the files in the --files-from list exists. The first is {names[0][:200]!r}")
    # `find` names a folder and then what it holds.
    folders = {os.path.dirname(os.path.abspath(name)) for name in names}
    sources, skips = [], []
    for name in names:
        if os.path.abspath(name) in folders:
            continue
        if reason := containers.reason_to_skip(name):
            skips.append(Skip(name, reason))
        else:
            sources.append(Source(f"./{name}" if name == STDIN else name, label))
    return sources, skips


def _names(listing: bytes) -> list[str]:
    listing = formats.as_utf8(listing)
    names = listing.split(b"\0") if b"\0" in listing else listing.splitlines()
    return [os.fsdecode(name) for name in names if name.strip()]
