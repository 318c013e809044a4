import pytest
from support import BIN, HAM, PHISH, records, run, spamnb, write

from spamnb.engine import Engine
from spamnb.items import Envelope
from spamnb.lists import Lists
from spamnb.mail.email import Email
from spamnb.verdict import Cutoffs

SENT = b"""From: Ada <ada@example.org>
To: Bo <Bo@example.net>,
 ada@example.org
Cc: ada@home.example
Message-ID: <1@x>

Hello
"""
BODY = PHISH.read_bytes().partition(b"\n\n")[2]
KEPT = b"".join(line for line in PHISH.read_bytes().splitlines(True) if line.startswith((b"Subject", b"Content-")))
RECEIVED = "Received: from out.example.net (out.example.net [203.0.113.5]) by mx.example.org\n"
BO, ANSWERS = "From: bo@example.net\n", "In-Reply-To: <1@x>\n"
REPLY, KNOWN, UNTOUCHED = (
    ("ham", "it answers mail that you sent"),
    ("unsure", "you have written to its sender"),
    ("spam", ""),
)


def spam(fields):
    return fields.encode() + KEPT + b"\n" + BODY


def checked(results):
    return f"Authentication-Results: mx.example.org; {results}\n{RECEIVED}"


# Whatever the model makes of these headers, it calls the message spam.
ALL_IS_SPAM = Cutoffs(ham=0.001, spam=0.01)


@pytest.fixture
def engine(model):
    engine = Engine.open(model, cutoffs=ALL_IS_SPAM)
    engine.record_sent([Email(SENT)])
    return engine


def judged(engine, fields):
    verdict = engine.classify(spam(fields))
    return verdict.label, verdict.reason


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (BO + ANSWERS, REPLY),
        ('From: "Bo, at home"\r\n <BO@Example.NET>\r\nReferences: <0@y> <1@x> <2@y>\r\n', REPLY),
        (checked("dmarc=fail") + BO + ANSWERS, REPLY),
        (BO, KNOWN),
        (BO + "In-Reply-To: <invented@x>\n", KNOWN),
        ("From: eve@example.net\n" + ANSWERS, UNTOUCHED),
        ("From: ada@example.org\n" + ANSWERS, UNTOUCHED),
        ("From: ada@home.example\nTo: ada@home.example\n", UNTOUCHED),
        ("Delivered-To: ada@home.example\nFrom: ada@home.example\n", UNTOUCHED),
        ('From: "bo@example.net" <eve@example.com>\n' + ANSWERS, UNTOUCHED),
        ("From: bo@example.net <eve@example.com>\n" + ANSWERS, UNTOUCHED),
        (BO + "From: eve@example.com\n" + ANSWERS, UNTOUCHED),
        ("From: bo@example.net" + " " * 9_000 + ", eve@example.com\n", UNTOUCHED),
        ("From: " + "(" * 5_000 + "\n", UNTOUCHED),
        (checked("dmarc=FAIL (p=none)") + BO, UNTOUCHED),
        (checked("spf=softfail; dkim=pass header.d=eve.example") + BO, UNTOUCHED),
        (checked("spf=fail") + "Authentication-Results: mx.example.org; dmarc=pass\n" + BO, UNTOUCHED),
        (checked("spf=fail; dkim=pass header.d=mail.example.net") + BO, KNOWN),
        (checked("spf=fail; dmarc=pass") + BO, KNOWN),
    ],
)
def test_correspondents(engine, sample_model, fields, expected):
    assert judged(engine, fields) == expected
    assert engine.classify(spam(fields)).log_odds == Engine.open(sample_model).classify(spam(fields)).log_odds


def test_an_automatic_reply_makes_no_correspondent(engine):
    engine.record_sent([Email(b"From: ada@example.org\nTo: eve@example.com\nAuto-Submitted: auto-replied\n\nAway\n")])
    assert judged(engine, "From: eve@example.com\n") == UNTOUCHED


def test_a_users_correspondents_are_theirs_alone(model, tmp_path):
    (tmp_path / "users").mkdir()
    engine = Engine.open(model, users=tmp_path / "users")
    engine.record_sent([Email(SENT, Envelope("ada", recipients=("<Hidden@example.net>",)))], user="ada")
    reply = spam("From: hidden@example.net\n" + ANSWERS)
    assert [engine.classify(Email(reply, Envelope(user))).reason == REPLY[1] for user in ("ada", "cy")] == [True, False]


@pytest.mark.parametrize(
    ("allow", "block", "fields", "label", "entry"),
    [
        ("example.com", "", "From: eve@mail.example.com\n", "ham", "example.com"),
        ("*@Example.COM", "", "From: eve@notexample.com\n", "spam", ""),
        ("Eve <EVE@example.com>", "@example.com", "From: eve@example.com\n", "ham", "eve@example.com"),
        ("example.com", "ads.example.com", "From: eve@ads.example.com\n", "spam", "ads.example.com"),
        ("bücher.example", "", "From: eve@xn--bcher-kva.example\n", "ham", "xn--bcher-kva.example"),
        ("example.com", "", checked("dmarc=fail") + "From: eve@example.com\n", "spam", ""),
        ("a.example", "b.example", "From: eve@a.example, eve@b.example\n", "spam", "b.example"),
        ("", "example.net", BO, "spam", "example.net"),
        ("", "example.net", BO + ANSWERS, "ham", "it answers mail that you sent"),
        ("", "bo@example.net", BO + ANSWERS, "spam", "bo@example.net"),
    ],
)
def test_the_most_exact_entry_wins(engine, model, allow, block, fields, label, entry):
    lists = Lists.of(filter(None, [allow]), filter(None, [block]))
    verdict, reason = judged(Engine.open(model, cutoffs=ALL_IS_SPAM, lists=lists), fields)
    assert (verdict, reason.partition(" is on the ")[0]) == (label, entry)


def test_every_front_end_honours_the_lists(model, tmp_path):
    honest = records("classify", PHISH, HAM[0])
    sender = HAM[0].read_text().split("\nFrom: ")[1].splitlines()[0]
    settings = write(tmp_path / ".config/spamnb/config.toml", f"allow = ['parcel-depot.example']\nblock = ['{sender}']")
    listed = records("classify", PHISH, HAM[0])
    assert [row["verdict"] for row in honest + listed] == ["spam", "ham", "ham", "spam"]
    assert [row["probability"] for row in listed] == [row["probability"] for row in honest]
    for command in ("filter", "explain"):
        assert "parcel-depot.example is on the allow list" in spamnb(command, stdin=PHISH).out
    run(BIN / "spamnb-bogofilter", stdin=PHISH, code=1)
    settings.write_text("block = ['a.example, b.example']")
    assert "neither one address" in spamnb("classify", PHISH, code=1).err
