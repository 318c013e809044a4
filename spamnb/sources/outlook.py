"""Converts an Outlook .msg file to ordinary mail."""

import base64
import re
from email.header import Header
from email.utils import format_datetime
from typing import TYPE_CHECKING
from urllib.parse import quote

from spamnb.errors import SourceError, how_to_install

if TYPE_CHECKING:
    from oxmsg import Message

# Fixed, so that one file always gives one digest. No base64 line begins with two hyphens.
_BOUNDARY = "outlook"
_MEDIA_TYPE = re.compile(r"(?!multipart/)[\w.+-]+/[\w.+-]+", re.ASCII)


def as_mail(content: bytes) -> bytes:
    """Return the MIME message that a .msg file's content stands for."""
    try:
        from oxmsg import Message
    except ImportError:
        raise SourceError(f"it is an Outlook message: {how_to_install('outlook')}") from None
    # [MS-OXMSG] names every stream of a message so.
    if "__substg1.0_".encode("utf-16-le") not in content:
        raise SourceError("it is an Office document, not an Outlook message")
    message = Message.load(content)
    html = message.html_body
    parts = [
        _part(
            f"text/{'html' if html else 'plain'}; charset=utf-8", (html or message.body or "").encode(errors="replace")
        )
    ]
    for file in message.attachments:
        if file.attached_by_value:
            kind = file.mime_type if _MEDIA_TYPE.fullmatch(file.mime_type or "") else "application/octet-stream"
            disposition = f"Content-Disposition: attachment; filename*=utf-8''{quote(file.file_name or '')}\n"
            parts.append(disposition + _part(kind or "", file.file_bytes or b""))
    body = parts[0]
    if len(parts) > 1:
        joined = "".join(f"--{_BOUNDARY}\n{part}" for part in parts)
        body = f"Content-Type: multipart/mixed; boundary={_BOUNDARY}\n\n{joined}--{_BOUNDARY}--\n"
    return (_header(message) + body).encode(errors="replace")


def _header(message: "Message") -> str:
    """Return the message's original header without its Content- fields, and add any basic field that it lacks."""
    original = message.properties.str_prop_value(0x007D) or ""  # PidTagTransportMessageHeaders
    fields = re.findall(
        r"(?m)^(?!(?i:content-))[!-9;-~]+:.*(?:\n[ \t].*)*", original.replace("\r", "").split("\n\n")[0]
    )
    present = {field.partition(":")[0].lower() for field in fields}
    known = {
        "From": message.sender,
        "To": ", ".join(recipient.email_address for recipient in message.recipients),
        "Date": message.sent_date and format_datetime(message.sent_date),
        "Subject": message.subject and Header(message.subject).encode(),
    }
    fields += [
        f"{name}: {' '.join(value.split())}" for name, value in known.items() if value and name.lower() not in present
    ]
    return "".join(f"{field}\n" for field in fields)


def _part(kind: str, content: bytes) -> str:
    return f"Content-Type: {kind}\nContent-Transfer-Encoding: base64\n\n{base64.encodebytes(content).decode()}"
