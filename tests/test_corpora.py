"""Real mail. These tests skip where the public corpora are not beside the checkout."""

import email
import html
import os
import random
import re

import pytest
from support import records, spamnb, unstamped
from tricks import SLOW, TRICKS

from spamnb import Classifier
from spamnb.items import Item
from spamnb.mail.canonical import canonical
from spamnb.mail.email import Email
from spamnb.mail.message import parse
from spamnb.mail.stamp import stamp
from spamnb.sources.reader import read
from spamnb.sources.request import Source, TableOptions


@pytest.fixture(scope="module")
def real_model(corpora, tmp_path_factory):
    path = tmp_path_factory.mktemp("real") / "model.joblib"
    spamnb("train", corpora / "sa-mixed/train", "--model", path)
    return path


@pytest.mark.parametrize(
    ("name", "ham", "spam", "bad_lines"),
    [
        ("tables/emails.csv", 4_360, 1_368, []),
        ("tables/emails-excel-damaged.csv", 4_359, 1_368, ["1382", "1383", "2653", "2654"]),
        ("tables/sms-kaggle.csv", 4_825, 747, []),
        ("tables/SMSSpamCollection", 4_827, 747, []),
        ("mail/fifty", 25, 25, []),
    ],
)
def test_counts(corpora, name, ham, spam, bad_lines):
    done = spamnb("train", corpora / name)
    assert f"Read {ham:,} ham and {spam:,} spam" in done.out
    assert re.findall(r"csv:(\d+): no valid label", done.err) == bad_lines


@pytest.mark.parametrize(
    ("name", "count"),
    [("mail/spam-2026", 1_005), ("mail/mikel-mail", 102), ("mail/mimekit", 72), ("sa-mixed/test", 3_023)],
)
def test_every_message_gets_a_verdict_and_keeps_its_bytes(corpora, real_model, name, count):
    assert len(records("classify", corpora / name, "--model", real_model)) == count
    for item in read([Source(str(corpora / name))], TableOptions(), labelled=False):
        if isinstance(item, Item):
            stamped = stamp(item.raw, [("X-Spamnb", "ham")])
            assert unstamped(stamped) == item.raw
            assert canonical(stamped) == canonical(item.raw)


def test_real_mail_is_sorted(corpora, real_model):
    ham, spam = (
        [row["verdict"] for row in records("classify", corpora / "sa-mixed/test" / label, "--model", real_model)]
        for label in ("ham", "spam")
    )
    assert ham.count("spam") <= 2 and ham.count("ham") > 0.95 * len(ham)
    assert spam.count("ham") <= 10 and spam.count("spam") > 0.85 * len(spam)


PLAIN, HTML = "Content-Type: text/plain; charset=utf-8\n\n", "Content-Type: text/html; charset=utf-8\n\n"
MATHEMATICAL = {ord("a") + n: 0x1D41A + n for n in range(26)}


def broken(text, gap, escape=str):
    return " ".join(escape(word[:2]) + gap + escape(word[2:]) for word in text.split())


DISGUISES = {
    "invisible text": lambda text, ham: f"{HTML}{html.escape(text)}<div style='display:none'>{html.escape(ham)}</div>",
    "white text": lambda text, ham: f"{HTML}{html.escape(text)}<font color=white>{html.escape(ham)}</font>",
    "harmless twin": lambda text, ham: (
        f"Content-Type: multipart/alternative; boundary=b1\n\n"
        f"--b1\n{PLAIN}{ham}\n--b1\n{HTML}{html.escape(text)}\n--b1--"
    ),
    "zero-width characters": lambda text, ham: PLAIN + broken(text, "\u200b"),
    "look-alike letters": lambda text, ham: PLAIN + text.translate(str.maketrans("aeopcAEOPC", "аеорсАЕОРС")),
    "mathematical letters": lambda text, ham: PLAIN + text.translate(MATHEMATICAL),
    "comments": lambda text, ham: HTML + broken(text, "<!-- meeting -->", html.escape),
    "tags": lambda text, ham: HTML + broken(text, "<span></span>", html.escape),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_disguised_spam_is_still_not_ham(corpora, real_model, disguise):
    classifier, chance = Classifier.load(real_model), random.Random(0)
    hams, spams = (
        chance.sample(sorted((corpora / "sa-mixed/test" / label).iterdir()), 150) for label in ("ham", "spam")
    )
    verdicts = []
    for ham, spam in zip(hams, spams, strict=True):
        message = parse(Email(spam.read_bytes()))
        if classifier.classify(spam.read_bytes()).label == "spam":
            head = b"".join(b"%s:%s\n" % field for field in message.headers if not field[0].startswith(b"content-"))
            body = DISGUISES[disguise](message.text, parse(Email(ham.read_bytes())).text)
            verdicts.append(classifier.classify(head + body.encode(errors="replace")).label)
    assert "ham" not in verdicts
    assert verdicts.count("spam") > 100


@pytest.fixture(scope="module")
def html_spam(corpora):
    """The header and page of 40 HTML spam, each with a ham's text."""
    found, hams = [], iter(sorted((corpora / "sa-mixed/test/ham").iterdir()))
    for path in sorted((corpora / "sa-mixed/test/spam").iterdir()):
        mail = email.message_from_bytes(path.read_bytes())
        if mail.get_content_type() == "text/html" and len(found) < 40:
            fields = parse(Email(path.read_bytes())).headers
            head = b"".join(b"%s:%s\n" % field for field in fields if not field[0].startswith(b"content-"))
            ham = html.escape(parse(Email(next(hams).read_bytes())).text)
            found.append((head.decode("latin-1"), mail.get_payload(decode=True).decode("latin-1"), ham))
    return found


@pytest.mark.parametrize("trick", [name for name in TRICKS if name not in SLOW or os.environ.get("ALL_TRICKS")])
def test_bytes_that_no_reader_sees_leave_most_of_the_catch(real_model, html_spam, trick):
    classifier = Classifier.load(real_model)

    def caught(make):
        return sum(classifier.classify(make(*parts).encode()).label == "spam" for parts in html_spam)

    plain, tricked = caught(lambda head, page, _: head + HTML + page), caught(TRICKS[trick])
    print(f"{trick}: {tricked} of {plain}")
    assert plain >= 30 and tricked >= 0.8 * plain
