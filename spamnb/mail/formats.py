"""What kind of thing a part is. Senders mislabel files, so their first bytes count for most."""

import re

from spamnb.mail import lazy
from spamnb.mail.parts import Part

# These three are read as parts are; the rest each have a reader in `attachments`.
TEXT, HTML, MAIL = "plain", "html", "mail"

_WRAPPERS = frozenset(
    ("application/pkcs7-mime", "application/x-pkcs7-mime", "application/ms-tnef", "application/vnd.ms-tnef")
)
# From each format's specification. A PDF's mark may stand anywhere in its first kilobyte.
_SIGNATURES = lazy.pattern(
    rb"(?P<zip>PK\x03\x04)|(?P<ole>\xd0\xcf\x11\xe0)|(?P<tnef>\x78\x9f\x3e\x22)|(?P<rtf>\{\\rt)"
    rb"|(?P<smime>\x30.{1,5}\x06[\x09\x0b]\x2a\x86\x48\x86\xf7\x0d\x01)"
    rb"|(?P<calendar>(?:\xef\xbb\xbf)?\s*+(?i:BEGIN:VCALENDAR))"
    rb"|(?P<archive>\x1f\x8b\x08|BZh\d1AY&SY|\xfd7zXZ\0|.{257}ustar[ \0])|(?P<pdf>.{0,1024}?%PDF-)",
    re.DOTALL,
)
_PAGE_START = lazy.pattern(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<\?xml[^>]*+>\s*+)?<(?:!doctype (?:html|svg)|html|head|body|script|meta|form|svg)\b",
    re.I,
)
_BY_EXTENSION = {
    **dict.fromkeys(("htm", "html", "shtm", "shtml", "xht", "xhtml", "hta", "svg"), HTML),
    **dict.fromkeys(("eml", "mht", "mhtml"), MAIL),
    **dict.fromkeys(("docx", "xlsx", "pptx", "odt", "zip"), "zip"),
    "pdf": "pdf",
    "ics": "calendar",
    "txt": TEXT,
    # A Windows shortcut to a web address.
    "url": TEXT,
}
_BY_TYPE = {
    **dict.fromkeys(("text/html", "image/svg+xml", "application/xhtml+xml"), HTML),
    **dict.fromkeys(("application/pkcs7-mime", "application/x-pkcs7-mime"), "smime"),
    "application/pdf": "pdf",
    "text/calendar": "calendar",
}


def is_shown_as_text(part: Part) -> bool:
    """Whether a mail reader shows this part as text of the body."""
    # A multipart whose boundary never came is a leaf, and readers show what it holds.
    if part.kind.startswith("multipart/"):
        return True
    return part.kind.startswith("text/") and part.kind != "text/calendar" and not part.is_attachment


def is_invitation(part: Part) -> bool:
    """Whether this part is a calendar invitation that stands in the body."""
    return part.kind == "text/calendar" and not part.is_attachment


def wraps_the_body(part: Part) -> bool:
    """Whether this is signed S/MIME or winmail.dat, whose content a reader shows as the message itself."""
    return part.kind in _WRAPPERS


def may_hold_text(part: Part) -> bool:
    """Whether a part is worth decoding, which pictures, sound and signatures are not."""
    if part.kind.startswith(("image/", "audio/", "video/", "message/")) or part.kind.endswith("-signature"):
        return part.kind in _BY_TYPE or part.extension() in _BY_EXTENSION
    return True


def recognise(part: Part, content: bytes) -> str:
    """The format of a part's content; '' if it is none that we read."""
    named = _BY_EXTENSION.get(part.extension()) or _BY_TYPE.get(part.kind, "")
    return _by_content(named or (TEXT if part.kind.startswith("text/") else ""), content)


def recognise_file(name: str, start: bytes) -> str:
    """The format of a file inside another, by its name and first bytes; '' if it is none that we read."""
    return _by_content(_BY_EXTENSION.get(name.rpartition(".")[2].strip().lower(), ""), start)


def _by_content(named: str, content: bytes) -> str:
    # A browser shows a page, whatever its first bytes mimic.
    if named != HTML and (signature := _SIGNATURES.match(content)):
        return signature.lastgroup or ""
    return named or (HTML if _PAGE_START.match(content) else "")
