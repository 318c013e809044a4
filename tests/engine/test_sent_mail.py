"""Bounces of sent mail, and mail that the user redirected."""

from base64 import encodebytes
from pathlib import Path

import pytest
from settled import ME, REDIRECTED, SENT, TO_BO, bounce, letter, store_as_release_0_2_0
from support import HAM, SAMPLE, spamnb, write

from spamnb.engine import Engine
from spamnb.items import Envelope
from spamnb.mail import bounces
from spamnb.mail.email import Email
from spamnb.verdict import Cutoffs

ID = "sent.1@example.org"
COPY = SENT.decode()
BOUNCES = {
    "standard": bounce(ID).decode(),
    "Exim": "X-Failed-Recipients: gone@example.net\nFrom: Mail Delivery System <Mailer-Daemon@example.org>\n"
    f"Subject: Mail delivery failed: returning message to sender\n\nA copy follows.\n\n{COPY}",
    "qmail": "From: MAILER-DAEMON@example.net\r\nSubject: failure notice\r\n\r\n"
    f"<gone@example.net>:\r\nNo mailbox.\r\n\r\nMessage-Id:\r\n <{ID}>\r\n",
    "Gmail": "From: Mail Delivery Subsystem <mailer-daemon@googlemail.com>\nSubject: Delivery Status Notification\n"
    f"In-Reply-To: <{ID}>\n\nNo such address: gone@example.net.\n",
    "Exchange": "From: postmaster@example.net\nSubject: =?utf-8?q?Unzustellbar=3A_Hi?=\n"
    "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Transfer-Encoding: base64\n\n"
    f"{encodebytes(SENT).decode()}--b--\n",
    "in HTML": "From: postmaster@example.net\nSubject: Undeliverable: Hi\nContent-Type: text/html\n\n"
    f"<p>gone@example.net is unknown.</p><tr><td><b>Message-ID:</b>&nbsp;</td><td>&lt;{ID}&#62;<br></td></tr>\n",
    "in HTML, unescaped": "From: postmaster@example.net\nSubject: Undeliverable: Hi\nContent-Type: text/html\n\n"
    f"<pre>To: <gone@example.net>\nMessage-ID: <{ID}></pre>\n",
    "in Russian": f"Return-Path: <>\nFrom: mailer-daemon@example.net\nSubject: Недоставленное сообщение\n\n{COPY}",
}
NO_BOUNCES = [
    f"Return-Path: <>\nFrom: eve@example.com\nSubject: Re: Hi\nIn-Reply-To: <{ID}>\n\nPills!\n{COPY}",
    f"From: eve@example.com\nSubject: Delivery failure of your parcel\nIn-Reply-To: <{ID}>\n\nPay, gone@example.net\n",
]


@pytest.fixture
def engine(model):
    return Engine.open(model, cutoffs=Cutoffs(0, 0))


@pytest.mark.parametrize("release", ["this", "0.2.0"])
def test_each_form_of_bounce_is_ham_only_with_the_id_of_sent_mail(engine, model, release):
    if release == "this":
        engine.record_sent([Email(SENT)])
    else:
        store_as_release_0_2_0(model, ME, ["gone@example.net"], ID)
    for form, text in BOUNCES.items():
        assert engine.classify(text.encode())[::3] == ("ham", "it is a bounce of mail that you sent"), form
    assert {engine.classify(raw).label for raw in (*map(str.encode, NO_BOUNCES), bounce("x@example.org"))} == {"spam"}
    # The address that failed may be one that the recipient forwards to.
    assert engine.classify(bounce(ID, "far@example.com")).label == ("ham" if release == "this" else "spam")


def test_a_sender_cannot_cause_many_look_ups():
    lines = "".join(f"Message-ID: <{n}@x>\nTo: {n}@example.net\n" for n in range(50_000))
    returned = bounces.returned_by(Email((BOUNCES["Exim"] + lines).encode()))
    assert (len(returned.message_ids), len(returned.recipients)) == (10, 50)


def test_a_redirection_is_known_by_its_own_id_and_recipients(engine):
    earlier = REDIRECTED.replace(b"From: Bo", b"Resent-From: di@example.com\nResent-To: eve@example.com\nFrom: Bo")
    engine.record_sent([Email(earlier, Envelope(sender="<bo@example.net>")), Email(TO_BO)])
    senders = "bo@example.net", "cy@example.com", "eve@example.com"
    assert [engine.classify(letter(sender)).label for sender in senders] == ["unsure", "unsure", "spam"]
    # Whoever wrote the redirected message knows its first ID.
    returned = bounce("sent.3@example.org"), bounce("bo.1@example.net"), bounce("bo.1@example.net", "cy@example.com")
    assert [engine.classify(raw).label for raw in returned] == ["ham", "spam", "ham"]


def test_redirecting_ones_own_mail_leaves_that_address_ones_own(engine):
    from_home = TO_BO.replace(ME.encode(), b"ada@home.example")
    to_home = TO_BO.replace(b"bo@example.net", b"ada@home.example")
    engine.record_sent(map(Email, [from_home, to_home, f"Resent-From: {ME}\n".encode() + from_home]))
    assert engine.classify(letter("ada@home.example")).label == "spam"


def test_a_model_that_holds_bo_for_the_user_takes_his_replies_and_train_mends_it(engine, model):
    store_as_release_0_2_0(model, "bo@example.net", [ME], "bo.1@example.net")
    store_as_release_0_2_0(model, ME, ["bo@example.net"], "sent.2@example.org")
    reply, forged = "In-Reply-To: <sent.2@example.org>\n", letter(ME, "In-Reply-To: <bo.1@example.net>\n")
    mail = letter("bo@example.net", reply), letter("bo@example.net"), forged, letter(ME, "To: all@example.org\n")
    assert [engine.classify(raw).label for raw in mail] == ["ham", "spam", "spam", "spam"]
    for folder, messages in ((".Sent", [REDIRECTED]), ("", map(Path.read_bytes, HAM[:12]))):
        for number, raw in enumerate(messages):
            write(Path("Mail", folder, "cur", f"{number}:2,S"), raw)
        Path("Mail", folder, "new").mkdir()
    spamnb("train", "Mail", SAMPLE / "spam")
    assert [engine.classify(raw).label for raw in mail] == ["ham", "unsure", "spam", "spam"]
