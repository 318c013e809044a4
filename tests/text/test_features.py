import base64
import gc
import quopri

import numpy as np
import pytest
from reading import html, names, words
from support import HAM, PHISH, SPAM, mail, multipart

import spamnb
from spamnb.mail.email import Email
from spamnb.mail.message import parse
from spamnb.text import build_vocabulary, normalise, tokenise, vectorise


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, WORLD! It's “2024”—ok…", "hello world it s 2024 ok"),
        ("Café cafe\u0301 Straße", "cafe cafe strasse"),
        ("v\u200bia\u00adg\u2060ra", "viagra"),
        ("vіаgrа РАYРАL", "viagra paypal"),
        ("𝐟𝐫𝐞𝐞 ｆｒｅｅ ⓕⓡⓔⓔ ꜰʀᴇᴇ f̶r̶e̶e̶", "free free free free free"),
        ("Привет, сосед, как дела", "привет сосед как дела"),
        ("бecплaтнo для всех", "бесплатно для всех"),
        ("नमस्ते दुनिया مَرْحَبًا", "नमस्ते दुनिया مَرْحَبًا"),
        ("免费iPhone，안녕 น้ำใจ", "免 费 iphone 안 녕 น้ํ า ใ จ"),
    ],
)
def test_tokens(text, expected):
    assert tokenise(text) == expected.split()
    assert normalise(normalise(text)) == normalise(text)


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (b"URGENT: win cash", "urgent win cash"),
        (b"URGENT: win cash\n\nnow", "urgent win cash now"),
        (b"Subject: hi\nwin cash", "win cash"),
        (b"Status: parcel held\n", "status parcel held"),
        (b"From: a@example.org\nTo: b@example.org\nwin cash", "win cash"),
        ("win cash".encode("utf-16"), "win cash"),
        ("le café est prêt à côté".encode("cp1252"), "le cafe est pret a cote"),
        (mail("免费".encode("gbk") + b"\xff", kind="text/plain; charset=gb2312"), "免 费"),
        (mail("無料".encode("iso-2022-jp"), kind="text/plain"), "無 料"),
        (mail("d2luIGNhc2g=\n-- \n", headers="Content-Transfer-Encoding: base64\n"), "win cash"),
        (mail("a\n-----BEGIN PGP SIGNATURE-----\n\niQEzBAEB\n=Ab3x\n-----END PGP SIGNATURE-----"), "a"),
        (mail("-----BEGIN PGP MESSAGE-----\nwin\ncash\nnow"), "begin pgp message win cash now"),
        (multipart("alternative", "\nharmless", "Content-Type: text/html\n\n<p>win"), "win"),
        (multipart("mixed", "\none", "Content-Type: text/html\n\n<p>two", "Content-Type: image/png\n\nxx"), "one two"),
        (mail("win cash", kind="multipart/mixed; boundary*=a; boundary*0=b"), "win cash"),
        (html("vi<!-- x -->a<b></b>g<zz>ra<p>next<br>line"), "viagra next line"),
        (multipart("mixed", "\none", "Content-Type: text/html\nContent-Disposition: attachment\n\ntwo"), "one"),
        (html("<div>" * 3_000 + "deep"), "deep"),
        (html("<body style='font-size:0'><p style='font-size:14px'>shown"), "shown"),
        (html("<td bgcolor=black><font color=white>shown"), "shown"),
    ],
)
def test_text_is_what_a_reader_sees(raw, expected):
    assert words(raw) == expected.split()


@pytest.mark.parametrize(
    "hidden",
    [
        "<span style='display: none'>x</span>",
        "<span style='FONT-SIZE:0px'>x</span>",
        "<div style='visibility:hidden'><b>x</b></div>",
        "<div style='opacity:0'>x</div>",
        "<div style='max-height:0;overflow:hidden'>x</div>",
        "<div style='position:absolute;left:-9999px'>x</div>",
        "<font color='#fffffe'>x</font>",
        "<p hidden>x</p>",
        "<style>.a { display:none }</style><p class=a>x</p>",
    ],
)
def test_hidden_text_is_left_out_and_is_evidence(hidden):
    assert words(html(f"<p>shown</p>{hidden}")) == ["shown"]
    assert "hidden text" in names(html(f"<p>shown</p>{hidden}"))


@pytest.mark.parametrize(
    "unfinished", ["<!-- a", "<script>a", "<a href='x", "<div hidden><a href=x>", "<plaintext>", "&am"]
)
def test_one_message_leaves_nothing_for_the_next(unfinished):
    expected = names(html("p;<p>shown</a>"))
    names(html(unfinished))
    assert names(html("p;<p>shown</a>")) == expected


def test_parsing_leaves_no_garbage_to_hold_large_parts():
    raw = multipart("mixed", "\none", "Content-Type: text/html\n\n<p>two")
    parse(Email(raw))
    gc.collect()
    parse(Email(raw))
    assert gc.collect() == 0


def test_a_character_split_over_encoded_words_is_whole():
    assert parse(Email(mail("", subject="=?utf-8?b?5YWN6A==?= =?utf-8?b?tLk=?="))).subject == "免费"


def test_mail_features():
    link = "<a href='https://pay.evil.example/login'>www.bank.example</a> FREE for 19.99 限时免费"
    attachment = "Content-Type: application/zip\nContent-Disposition: attachment; filename=invoice.zip\n\nxx"
    assert names(multipart("mixed", f"Content-Type: text/html; charset=utf-8\n\n{link}", attachment)) >= {
        "word: free",
        "in capitals: FREE",
        "pair: free for",
        "number shape: 99",
        "run: 限 时 免 费",
        "subject: hello",
        "header: From: example.org",
        "header order: From, To",
        "link host: evil.example",
        "link path: login",
        "link text names another host",
        "attachment name: invoice",
        "attachment type: .zip",
        "part type: application/zip",
        "HTML tag: a",
    }
    honest = html("<a href='https://login.bank.example/'>www.bank.example</a>")
    assert "link text names another host" not in names(honest)


def test_authentication_results_give_words():
    results = "Authentication-Results: mx.example.net; spf=fail smtp.mailfrom=a.example; dkim=pass\n"
    found = {name for name in names(mail("hi", headers=results)) if name.startswith("header: Authentication-Results")}
    assert found == {"header: Authentication-Results: spf-fail", "header: Authentication-Results: dkim-pass"}


def test_hosts_under_co_uk_have_different_owners():
    assert "link text falsely names: bank.co.uk" in names(html("<a href='https://evil.co.uk/'>www.bank.co.uk</a>"))
    assert "link text names another host" not in names(html("<a href='https://my.bank.co.uk/'>www.bank.co.uk</a>"))


def test_verdicts_status_and_dates_are_never_features():
    def received(day):
        return f"Received: by mx.example.org; {day} 2024 10:00:00 +0000\nDate: {day} 2024 10:00:00 +0000\n"

    verdicts = "X-Spam-Flag: YES\nX-Bogosity: Spam\nX-Rspamd-Score: 9\nX-DSPAM-Result: Spam\nX-Virus-Scanned: a\n"
    marked = mail(
        "hi", "***SPAM*** Hello", headers=received("Fri, 2 Feb") + verdicts + "Status: RO\nX-Keywords: Junk\n"
    )
    assert names(marked) == names(mail("hi", headers=received("Mon, 1 Jan")))


def test_transfer_encoding_and_line_ending_change_nothing():
    text = "Prix réduit = gagnez vite ".encode() * 9
    plain = names(mail(text))
    assert names(mail(text).replace(b"\n", b"\r\n")) == plain
    for name, encode in (("base64", base64.encodebytes), ("quoted-printable", quopri.encodestring)):
        assert names(mail(encode(text), headers=f"Content-Transfer-Encoding: {name}\n")) == plain


@pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB"])
@pytest.mark.parametrize("options", [{}, {"min_df": 3}])
def test_the_pipeline_and_estimators_give_the_command_lines_scores(name, options):
    def tokens(path):
        message = parse(Email(path.read_bytes()))
        return tokenise(f"{message.subject} {message.text}", {"the", "you"})

    documents = [tokens(path) for path in HAM + SPAM[:40]]
    vocabulary = build_vocabulary(documents, **options)
    estimator = getattr(spamnb, name)(alpha=0.2, prior="smoothed")
    estimator.fit(vectorise(documents, vocabulary), [0] * 60 + [1] * 40)
    classifier = spamnb.Classifier(
        algorithm=name[:-2].lower(), features="words", alpha=0.2, prior="smoothed", stop_words=["The", "you"], **options
    ).train([path.read_bytes() for path in HAM], [path.read_bytes() for path in SPAM[:40]])
    unseen = [PHISH, *SPAM[40:]]
    expected = np.diff(estimator.predict_joint_log_proba(vectorise(map(tokens, unseen), vocabulary))).ravel()
    assert [classifier.classify(path.read_bytes()).log_odds for path in unseen] == pytest.approx(expected, abs=1e-9)


def test_vocabulary_and_vectors():
    documents = [["a", "b", "b"], ["b", "c"], ["b", "c", "d"]]
    assert build_vocabulary(documents, max_features=3) == {"a": 0, "b": 1, "c": 2}
    vocabulary = build_vocabulary(documents, min_df=2)
    assert vectorise(documents, vocabulary).toarray().tolist() == [[2, 0], [1, 1], [1, 1]]
    assert vectorise(documents, vocabulary, binary=True).toarray().tolist() == [[1, 0], [1, 1], [1, 1]]
