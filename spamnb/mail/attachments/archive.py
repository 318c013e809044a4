"""The readable files in a tar archive, or in a file that gzip, bzip2 or xz has compressed."""

import bz2
import io
import lzma
import re
import tarfile
import zlib
from contextlib import suppress
from itertools import islice

from spamnb.mail.attachments import members
from spamnb.mail.attachments.opened import Opened

_ENTRIES = 1_000
# RFC 1952: with this flag alone, the file's name follows the ten bytes of the header.
_GZIP_NAME = re.compile(rb"\x1f\x8b\x08\x08.{6}([^\0]*+)", re.DOTALL)


def read(content: bytes) -> Opened:
    """Take the readable files out of an archive."""
    data = _decompressed(content)
    if data[257:262] != b"ustar":
        name = named[1].decode("latin-1") if (named := _GZIP_NAME.match(content)) else ""
        return Opened(files=members.readable([members.in_memory(name, data)]))
    found = []
    # A large archive was cut short above, and its first files still count.
    with suppress(tarfile.TarError), tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for entry in islice(archive, _ENTRIES):
            if entry.isfile():
                found.append(members.in_memory(entry.name, data[entry.offset_data : entry.offset_data + entry.size]))
    return Opened(files=members.readable(found))


def _decompressed(content: bytes) -> bytes:
    if content.startswith(b"\x1f\x8b"):
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(content, members.MOST_BYTES)
    if content.startswith(b"BZh"):
        return bz2.BZ2Decompressor().decompress(content, members.MOST_BYTES)
    if content.startswith(b"\xfd7zXZ"):
        return lzma.LZMADecompressor().decompress(content, members.MOST_BYTES)
    return content
