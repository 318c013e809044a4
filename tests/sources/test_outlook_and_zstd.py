import sys
from importlib import import_module

import pytest
from made_files import compound_file, outlook_message
from support import HAM, PHISH, as_mbox, scores, write

from spamnb.mail.canonical import canonical
from spamnb.mail.email import Email
from spamnb.mail.message import parse
from spamnb.sources.reader import read
from spamnb.sources.request import Source, TableOptions

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
SUBJECT, BODY, HTML, HEADERS, SENDER, CODE_PAGE = 0x0037, 0x1000, 0x1013, 0x007D, 0x0C1F, 0x3FDE
DRAFT = outlook_message({SUBJECT: "Prüfung", BODY: "plain words", SENDER: "ada@example.org"}, [("a b.txt", b"inside")])


def found(path):
    return list(read([Source(str(path))], TableOptions(), labelled=False))


def test_an_outlook_message_that_never_travelled(tmp_path):
    (item,) = found(write(tmp_path / "folder/a.MSG", DRAFT).parent)
    message = parse(Email(item.raw))
    assert (message.subject, message.text) == ("Prüfung", "plain words")
    assert b"ada@example.org" in dict(message.headers)[b"from"]
    assert message.parts[-1][2] == "a b.txt"


def test_an_outlook_message_keeps_its_header_but_not_its_old_mime_form(tmp_path):
    header = "Received: from a\r\n\tby b\r\nContent-Type: multipart/mixed;\r\n boundary=x\r\nReceived: by c\r\n"
    content = outlook_message({HEADERS: header, BODY: "twin", HTML: "<p>café".encode("cp1252"), CODE_PAGE: 1252})
    message = parse(Email(found(write(tmp_path / "a.msg", content))[0].raw))
    assert message.text.split() == ["café"]
    assert [value for name, value in message.headers if name == b"received"] == [b" from a\n\tby b", b" by c"]


def test_an_outlook_message_on_standard_input(model, tmp_path):
    assert scores(stdin=DRAFT) == scores(write(tmp_path / "a.msg", DRAFT))


def test_another_compound_file_is_not_learned(tmp_path):
    (skip,) = found(write(tmp_path / "a.msg", compound_file({"WordDocument": b"text"})))
    assert "not an Outlook message" in skip.reason


def test_zstd_in_a_maildir_and_around_an_mbox(tmp_path):
    compress, mail = import_module(ZSTD).compress, [path.read_bytes() for path in HAM[:3]]
    (tmp_path / "Maildir/new").mkdir(parents=True)
    write(tmp_path / "Maildir/cur/1.host,S=9:2,S", compress(mail[0]))
    assert [item.raw for item in found(tmp_path / "Maildir")] == mail[:1]
    box = write(tmp_path / "box.zst", compress(as_mbox(mail[:1])) + compress(as_mbox(mail[1:])))
    assert [canonical(item.raw) for item in found(box)] == list(map(canonical, mail))


def test_a_zstd_bomb_is_refused(tmp_path):
    (skip,) = found(write(tmp_path / "a.zst", import_module(ZSTD).compress(b"a" * 10**6) * 1_000))
    assert "over the limit" in skip.reason


@pytest.mark.parametrize(("module", "extra"), [("oxmsg", "outlook"), (ZSTD, "zstd")])
def test_a_missing_extra_names_its_command(tmp_path, monkeypatch, module, extra):
    content = DRAFT if extra == "outlook" else import_module(ZSTD).compress(PHISH.read_bytes())
    monkeypatch.setitem(sys.modules, module, None)
    (skip,) = found(write(tmp_path / "a", content))
    assert f"pip install 'spamnb[{extra}]'" in skip.reason
