import base64
import email
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import message, named, names, words
from support import mail, multipart

from spamnb.mail import headers, mime
from spamnb.mail.parameters import parameter

BODY = "--cut\nContent-Type: text/html\n\n<b>win</b> cash\n--cut--"


@pytest.mark.parametrize(
    "raw",
    [
        mail(BODY, kind="multipart/mixed; boundary='cut'"),
        mail(BODY, kind="multipart/mixed; boundary=cut (a comment)"),
        mail(BODY, kind="multipart/mixed"),
        mail(BODY, kind='multipart/mixed; x="; boundary=no"; boundary*0=c; boundary*1*=%75t'),
        mail(BODY, kind='(a) multipart (b; c) / mixed; (d) boundary (e) = "cut"'),
        mail(BODY.removesuffix("--cut--"), kind="multipart/mixed" + "; a=b" * 9_000 + "; boundary=cut"),
        mail("w=69n c=\nash", headers="Content-Transfer-Encoding: (7bit) Quoted-Printable;\n"),
        mail("begin 644 a\n(=VEN(&-A<V@\n`\nend", headers="Content-Transfer-Encoding: x-uuencode\n"),
        mail("wi \nn  \nca \nsh", kind='text/plain; format="Flowed"; DelSp=Yes'),
        mail("> wi \n> n cash", kind="text/plain; format=flowed; delsp=yes"),
        mail("win \ncash", kind="text/plain; format=flowed"),
    ],
)
def test_awkward_headers(raw):
    assert words(raw) == ["win", "cash"]


@pytest.mark.parametrize(
    ("text", "actual", "declared"),
    [
        ("привет всем друзьям", "utf-8", "koi8-r"),
        ("привет всем друзьям", "cp1251", "utf-8"),
        ("本日限定の特別なお知らせです", "euc-jp", "iso-2022-jp"),
        ("déjà été à côté", "cp1252", "utf-8 (a comment)"),
        ("привет", "koi8-r", "koi8-r (a comment)"),
    ],
)
@pytest.mark.parametrize("hides_chardetng", [False, True])
def test_a_wrong_charset_is_seen_through(text, actual, declared, hides_chardetng, monkeypatch):
    if hides_chardetng:
        monkeypatch.setitem(sys.modules, "chardetng_py.detector", None)
    assert message(mail(text.encode(actual), kind=f"text/plain; charset={declared}")).text == text


def test_a_fold_is_a_space_except_between_encoded_words():
    subject = "=?utf-8?q?a?=\n\t=?utf-8?q?b?=\n c\n =?utf-8?q?d?="
    assert message(mail("", subject)).subject.split() == ["ab", "c", "d"]


@pytest.mark.parametrize("tag", ["[SPAM 12.5/5.0]", "{Spam?}", "***SPAM: 99%***", "[Probable Spam]", "[SPAM:####]"])
def test_other_filters_tags_go(tag):
    assert names(mail("hi", f"{tag} Hello")) == names(mail("hi"))


def test_spam_as_a_topic_stays():
    assert message(mail("", "[spam-tools] (spam fritters)")).subject.strip() == "[spam-tools] (spam fritters)"


@pytest.mark.parametrize(
    "header",
    "X-Apple-MoveToFolder X-Apple-Action X-YahooFilteredBulk X-Message-Delivery X-UI-Filterresults X-TUID".split(),
)
def test_providers_verdicts_go(header):
    assert names(mail("hi", headers=f"{header}: Junk\n")) == names(mail("hi"))


def test_a_spamassassin_report_is_unwrapped_unless_a_sender_made_it():
    original = mail("win cash", "Prize", headers="Received: from a ([192.0.2.1]) by b\n")
    report = "Content-Type: text/plain\n\nContent analysis details:\n\n-0.0 SPF_PASS  sender matches"
    wrapped = multipart("mixed", report, b"Content-Type: message/rfc822; x-spam-type=original\n\n" + original)
    assert names(b"Received: from localhost by mx with SpamAssassin\n" + wrapped) == names(original)
    assert "analysis" in words(b"Received: from a ([198.51.100.1]) by mx\n" + wrapped)


@pytest.mark.parametrize("encoding", ["8bit", "base64"])
def test_forwarded_mail(encoding):
    inner = mail("win cash", "Prize")
    part = f"Content-Type: message/rfc822\nContent-Transfer-Encoding: {encoding}\n\n".encode()
    part += base64.encodebytes(inner.replace(b"\n", b"\r\n")) if encoding == "base64" else inner
    raw = multipart("mixed", "\nlook", part)
    assert (words(raw), named(raw, "attachment word")) == (["look"], {"prize", "win", "cash"})
    assert named(raw, "word", version=1) == {"hello", "look", "win", "cash"}
    assert words(multipart("mixed", part)) == ["prize", "win", "cash"]


def test_a_file_name_in_sections():
    assert parameter(b"attachment; filename*1=\".exe\"; filename*0*=utf-8'en'a%20b", b"filename") == b"a b.exe"


TREES = st.recursive(
    st.text("a-\n ", max_size=8),
    lambda parts: st.tuples(st.lists(parts, min_size=1, max_size=4), st.sampled_from(["", " ", "\nepilogue"])),
)


def written(tree, depth=0):
    if isinstance(tree, str):
        return f"Content-Type: text/plain\n\n{tree}"
    # Each boundary begins as the one around it does.
    boundary = "b" * (depth + 1)
    parts = "".join(f"\n--{boundary}\n{written(part, depth + 1)}" for part in tree[0])
    return f"Content-Type: multipart/mixed; boundary={boundary}\n\npreamble{parts}\n--{boundary}--{tree[1]}"


@given(TREES)
def test_parts_are_those_that_the_standard_library_finds(tree):
    raw = written(tree).encode()
    expected = [
        part.get_payload(decode=True) for part in email.message_from_bytes(raw).walk() if not part.is_multipart()
    ]
    assert [part.content() for part in mime.leaves(mime.parse_tree(*headers.split(raw), set()))] == expected
