import os
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import compressed_rtf
import pytest
from asn1crypto.cms import ContentInfo
from made_files import WORD, attached, compound_file, docx, office, pdf, tnef, tnef_property, with_file, zipped
from reading import message, named, names, words
from support import HAM, PHISH, SPAM, mail, multipart, run

from spamnb import Classifier
from spamnb.errors import SpamnbError
from spamnb.mail.attachments import helper

LINK = "https://pay.evil.example/now"
RELATIONS = f'<Relationships><Relationship Target="{LINK}" TargetMode="External"/></Relationships>'
INVITATION = f"BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nDTSTART:never\r\nSUMMARY:wi\r\n n\\ncash\r\nURL:{LINK}\r\n"
FILES = {
    "pdf": pdf("win cash", LINK),
    "html": f"<p>win cash<p hidden>no<form action={LINK}></form>",
    "xhtml": f"<meta http-equiv=refresh content='0; URL={LINK}'>win cash".encode("utf-16"),
    "svg": f"<svg><desc>no</desc><a xlink:href='{LINK}'><text>win</text><text>c<tspan>ash</tspan></text></a></svg>",
    "ics": INVITATION,
    "docx": docx(
        "<w:r><w:t>win ca</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>no</w:t></w:r><w:r><w:t>sh</w:t></w:r>"
        f'<w:r><w:instrText>HYPERLINK "{LINK}"</w:instrText></w:r>'
    ),
    "xlsx": office({"xl/sharedStrings.xml": "<a><si><t>win</t></si><si><t>cash</t></si></a>", "xl/a.rels": RELATIONS}),
    "pptx": office({"ppt/slides/slide1.xml": "<a><p><t>win cash</t></p></a>", "ppt/a.rels": RELATIONS}),
    "odt": zipped({"content.xml": f'<a xmlns:x="x"><p>win<s/><a x:href="{LINK}">cash</a></p></a>'}),
    "doc": compound_file({"WordDocument": b"\1\2" + f'win cash HYPERLINK "{LINK}"'.encode("utf-16-le")}),
    "eml": mail(f"<a href={LINK}>cash</a>", "win", "text/html"),
}


@pytest.mark.parametrize("extension", FILES)
def test_text_and_links(extension):
    raw = with_file(FILES[extension], f"a.{extension}")
    assert named(raw, "attachment word") == {"win", "cash"}
    assert "pay.evil.example" in named(raw, "link host")
    assert words(raw) == ["enclosed"]
    assert not named(raw, "attachment word", version=1) | named(raw, "link host", version=1)


@pytest.mark.parametrize("content", [FILES["pdf"], FILES["docx"], "{\\rtf1{\\fonttbl Arial;}win \\'63ash}"])
def test_a_file_is_known_by_its_content(content):
    assert named(with_file(content, "a.bin"), "attachment word") == {"win", "cash"}


def test_an_invitation_beside_its_text():
    raw = multipart("alternative", "\nhello", f"Content-Type: text/calendar\n\n{INVITATION}")
    assert (words(raw), named(raw, "attachment word")) == (["hello"], {"win", "cash"})


def test_a_lone_attachment_is_the_message():
    assert words(multipart("mixed", "\n ", attached(FILES["pdf"], "a.pdf"))) == ["win", "cash"]


def signed(entity):
    inside = {"content_type": "data", "content": entity}
    content = {"version": "v1", "digest_algorithms": [], "encap_content_info": inside, "signer_infos": []}
    return ContentInfo({"content_type": "signed_data", "content": content}).dump()


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("x-pkcs7-mime", signed(b"Content-Type: text/html\r\n\r\n<b>win</b> cash")),
        ("ms-tnef", tnef(tnef_property(0x1013, b"<p>win cash<p hidden>no"))),
        ("ms-tnef", tnef(tnef_property(0x1009, compressed_rtf.compress(b"{\\rtf1 win \\b cash}", compressed=True)))),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_wrapped_body_is_the_body(kind, content, version):
    raw = multipart("mixed", attached(content, "a", f"application/{kind}"))
    assert named(raw, "word", version) == {"hello", "win", "cash"}


def test_a_file_inside_winmail_dat():
    file = (2, 0x00069002, bytes(14)), (2, 0x00018010, b"a.pdf\0"), (2, 0x0006800F, FILES["pdf"])
    raw = with_file(tnef(*file), "winmail.dat", "application/ms-tnef")
    assert names(raw) >= {"attachment word: cash", "attachment type: .pdf"}


def flate_bomb():
    packer = zlib.compressobj()
    first = packer.compress(b" " * 10**6) + packer.flush(zlib.Z_FULL_FLUSH)
    return first + (packer.compress(b" " * 10**6) + packer.flush(zlib.Z_FULL_FLUSH)) * 2_000


LOCKED = f"/Encrypt<</Filter/Standard/V 1/R 2/P -1/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"
ENDLESS = tnef((1, 0x00069003, struct.pack("<I", 2**32 - 1)))


@pytest.mark.parametrize(
    ("content", "fact"),
    [
        (b"%PDF-1.4 and no more", "broken PDF"),
        (pdf("secret", trailer=LOCKED), "encrypted PDF"),
        (pdf(stream=flate_bomb()), "PDF too costly to read"),
        (ENDLESS, "winmail.dat too costly to read"),
        (FILES["docx"][:99], "broken Office or zip file"),
        (compound_file({"EncryptedPackage": b"x"}), "encrypted Office file"),
        (office({"word/vbaProject.bin": ""}), "Office file with macros"),
        (zipped({"a.pdf.EXE": ""}), "zip file that holds .exe"),
        (zipped({"a": ""}).replace(b"\x14\0\0\0\x08\0", b"\x14\0\1\0\x08\0"), "encrypted zip file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_a_feature_and_spoils_nothing_after_it(content, fact):
    assert named(with_file(content, "a"), "attachment") == {fact}
    assert message(with_file(FILES["pdf"], "a")).attached.text == "win cash"


def test_an_entity_reads_no_file(tmp_path):
    (tmp_path / "secret").write_text("secret")
    xml = f'<!DOCTYPE d [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]><w:d {WORD}><w:t>win &e;</w:t></w:d>'
    assert named(with_file(office({"word/document.xml": xml}), "a.docx"), "attachment word") == {"win"}


def test_threads_get_their_own_answers():
    def text(number):
        return message(with_file(pdf(f"n{number}"), "a")).attached.text

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(text, range(30))) == [f"n{number}" for number in range(30)]


def test_a_missing_reader_is_never_silent(tmp_path, monkeypatch):
    (tmp_path / "pypdfium2.py").write_text("raise ImportError('no pypdfium2')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(helper._idle, os.getpid(), [])
    with pytest.raises(SpamnbError, match="no pypdfium2"):
        message(with_file(FILES["pdf"], "a"))


def test_a_harmless_attachment_does_not_outvote_the_body():
    # The model has seen both ham and spam in attachments, so their words have a say.
    with_files = [with_file(message(path.read_bytes()).text, "a.txt") for path in HAM]
    ham, spam = ([path.read_bytes() for path in paths] for paths in (HAM, SPAM))
    classifier = Classifier().train(
        [*ham, *with_files], [*spam, *(with_file(message(raw).text, "a.txt") for raw in spam)]
    )
    head, _, text = PHISH.read_bytes().partition(b"\n\n")
    harmless = attached(" ".join(message(path.read_bytes()).text for path in HAM), "a.txt", "text/plain")
    body = multipart("mixed", b"\n" + text, harmless).partition(b"Content-Type:")[2]
    head = b"".join(line + b"\n" for line in head.split(b"\n") if not line.startswith(b"Content-"))
    assert classifier.classify(head + b"Content-Type:" + body).label == "spam"


def test_simple_mail_imports_no_reader():
    code = (
        "import sys; from spamnb.text.extractor import Extractor; from spamnb.mail.email import Email\n"
        "assert not Extractor(2, 'mail').extract([Email(sys.stdin.buffer.read())])[1]\n"
        "print({'tinycss2', 'publicsuffixlist', 'subprocess', 'email'} & set(sys.modules))"
    )
    page = "<style>a:hover,.b p{color:red} p{color:#333}</style><p style='font-family:\"A\"'><a href=//example.org>x"
    assert run(sys.executable, "-c", code, stdin=mail(page, kind="text/html")).out == "set()\n"
