"""Recognises a bounce, and finds which message it returns. Anyone can write one, so the work is bounded."""

import html
from itertools import islice
from typing import NamedTuple

from spamnb import limits
from spamnb.mail import lazy, mime
from spamnb.mail.addresses import message_ids, values
from spamnb.mail.email import Email

# A bounce has its report and the returned header at the top, before any returned attachments.
_BODY_BYTES, _MOST_PARTS = 200_000, 20
_MOST_IDS, _MOST_ADDRESSES = 10, 50
_DAEMON = lazy.pattern(r"mailer.?daemon|post.?master|mail deliver|microsoftexchange")
_SUBJECT = lazy.pattern(
    r"\W*(?:undeliver|returned mail|failure notice|delayed mail|mail system error|warning: message"
    r"|(?:mail |message )?delivery (?:status|fail|has failed|notification|report|delayed)|there was an error sending"
    r"|unzustellbar|non remis|no se puede entregar|non recapitabile|onbestelbaar|ваше сообщение не дост|недостав)"
)
# A status code of RFC 3463 or RFC 5321, or the header of the returned message.
_REPORT = lazy.pattern(rb"(?im)\b[45]\.[0-7]\.\d{1,3}\b|\b5[05]\d\b|^[> \t]{0,8}(?:received|return-path|message-id):")
_QUOTED_ID = lazy.pattern(rb"(?i)message-id:\s{0,20}+(?:<([^<>\s]{1,998}+)>|([^<>\s]{1,998}+))")
_RECIPIENT_LINE = lazy.pattern(
    rb"(?im)^[> \t]{0,8}+(?:(?:final|original)-recipient|(?:resent-)?(?:to|b?cc)):.*+(?>\n[ \t].*+){0,20}+"
)
# Some servers leave the angle brackets of an address or a Message-ID unescaped.
_TAG = lazy.pattern(rb"</?[A-Za-z]++(?:[\s/][^<>]{0,500}+)?>")
_ADDRESS = lazy.pattern(rb"(?<![\w.+=%'-])[\w.+=%'-]{1,64}+@[\w.-]{1,255}+")


class Returned(NamedTuple):
    """What a bounce says of the message that it returns. The likeliest come first."""

    message_ids: list[bytes]
    recipients: list[str]


def returned_by(email: Email) -> Returned | None:
    """What the message returns; None unless it looks like a bounce."""
    is_report = "delivery-status" in _lower(email, b"content-type")
    signs = [
        bool(_DAEMON.search(_lower(email, b"from"))),
        bool(_SUBJECT.match(email.header_text(b"subject").lower())),
        bool(values(email.headers, b"x-failed-recipients")),
    ]
    if not (is_report or any(signs)):
        return None
    text = _text(email)
    # Spam borrows a bounce's subject, or its empty envelope sender, so no one sign is enough.
    signs += ["<>" in (email.envelope.sender, _lower(email, b"return-path").strip()), bool(_REPORT.search(text))]
    if not is_report and sum(signs) < 2:
        return None
    answered = message_ids(email.headers, b"in-reply-to")[:1] + message_ids(email.headers, b"references")[-1:]
    quoted = [found[1] or found[2] for found in islice(_QUOTED_ID.finditer(text), _MOST_IDS)]
    named = b"\n".join([_lower(email, b"x-failed-recipients").encode(), *_RECIPIENT_LINE.findall(text), text])
    found = islice(_ADDRESS.finditer(named), 10 * _MOST_ADDRESSES)
    recipients = dict.fromkeys(address[0].decode().lower().rstrip(".") for address in found)
    return Returned(list(dict.fromkeys(answered + quoted))[:_MOST_IDS], list(recipients)[:_MOST_ADDRESSES])


def _lower(email: Email, name: bytes) -> str:
    first = next(iter(values(email.headers, name)), b"")
    return first[: limits.HEADER_VALUE_BYTES].decode(errors="replace").lower()


def _text(email: Email) -> bytes:
    """The top of the body, with transfer encodings undone. A part of a picture or the like is left out."""
    fields, body = email.headers_and_body
    parts = islice(mime.leaves(mime.parse_tree(fields, body[:_BODY_BYTES], set())), _MOST_PARTS)
    return b"\n".join(
        _without_markup(part.content()) if part.kind == "text/html" else part.content()
        for part in parts
        if part.kind.startswith(("text/", "message/", "multipart/"))
    )


def _without_markup(page: bytes) -> bytes:
    return html.unescape(_TAG.sub(b"\n", page).decode("latin-1")).encode("latin-1", "replace").replace(b"\xa0", b" ")
