"""What a calendar shows of an invitation (RFC 5545)."""

import binascii
import re
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote_to_bytes

from icalendar.parser import Contentline

from spamnb.mail.attachments import members
from spamnb.mail.attachments.opened import Opened, entity
from spamnb.mail.charsets import decode

_SHOWN = ("SUMMARY", "DESCRIPTION", "LOCATION", "COMMENT")
_LINKED = ("URL", "ATTACH", "CONFERENCE")
_WANTED = re.compile(rf"(?im)^(?:{'|'.join(_SHOWN + _LINKED)}|X-ALT-DESC|ORGANIZER)[;:][^\r\n]*+")
_FOLD = re.compile(rb"(?:\r?\n)++[ \t]")
# A file inside the invitation, in Base64 or as a data URL. The library would take long over so long a line.
_FILE = re.compile(r"""(?i)ATTACH((?>[^:"]++|"[^"]*+")*+):(?:data:([^,]*+),)?""")
_FILE_NAME = re.compile(r"""(?i)(?:FILENAME|LABEL)="?([^";]*+)""")
_PAGE_TYPE = re.compile(r"(?i)text/html|xhtml\+xml|svg\+xml")
# Dozens of events; an exported calendar of years is read no further.
_LINES, _CHARACTERS = 1_000, 100_000


def read(content: bytes) -> Opened:
    """Read an invitation's texts and links, and take out the readable files that are attached to it."""
    texts, links, pages, files = [], [], [], []
    left = _CHARACTERS
    # Line by line, so that one bad date or time zone costs nothing else.
    for line in islice(_WANTED.finditer(decode(_FOLD.sub(b"", content))), _LINES):
        if (file := _FILE.match(line[0])) and (file[2] is not None or "ENCODING=" in file[1].upper()):
            with suppress(ValueError):
                files.append(_attached(file))
            continue
        # No line takes more than half of what is left, so that a long one cannot crowd out the rest.
        start = line[0][: left // 2]
        left -= len(start)
        try:
            name, parameters, value = Contentline(start).parts()  # type: ignore[no-untyped-call]
        except ValueError:
            continue
        name, value = name.upper(), value.replace("\\n", "\n").replace("\\N", "\n")
        if name == "X-ALT-DESC" or (name == "DESCRIPTION" and "</" in value):
            pages.append(entity("text/html; charset=utf-8", value.encode(errors="replace")))
        elif name in _SHOWN:
            texts.append(value)
        elif name == "ORGANIZER":
            texts.append(str(parameters.get("CN", "")))
        elif name in _LINKED:
            links.append(value)
    return Opened("\n".join(texts), links, entities=pages, files=members.readable(files))


def _attached(line: re.Match[str]) -> members.Member:
    parameters, data_type, data = line[1], line[2], line.string[line.end() :]
    is_base64 = data_type is None or data_type.lower().endswith("base64")
    content = binascii.a2b_base64(data.encode("ascii", "ignore") + b"==") if is_base64 else unquote_to_bytes(data)
    name = named[1] if (named := _FILE_NAME.search(parameters)) else ""
    if "." not in name and "text/plain" in (data_type or parameters).lower():
        name += ".txt"
    elif _PAGE_TYPE.search(data_type or parameters) and not name.lower().endswith((".html", ".htm", ".svg")):
        name += ".html"
    return members.in_memory(name, content)
