"""What a calendar shows of an invitation (RFC 5545)."""

from icalendar.parser import Contentlines

from spamnb.mail.attachments.opened import Opened, entity
from spamnb.mail.charsets import decode

_SHOWN = ("SUMMARY", "DESCRIPTION", "LOCATION", "COMMENT")
# Dozens of events; an exported calendar of years is read no further.
_BYTES = 200_000


def read(content: bytes) -> Opened:
    texts, links, pages = [], [], []
    # Line by line, so that one bad date or time zone costs nothing else.
    lines = Contentlines.from_ical(decode(content[:_BYTES]))  # type: ignore[no-untyped-call]
    for line in filter(None, lines):
        try:
            name, parameters, value = line.parts()
        except ValueError:
            continue
        name, value = name.upper(), value.replace("\\n", "\n").replace("\\N", "\n")
        if name == "X-ALT-DESC" or (name == "DESCRIPTION" and "</" in value):
            pages.append(entity("text/html; charset=utf-8", value.encode(errors="replace")))
        elif name in _SHOWN:
            texts.append(value)
        elif name == "ORGANIZER":
            texts.append(str(parameters.get("CN", "")))
        elif name in ("URL", "ATTACH", "CONFERENCE") and "ENCODING" not in parameters:
            links.append(value)
    return Opened("\n".join(texts), links, entities=pages)
