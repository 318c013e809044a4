"""The text and links of a PDF's first pages. This build of PDFium has no JavaScript engine."""

import ctypes
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from spamnb import limits
from spamnb.mail.attachments import members
from spamnb.mail.attachments.opened import File, Opened

# A lure is on the first page; a long report costs no more than a short one.
_PAGES = 5


def read(content: bytes) -> Opened:
    """Read a PDF, and take out the readable files that are attached to it."""
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError:
        if pdfium.FPDF_GetLastError() in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            return Opened(facts=["encrypted PDF"])
        raise
    try:
        pages = [document[number] for number in range(min(len(document), _PAGES))]
        text = "\n".join(page.get_textpage().get_text_bounded() for page in pages)
        links = [link for page in pages for link in _links(document, page)]
        facts = {
            "PDF of one page": len(document) == 1,
            "PDF without text": not text.strip(),
            "PDF with a script": pdfium.FPDFDoc_GetJavaScriptActionCount(document) > 0,
            "PDF with a file inside": document.count_attachments() > 0,
        }
        return Opened(text, links, [fact for fact, holds in facts.items() if holds], files=_files(document))
    finally:
        document.close()


def _files(document: Any) -> list[File]:
    found = []
    for number in range(min(document.count_attachments(), limits.ARCHIVE_FILES)):
        with suppress(pypdfium2.PdfiumError):
            attachment = document.get_attachment(number)
            found.append(members.in_memory(attachment.get_name(), bytes(attachment.get_data())))
    return members.readable(found)


def _links(document: Any, page: Any) -> Iterator[str]:
    place, link = ctypes.c_int(0), pdfium.FPDF_LINK()
    while pdfium.FPDFLink_Enumerate(page, place, link):
        target = ctypes.create_string_buffer(limits.HEADER_VALUE_BYTES)
        action = pdfium.FPDFLink_GetAction(link)
        if action and pdfium.FPDFAction_GetURIPath(document, action, target, len(target)):
            yield target.value.decode(errors="replace")
