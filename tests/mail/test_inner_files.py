import base64
import bz2
import gzip
import io
import lzma
import tarfile
from urllib.parse import quote

import pypdfium2
import pytest
from made_files import attached, docx, office, pdf, with_file, zipped
from reading import message, named, words
from support import multipart

from spamnb import limits

LINK = "https://pay.evil.example/now"
PAGE = f"<html><p>win cash<form action={LINK}></form>".encode()


def tarred(name, content):
    data, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.size = len(content)
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def invitation(line):
    folded = "\r\n ".join(line[start : start + 70] for start in range(0, len(line), 70))
    return f"BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\n{folded}\r\nEND:VEVENT\r\n"


def inline(content, parameters):
    return invitation(f"ATTACH;{parameters};ENCODING=BASE64;VALUE=BINARY:{base64.b64encode(content).decode()}")


def pdf_with(content):
    document, data = pypdfium2.PdfDocument.new(), io.BytesIO()
    document.new_page(99, 99)
    document.new_attachment("a.html").set_data(content)
    document.save(data)
    return data.getvalue()


HOLDERS = {
    "a page in a folder": zipped({"a/b.HTM": PAGE, "__MACOSX/a/._b.HTM": "no"}),
    "a page with no extension": zipped({"a": PAGE}),
    "a page in UTF-16": zipped({"a.html": PAGE.decode().encode("utf-16")}),
    "a PDF": zipped({"a.pdf": pdf("win cash", LINK)}),
    "a Word file": zipped({"a.docx": docx(f'<w:t>win cash</w:t><w:instrText>HYPERLINK "{LINK}"</w:instrText>')}),
    "a mail": zipped({"a.eml": b"From: a@b.example\r\nContent-Type: text/html\r\n\r\n" + PAGE}),
    "a zip in a zip": zipped({"a.zip": zipped({"a.svg": PAGE})}),
    "a zip that poses as a Word file": office({"a.html": PAGE}),
    "behind decoys": zipped({**{f"{n}.txt": " " * 999 for n in range(200)}, "z.html": PAGE}),
    "behind a bomb": zipped({"a.html": "<!-- -->" * 2_000_000 + "<!--", "b.html": PAGE}),
    "after padding": zipped({"a.html": b"<!--" + b"no " * 900_000 + b"-->" + PAGE}),
    "between blanks": zipped({"a.html": b" " * 2_000_000 + PAGE + b"\n" * 2_000_000}),
    "gzip": gzip.compress(PAGE),
    "bzip2": bz2.compress(PAGE),
    "tar": tarred("a.html", PAGE),
    "tar and xz": lzma.compress(tarred("a.html", PAGE), preset=0),
    "an invitation, by type": inline(PAGE[6:], "FMTTYPE=text/html"),
    "an invitation, by name": inline(PAGE[6:], 'X-APPLE-FILENAME="a:b.html"'),
    "a zip in an invitation": inline(zipped({"a.html": PAGE}), "FMTTYPE=application/zip"),
    "a data URL in an invitation": invitation(f"ATTACH:data:text/html,{quote(PAGE)}"),
    "an invitation in a zip": zipped({"a.ics": inline(PAGE, "X-FILENAME=a.html")}),
    "a page in a PDF": pdf_with(PAGE),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_file_inside_another_is_read(holder):
    raw = with_file(HOLDERS[holder], "a.bin")
    assert named(raw, "attachment word") == {"win", "cash"}
    assert "pay.evil.example" in named(raw, "link host")
    assert words(raw) == ["enclosed"]


def test_a_damaged_member_spoils_no_other():
    damaged = zipped({"a.html": "first page " * 9, "b.html": PAGE}).replace(b"PK\3\4", b"PK\3\4\x14\0", 1)
    assert named(with_file(damaged[:8] + damaged[10:], "a.zip"), "attachment word") >= {"win", "cash"}


def test_all_archives_of_a_message_share_one_allowance(monkeypatch):
    monkeypatch.setattr(limits, "ATTACHMENT_CHARACTERS", 10 * limits.MB)
    bomb = zipped({"a.html": "<p>" + "word " * 200_000})
    found = message(multipart("mixed", "\nhello", *[attached(bomb, "a.zip")] * 8)).attached
    assert limits.UNPACKED_BYTES / 2 < len(found.text) < limits.UNPACKED_BYTES + 10 * len(bomb)
    assert "Office or zip file too costly to read" in found.facts


def test_archives_nested_past_the_limit_are_an_excess():
    content = zipped({"a.html": PAGE})
    for _ in range(9):
        content = zipped({"a.zip": content})
    assert message(with_file(content, "a.zip")).excesses == {"mail in mail"}
