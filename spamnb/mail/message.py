"""A message as its reader sees it."""

import re
from typing import NamedTuple

from spamnb import limits
from spamnb.mail import headers, mime
from spamnb.mail.charsets import decode, decode_header

# Strict, so that spam cannot hide behind a BEGIN line.
_ARMOUR = re.compile(
    r"-----BEGIN PGP [A-Z ]{7,17}-----\r?\n(?:\w+: .{0,80}\n){0,3}\s*+(?>[A-Za-z0-9+/=]{40,}+\s++)*+"
    r"(?:[A-Za-z0-9+/=]++\s++){0,2}-----END PGP [A-Z ]{7,17}-----"
)
_HTML_DOCUMENT = re.compile(r"\s*+<(?:!doctype html|html)\b", re.IGNORECASE)
# Tags that other filters put in the subject give the label away, as their headers do.
_FILTER_TAG = re.compile(r"[\[{(*]{1,9} ?(?:possible |suspected )?(?:spam|junk)\??(?: [\d.]{1,6})? ?[\]})*]+", re.I)


class Message(NamedTuple):
    headers: list[headers.Header]
    subject: str
    text: str
    links: list[tuple[str, str]]
    """HTML links, as (target, visible text)."""
    images: list[str]
    tags: set[str]
    hidden_characters: int
    parts: list[tuple[str, str, str]]
    """Each displayed part's (type, charset, file name)."""


def parse(message: bytes) -> Message:
    """Read a canonical message, be it mail or bare text."""
    fields, body = headers.split(message)
    texts: list[str] = []
    documents, parts = [], []
    for part in mime.displayed(mime.parse_tree(fields, body)):
        kind, charset = part.get_content_type(), part.get_content_charset("")
        declared = "content-type" in part
        if declared:
            parts.append((kind, charset, part.file_name()))
        if not _is_shown_as_text(part):
            continue
        if kind == "text/html":
            documents.append(decode(part.content()[: 2 * limits.HTML_CHARACTERS], charset))
        else:
            text = decode(_leading(part.content()), charset)
            (documents if not declared and _HTML_DOCUMENT.match(text) else texts).append(text)
    links, images, tags, hidden = [], [], set(), 0
    if documents:
        from spamnb.mail import html

        html.check_size(documents)
        for page in map(html.render, documents):
            texts.append(page.text)
            links += page.links
            images += page.images
            tags |= page.tags
            hidden += page.hidden_characters
    text = "\n".join(texts)[: limits.TEXT_CHARACTERS]
    if "-----BEGIN PGP" in text:
        text = _ARMOUR.sub("", text)
    subject = next((value for name, value in fields if name == b"subject"), b"")
    subject_text = _FILTER_TAG.sub("", decode_header(subject[: limits.HEADER_VALUE_BYTES]))
    return Message(fields, subject_text, text, links[: limits.LINKS], images[: limits.LINKS], tags, hidden, parts)


def _is_shown_as_text(part: mime.Part) -> bool:
    # A multipart whose boundary never came is a leaf, and readers show what it holds.
    if part.get_content_maintype() == "multipart":
        return True
    return part.get_content_maintype() == "text" and part.get_content_disposition() != "attachment"


def _leading(content: bytes) -> bytes:
    """As much as can be read, cut between lines so that no character is split."""
    most = 4 * limits.TEXT_CHARACTERS
    if len(content) <= most:
        return content
    content = content.lstrip()
    return content[: content.rfind(b"\n", most // 2, most) + 1 or most]
