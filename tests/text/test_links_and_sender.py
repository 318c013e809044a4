import pytest
from publicsuffixlist import PSLFILE, PublicSuffixList
from reading import html, named, names
from support import HAM, SPAM, mail

from spamnb.mail.email import Email
from spamnb.mail.sites import site
from spamnb.text.extractor import Extractor
from spamnb.text.keys import OPENING, groups_of

FALSE = "link text names another host"


def link(target, text="here"):
    return html(f'<a href="{target}">{text}</a>')


@pytest.mark.parametrize(
    ("target", "host"),
    [
        ("www.evil.co.uk:8080/a", "www.evil.co.uk"),
        ("\x01 HT\nTPS:\\\\ev\til.com\\a", "evil.com"),
        ("http:evil.com", "evil.com"),
        ("https://bank.com" + "x" * 5_000 + "@evil.com/", "evil.com"),
        ("http://%65vil.com./", "evil.com"),
        ("http://ⓔｖ\u00adil。com", "evil.com"),
        ("http://Bücher.de", "xn--bcher-kva.de"),
        ("http://3221225991/", "192.0.2.7"),
        ("http://0300.0x0.519/", "192.0.2.7"),
        ("https://urldefense.com/v3/__https://evil.com/a__;!!x", "evil.com"),
        ("https://urldefense.proofpoint.com/v2/url?u=https-3A__evil.com_a&d=x", "evil.com"),
        (
            "https://linkprotect.cudasvc.com/url?a=https%3a%2f%2fwww.google.com%2furl%3fq%3dhttp://evil.com&c=E",
            "evil.com",
        ),
        ("https://www.google.com/search?q=http://evil.com", "www.google.com"),
        ("https://evil.com/?url=https://bank.com", "evil.com"),
        ("index.html", ""),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_the_host_that_a_browser_would_visit(target, host, version):
    assert max(named(link(target), "link host", version), key=len, default="") == host


def test_a_base_gives_a_relative_link_its_host():
    assert "evil.com" in named(html("<base href=//evil.com/><a href=a>b</a>"), "link host")


def test_a_home_made_gateway_does_not_hide_its_host():
    assert named(link("https://safelinks.evil.com/?url=https://bank.com"), "link host") >= {"evil.com", "bank.com"}


@pytest.mark.parametrize(
    ("target", "text", "is_false"),
    [
        ("//evil.com", "ｐａｙ\u200bｐаｌ.com", True),
        ("//xn--pypal-4ve.com", "pаypal.com", True),
        ("//evil.github.io", "docs.github.io", True),
        ("//www.ibm.de", "shop.ibm.de", False),
        ("//xn--bcher-kva.de", "Bücher.de", False),
        ("//xn--e1afmkfd.com", "пример.com", False),
    ],
)
def test_link_text(target, text, is_false):
    assert (FALSE in names(link(target, text))) == is_false


def test_sites_are_those_of_the_lists_own_library():
    library = PublicSuffixList()
    with open(PSLFILE, encoding="utf-8") as lines:
        rules = [line.strip().lstrip("!").replace("*", "any") for line in lines if line.strip() and line[:2] != "//"]
    hosts = [f"a.b.{rule}".encode("idna").decode() for rule in rules]
    assert [host for host in hosts if site(host) != library.privatesuffix(host)] == []


def test_a_sender_that_agrees_with_itself_and_one_that_does_not():
    def sent(author, other):
        head = f"From: {author}\nReturn-Path: <b@m.{other}>\nReply-To: c@{other}\nMessage-ID: <1@{other}>\n"
        head += f"DKIM-Signature: v=1; d={other};\nContent-Type: text/html\n\n"
        return f"{head}<a href=//www.{other}>a</a><img src=//{other}/b>".encode()

    assert named(sent("Acme Ltd <a@mail.acme.co.uk>", "acme.co.uk"), "sender") == {
        "the display name is in its site",
        *(f"{header} is at its site" for header in ("Return-Path", "Reply-To", "Message-ID")),
        *(f"all {things} are at its site" for things in ("DKIM signatures", "links", "images")),
    }
    forged = sent('"help@bank.co.uk" <a@acme.co.uk> (b@bank.co.uk)', "bank.co.uk")
    assert named(forged, "sender's site") == {"acme.co.uk"}
    assert named(forged, "sender") == {
        "the display name names another site",
        *(f"{header} is at another site" for header in ("Return-Path", "Reply-To", "Message-ID")),
        *(f"no {things} are at its site" for things in ("DKIM signatures", "links", "images")),
    }


BORDER = "Received: from mx.example.net (evil.example [198.51.100.9]) by mx.example.net\n"
LOCAL = "Received: from mx.example.net ([10.0.0.1]) by store.example.net\n"
EARLIER = "Received: from a ([203.0.113.1]) by mx.example.net\n"
TRUE = "Authentication-Results: (a) MX.example.net; SPF=Fail (dkim=pass) smtp.mailfrom=a@evil.example\n"


def forged(server):
    return f"Authentication-Results: {server}; dmarc=pass\n"


@pytest.mark.parametrize(
    "headers",
    [
        TRUE + BORDER + forged("evil.example"),
        LOCAL + BORDER + TRUE + forged("evil.example"),
        TRUE + BORDER + EARLIER + forged("mx.example.net"),
        LOCAL + TRUE.replace("(a) MX.example.net;", "") + BORDER + EARLIER + forged(""),
    ],
)
def test_only_the_receivers_authentication_counts(headers):
    raw = mail("hi", headers=headers)
    assert named(raw, "header: Authentication-Results") == {"spf-fail"}


def test_version_2_adds_groups_and_keeps_the_keys_of_version_1():
    messages = [path.read_bytes() for path in HAM + SPAM]
    old, new = (Extractor(version, "mail").extract(list(map(Email, messages)))[0].matrix.keys for version in (1, 2))
    assert list(old) == list(new[groups_of(new) <= OPENING])
    assert len(new) > len(old)


def test_characters_and_length():
    raw = "Wïn  big".encode()
    assert named(raw, "characters") == {'" Win"', '"Win "', '"in b"', '"n bi"', '" big"', '"big "'}
    assert named(b"five " * 5, "length") >= {"at least 19 bytes", "under 21 bytes", "at least 5 words", "under 6 words"}


def test_length_alone_is_no_knowledge_of_a_message(classifier):
    assert classifier.classify("ᚠᚢᚦ ᚨᚱᚲ").reason == "nothing in the message is known"
