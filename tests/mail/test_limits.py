import random

import pytest
from made_files import with_file
from reading import html, message, named, names, words
from support import HAM, SPAM, multipart, spamnb, unstamped
from test_attachments import FILES
from tricks import TRICKS

from spamnb import Classifier

HEAD = "From: ada@example.org\nSubject: Prize\n"
WITHIN_THE_LIMITS = {
    "zero-width spaces",
    "specificity",
    "costly selectors",
    "an attachment",
    "a forwarded mail",
    "an odd type",
    "a related part",
    "alternative text",
}
HIDES_THE_MARKUP = {
    "a comment",
    "many comments",
    "empty elements",
    "open tags",
    "a long attribute",
    "white space",
    "a padded rule",
    "a padded sheet",
}


def tricked(trick, page="<p>win cash"):
    return TRICKS[trick](HEAD, page, "minutes of the meeting").encode()


@pytest.mark.parametrize("trick", TRICKS)
def test_the_body_is_read_and_the_decoy_is_not(trick):
    read = message(tricked(trick))
    # Where the markup that hides the decoy goes unread, the views keep the decoy from saving the message.
    words = read.text.split()[-2:] if trick in HIDES_THE_MARKUP else read.text.split()
    assert (read.subject.strip(), words) == ("Prize", ["win", "cash"])
    assert bool(read.excesses) == (trick not in WITHIN_THE_LIMITS)


def test_an_excess_is_learned_as_evidence():
    raw = tricked("empty parts")
    assert named(raw, "past a limit") == {"MIME parts"}
    assert not named(raw, "past a limit", version=1)
    classifier = Classifier().train([path.read_bytes() for path in HAM], [raw, *(path.read_bytes() for path in SPAM)])
    evidence = classifier.explain(tricked("nested forwards", "other words"), top=999).evidence
    assert any(piece.feature == "past a limit" and piece.contribution > 0 for piece in evidence)


@pytest.mark.parametrize("trick", ["nested forwards", "a folded header", "a comment"])
def test_filter_gives_a_verdict_and_every_byte(model, trick):
    output = spamnb("filter", stdin=tricked(trick)).stdout
    assert not output.startswith(b"X-Spamnb: error")
    assert unstamped(output) == tricked(trick)


def test_text_after_too_many_tags_is_still_read():
    assert words(html("<i>.</i>" * 150_000 + "<p>win&nbsp;cash"))[-2:] == ["win", "cash"]


CSS = (
    "<style>|</style>|<p class=a id=b>|<a href=|<base href=|<img alt="
    "| style='|'>|\"|{|}|(|)|[|]|;|:|,|\\|/*|*/|.a|#b|p|*| |>"
    "|+|~|:not(|:has(|:nth-child(|:lang(|@media |(min-width:|1|-|.|e9|9999|%|px|color:|background:|font:|font-size:"
    "|margin:|opacity:|transform:scale(|var(--a)|--a:|!important"
    "|rgb(|lab(|oklch(|hwb(|color(xyz |none|url(|http://|@|0x"
    "|xn--|%ff|\u202e|。|\0|<font color=|<bdo dir=rtl>|</p>|<table>|<!--|?url=http%3a|safelinks.|\n"
).split("|")


@pytest.mark.parametrize("seed", range(3))
def test_no_page_is_refused(seed):
    chance = random.Random(seed)
    for _ in range(300):
        start = chance.choice(["<style>", "<p style='color:", "<style>p{", "<a href='", ""])
        assert names(html(start + "".join(chance.choices(CSS, k=chance.randrange(30))) + "}'></style><p class=a>x"))


@pytest.mark.parametrize("extension", FILES)
def test_no_damaged_attachment_costs_the_body(extension):
    chance, whole = random.Random(0), FILES[extension]
    for _ in range(25):
        content = bytearray(whole.encode() if isinstance(whole, str) else whole)
        for _ in range(chance.randint(1, 9)):
            content[chance.randrange(len(content))] = chance.randrange(256)
        assert "word: enclosed" in names(with_file(bytes(content), f"a.{extension}"))


def test_past_the_detectors_limit_a_part_is_taken_to_be_like_the_last():
    russian = b"\n" + "выигрыш ждёт вас сегодня".encode("cp1251")
    assert words(multipart("mixed", *[russian] * 80, "\nébène")) == "выигрыш ждёт вас сегодня".split() * 80 + ["ebene"]


def test_a_file_name_of_many_encoded_words_keeps_its_extension():
    name = "=?utf-8?q?a?= " * 60 + "=?utf-8?q?.html?="
    assert named(with_file("<p>win", name), "attachment word") == {"win"}


def test_lines_that_mimic_every_delimiter_are_an_excess():
    levels = "".join(f"Content-Type: multipart/mixed; boundary={'a' * n}\n\n--{'a' * n}\n" for n in range(1, 21))
    read = message(f"{HEAD}{levels}\nwin cash\n".encode() + (b"--" + b"a" * 21 + b"\n") * 9_000)
    assert (read.text.split()[:2], read.excesses) == (["win", "cash"], {"MIME parts"})
