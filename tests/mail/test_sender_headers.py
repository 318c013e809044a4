"""From and Authentication-Results as features. tests/servers/test_forged_senders.py has the lists."""

import sys
from pathlib import Path

import pytest
from forgeries import FAIL, PASS, icloud, microsoft, received, results
from reading import named
from support import mail, run


def test_a_fuzz_finds_no_crash_and_nothing_hidden():
    run(sys.executable, Path(__file__).with_name("fuzz_senders.py"), 3_000, 8)


@pytest.mark.parametrize(
    "author",
    [
        "Shop :( <x@bad.example>",
        "boss@example.net(<x@bad.example>",
        "<x@bad.example> (a (b) boss@example.net)",
        "<x@bad.example> (" + "a " * 100_000 + ")",
        "x@(a)bad.example",
        "<x@bad.example> boss@example.net",
    ],
    ids=range(6),
)
@pytest.mark.parametrize("version", [1, 2])
def test_the_sender_s_site_is_that_of_the_address_shown(author, version):
    raw = f"From: {author}\nTo: bo@example.net\n\nHello\n".encode()
    assert named(raw, "sender's site", version) == ({"bad.example"} if version > 1 else set())


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        (icloud(FAIL), {"dmarc-fail"}),
        (microsoft(FAIL), {"spf-none", "dmarc-fail"}),
        (results(f'spf=pass smtp.mailfrom="x;dmarc=pass("@evil.example; {FAIL}'), {"spf-pass", "dmarc-fail"}),
        (received("[10.0.0.1] (unknown [203.0.113.9])") + results(PASS, "evil.example"), set()),
        (received("[203.0.113.9] (helo=[10.0.0.1])") + results(PASS, "evil.example"), set()),
    ],
    ids=["iCloud", "Microsoft", "a quotation", "a private address as a name", "the same in Exim"],
)
def test_the_receiver_s_results_become_words(headers, words):
    assert named(mail("hi", headers=headers), "header: Authentication-Results") == words
