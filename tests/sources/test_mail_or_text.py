"""--input: which messages are read as mail, and which as bare text."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HAM, ROOT, SPAM, mail, records, scores, sizes, spamnb, write

from spamnb import Classifier
from spamnb.mail.bare_text import MARK, read_as
from spamnb.mail.email import Email
from spamnb.mail.message import parse

OFFER = "WIN a free prize, claim your cash reward now"
FORM = f"From: Bo\nTo: Sales\nMessage: {OFFER}\n"
FORMS = {
    "three lines": FORM,
    "CRLF": FORM.replace("\n", "\r\n"),
    "an address": FORM.replace("Bo", "bo@example.org"),
    "a second paragraph": FORM.replace("Bo", "bo@example.org") + "\nThanks",
    "a date": "Date: Monday\n" + FORM,
    "a name first": f"Name: Bo\nTo: Sales\nYour-Message: {OFFER}\n\nThanks",
    "a payment": f"Received: {OFFER}\nFrom: Bank\n",
    "stamped": "X-Spamnb: ham; probability=0.0000\n" + FORM,
    "headers typed into the message": FORM + "Received: from a by b\nMessage-ID: <1@b>\nContent-Type: image/png\n\nHi",
}


def seen(raw, kind="auto"):
    message = parse(Email(read_as(raw, kind)))
    return f"{message.subject} {message.text}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_a_form_is_text(form, encoding):
    assert OFFER in seen(FORMS[form].encode(encoding))
    assert OFFER in seen(FORMS[form].encode(encoding), "text")


def test_every_front_end_reads_a_form_alike(model, classifier, tmp_path):
    write(tmp_path / "form.txt", FORM)
    write(tmp_path / "forms.csv", f'text\n"{FORM}"\n')
    verdict = classifier.classify(FORM)
    assert "prize" in str(classifier.explain(FORM).evidence)
    for words in (["form.txt"], ["forms.csv"], ["form.txt", "--input", "text"], []):
        assert scores(*words, stdin=FORM.encode()) == [verdict.log_odds]
    assert spamnb("filter", stdin=FORM.encode()).out == f"X-Spamnb: {verdict.header_value()}\n{FORM}"
    as_mail = classifier.classify(FORM, input="mail")
    assert scores("form.txt", "--input", "mail") == [as_mail.log_odds] != [verdict.log_odds]
    assert as_mail.header_value() in spamnb("filter", "--input", "mail", stdin=FORM.encode()).out


@pytest.mark.parametrize("text", [OFFER, "Привет, мир", "你好世界", f"{OFFER} http://example.org/a\n" * 20])
def test_the_mark_is_no_evidence(text):
    classifier = Classifier().train(["other"], [text])
    assert classifier.explain(MARK + text.encode(), top=999) == classifier.explain(text, top=999)


@pytest.mark.parametrize(
    "text",
    [f"X-Spam: {OFFER}", f"From {OFFER}\nPS: bye", f"<html><!-- {OFFER} -->", mail(OFFER, kind="image/png").decode()],
)
def test_nothing_in_text_can_hide(text):
    assert OFFER not in seen(text.encode(), "mail")
    assert OFFER in seen(text.encode(), "text")


LINES = st.lists(
    st.sampled_from([*FORM.splitlines(), "", "\0", " x", "Subject: Hi", "Content-Type: text/html", "From a", "<html>"])
).map(lambda lines: "\n".join(lines).encode())


@given(st.sampled_from([b"Received: from a by b\n", b"X-Original-To: c\nReturn-Path: <>\n"]), LINES)
def test_no_sender_turns_delivered_mail_into_text(servers, senders):
    assert read_as(servers + senders) == servers + senders


@given(LINES)
def test_no_sender_turns_a_form_into_mail(senders):
    assert OFFER in seen(FORM.encode() + senders)
    assert OFFER in seen(senders + b"\n" + OFFER.encode(), "text")


def test_mail_and_plain_text_keep_their_digests():
    typed = b"From: ada@example.org\nTo: bo@example.net\nSubject: Hi\n\nLunch?"
    for raw in (*(path.read_bytes() for path in HAM + SPAM), typed):
        assert read_as(raw) == raw
    for raw in (b"Lunch?", b"Note: lunch at noon", b"Subject: Hi\n\nLunch?"):
        assert read_as(raw) == read_as(raw, "text") == raw


def test_an_unknown_input_is_refused(classifier):
    with pytest.raises(ValueError, match="'auto', 'mail' or 'text'"):
        classifier.classify("Hi", input="html")


@pytest.mark.parametrize("learned_as", ["mail", "text"])
def test_a_form_is_found_and_unlearned_exactly_however_it_was_read(tmp_path, learned_as):
    """0.1.0 read as `--input mail` does."""
    shutil.copy(ROOT / "tests/data/format-1.joblib", "m")
    write(tmp_path / "form.txt", FORM)

    def counts():
        return [line for line in spamnb("export", "--model", "m").out.splitlines() if line.startswith("feature\t")]

    before, (ham, spam) = counts(), sizes("m")
    spamnb("learn", "--spam", "form.txt", "--input", learned_as, "--model", "m")
    assert counts() != before
    assert "1 already learned" in spamnb("learn", "--spam", "form.txt", "--model", "m").out
    assert "Changed 1 message" in spamnb("learn", "--ham", "form.txt", "--model", "m").out
    assert sizes("m") == (ham + 1, spam)
    assert "Unlearned 1 " in spamnb("unlearn", "form.txt", "--model", "m").out
    assert counts() == before


def test_a_cell_that_holds_a_whole_mail_is_mail(model, tmp_path):
    write(tmp_path / "mail.csv", 'text\n"{}"\n'.format(SPAM[1].read_text().replace('"', '""')))
    assert scores("mail.csv") == scores(SPAM[1]) != scores("mail.csv", "--input", "text")
    assert len(records("classify", "mail.csv", "--input", "text")) == 1
