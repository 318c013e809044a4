import string
import unicodedata

import pytest
from reading import html, message, named
from support import mail

from spamnb.text import tokenise
from spamnb.text.batch import Batch
from spamnb.text.features import evasion
from spamnb.text.folding import fold

PANGRAM = "the quick brown fox jumps over a lazy dog"


def run_from(first):
    return "".join(chr(first + place) for place in range(26))


def evasions(raw):
    batch = Batch([message(raw)], (), punctuation=True)
    return {found.text(index) for found in evasion.namespaces(batch) for index in range(len(found.hashes))}


ALPHABETS = [
    "ᴀʙᴄᴅᴇғɢʜɪᴊᴋʟᴍɴᴏᴘǫʀsᴛᴜᴠᴡxʏᴢ",
    "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ",
    "ᴀвᴄᴅᴇғɢнɪᴊкʟмɴᴏᴘǫʀsтᴜᴠᴡxʏᴢ",
    "ᵃᵇᶜᵈᵉᶠᵍʰᶦʲᵏˡᵐⁿᵒᵖqʳˢᵗᵘᵛʷˣʸᶻ",
    *map(run_from, (0x249C, 0x24B6, 0xFF41, 0x1D41A, 0x1D586, 0x1F110, 0x1F130, 0x1F150, 0x1F170, 0x1F1E6, 0x1CCD6)),
]


@pytest.mark.parametrize("alphabet", ALPHABETS, ids=lambda alphabet: unicodedata.name(alphabet[5], "outlined"))
def test_every_styled_alphabet(alphabet):
    styled = PANGRAM.translate(str.maketrans(string.ascii_lowercase, alphabet))
    assert tokenise(styled) == PANGRAM.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ᴛᴜʀɴ ᴏғғ ғ ʀ ᴇ ᴇ", "turn off free"),
        ("get ʎǝuoɯ ǝǝɹɟ now", "get free money now"),
        ("Send the r a n s o m today", "send the ransom today"),
        ("F R E E  M O N E Y", "free money"),
        ("W I N   A   N E W   C A R", "win a new car"),
        ("c.a.s.i.n.o b-o-n-u-s", "casino bonus"),
        ("v_i_a_g_r_a, p*i*l*l*s", "viagra pills"),
        ("v.i-a_g*r.a", "viagra"),
        ("l - o - a - n - s", "loans"),
        ("p•r•i•z•e and w·a·l·l·e·t", "prize and wallet"),
        ("b\xa0o\xa0n\xa0u\xa0s g\u2009i\u2009f\u2009t", "bonusgift"),
        ("b⭐o⭐n⭐u⭐s", "bonus"),
        ("𝐟 𝐫 𝐞 𝐞  ⓖ ⓘ ⓕ ⓣ", "free gift"),
        ("f \u200br \u200be \u200be", "free"),
        ("Ваша с к и д к а ждёт", "ваша скидка ждёт"),
        ("g é n i a l", "genial"),
        ("get a F R E E gift", "get a free gift"),
        ("claim a p r i z e", "claim aprize prize"),
        ("your a c c o u n t", "your account"),
    ],
)
def test_a_disguised_word_is_read(text, expected):
    assert tokenise(text) == expected.split()


@pytest.mark.parametrize(
    "text",
    [
        "J. R. R. Tolkien and A. J. P. E. Taylor",
        "the U.S.A., A.S.A.P.",
        "a b c d e f g",
        "S M T W T F S",
        "Y N Y Y N",
        "A C B A D",
        "| a | x | e | s |",
        "a\tx\te\ts\nf\nr\ne\ne",
        "options w, o, r, d",
        "a + x + e + s",
        "diff -b -w -u -d",
        "1 2 3 4 5",
        "il y a à faire",
        "я и в лесу",
        "나 는 그 때 이 집",
        "我 们 在 这 里",
        "🇫🇷🇩🇪 🇬🇧 🇪🇺",
        "ғылым және бағдарлама",
    ],
)
def test_ordinary_text_keeps_its_words(text):
    folded, disguises = fold(text)
    assert (len("".join(folded.split())), disguises) == (len("".join(text.split())), set())
    assert len(folded.split()) >= len(text.split())
    assert not evasions(mail(text, kind="text/plain; charset=utf-8"))


def test_spaced_letters_are_read_by_every_version_and_named_only_by_the_new_kind():
    raw = mail("my w a l l e t")
    assert "wallet" in named(raw, "word", version=1)
    assert not named(raw, "disguise", version=2)
    assert evasions(raw) == {"disguise: spaced letters"}


@pytest.mark.parametrize(
    "rest",
    [
        "?to=https%253A%252F%252Fpay.evil.example%252Fa",
        "out/aHR0cHM6Ly9wYXkuZXZpbC5leGFtcGxlL2E",
        "?p=eyJ1IjoiaHR0cHM6XC9cL3BheS5ldmlsLmV4YW1wbGVcL2EifQ",
        "#https://www.google.com/amp/s/pay.evil.example",
        "amp/s/pay.evil.example/go",
        "?q=%2Famp%2Fs%2Fpay.evil.example%2Fgo",
    ],
)
def test_an_address_inside_an_unknown_link_counts_beside_it(rest):
    raw = html(f'<a href="https://click.example/{rest}">here</a>')
    assert "link host: pay.evil.example" in evasions(raw)
    assert named(raw, "link host", version=2) == {"example", "click.example"}


def test_words_past_the_limit_stay_and_the_excess_is_named():
    text = "ғʀᴇᴇ " + " ".join(f"Ж{number}" for number in range(9_000)) + " cash"
    assert tokenise(text)[:1] + tokenise(text)[-2:] == ["free", "ж8999", "cash"]
    assert evasions(mail(text, kind="text/plain; charset=utf-8")) == {"past a limit: words that are not ASCII"}
