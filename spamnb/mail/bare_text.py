"""Whether what a front end was given is mail or bare text, and the bytes that say so to the engine.

The engine reads whatever begins with headers as mail. Text that it would misread gets a mark before
it, and so a digest of its own: one digest never stands for two readings. All else stays as it came.
"""

import codecs
from collections.abc import Callable

from spamnb.mail import lazy
from spamnb.mail.canonical import canonical, digest
from spamnb.mail.headers import DATED_ENVELOPE, FIELD_NAME, block_end, split

# A line that is no header, opens no HTML and holds no token. It is part of digests, so it can never change.
MARK = b"\0\n\n"

# Mail's headers have a hyphen in their names, but for these, from RFC 5322, Netnews, MH and common
# mail programs. Any other name, such as 'Message' or 'Phone', is a form's.
_MAIL_NAME = (
    rb"(?:\w++-[!-9;-~]++|from|to|cc|bcc|date|subject|sender|received|references|status|lines|path|newsgroups|xref"
    rb"|organi[sz]ation|precedence|importance|priority|sensitivity|autocrypt|replied|forwarded|resent|approved|distribution)"
)
_MAIL_FIELD = _MAIL_NAME + rb"[ \t]*:[^\n]*+\n(?>[ \t][^\n]*+\n)*+"
# What only mail software writes. 'Received: your payment' is not.
_SOFTWARE_FIELD = (
    rb"(?:received:\s*+(?:from\s|by\s|\()|message-id:[^\n]*[<@]|content-type:\s*+\w+/"
    rb"|(?:return-path|delivered-to|mime-version|content-transfer-encoding):)"
)
# The top decides, because the receiver writes it: the server's Received, or the form's own labels.
# A sender's lines come below, and so cannot turn one into the other.
_WRITTEN_BY_SOFTWARE = lazy.pattern(
    rb"(?i)(?:" + DATED_ENVELOPE + rb")?(?:" + _MAIL_FIELD + rb"){0,200}?" + _SOFTWARE_FIELD
)
_MAIL_FIELDS_ONLY = lazy.pattern(rb"(?i)(?>" + _MAIL_FIELD + rb")++")
_ADDRESSED = lazy.pattern(rb"(?im)^(?:from|to)[ \t]*:[^\n]*@")
_FIELD_OR_ENVELOPE = lazy.pattern(rb"[\r\n]*+(?:" + FIELD_NAME + rb"|From |\xff\xfe|\xfe\xff)")
_HTML = lazy.pattern(rb"(?i)<(?:!doctype html|html)\b")


def read_as(raw: bytes, kind: str = "auto") -> bytes:
    """Return the bytes that make the engine read `raw` as 'mail', as 'text', or with 'auto' as what it looks like."""
    if kind not in ("auto", "mail", "text"):
        raise ValueError("input must be 'auto', 'mail' or 'text'")
    if kind == "text":
        return _as_text(raw)
    if kind == "mail" or not _may_have_headers(raw) or _WRITTEN_BY_SOFTWARE.match(raw):
        return raw
    message = canonical(raw)
    return MARK + message if _has_headers(message) and not _is_mail(message) else raw


def as_learned(message: bytes, is_learned: Callable[[bytes], bool]) -> bytes:
    """A canonical message in the form under whose digest a model holds it.

    0.1.0 marked nothing. What it learned must be moved or unlearned as it was then read, or the counts would drift.
    """
    if not message.startswith(MARK) or is_learned(digest(message)):
        return message
    unmarked = canonical(message[len(MARK) :])
    return unmarked if is_learned(digest(unmarked)) else message


def _as_text(raw: bytes) -> bytes:
    if not (_may_have_headers(raw) or _HTML.search(raw)):
        return raw
    is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = raw.decode("utf-16", "replace").encode() if is_utf16 else raw.removeprefix(codecs.BOM_UTF8)
    marked, message = canonical(MARK + text.lstrip(b"\r\n")), canonical(raw)
    # Unmarked, it would lose any line that looks like a mailbox's, such as 'X-Spam: ...'.
    is_whole = marked == MARK + message
    return raw if is_whole and not _has_headers(message) and not _HTML.search(message) else marked


def _may_have_headers(raw: bytes) -> bool:
    return _FIELD_OR_ENVELOPE.match(raw, len(codecs.BOM_UTF8) * raw.startswith(codecs.BOM_UTF8)) is not None


def _has_headers(message: bytes) -> bool:
    """As the engine sees it. Bare text may have a Subject."""
    return any(name != b"subject" for name, _ in split(message)[0])


def _is_mail(message: bytes) -> bool:
    if _WRITTEN_BY_SOFTWARE.match(message):
        return True
    # Typed by hand: only mail's headers, an address, and then a body.
    end = block_end(message)
    return bool(
        end < len(message) and _MAIL_FIELDS_ONLY.fullmatch(message, 0, end) and _ADDRESSED.search(message, 0, end)
    )
