"""Hostile mail under 1 MB: the processor time and memory of `spamnb classify`, against a plain mail's.

The helper process counts too. Words after the command choose the inputs whose names hold them.
"""

import base64
import gzip
import io
import os
import random
import resource
import sys
import tempfile
import zipfile
from collections.abc import Callable
from itertools import count
from pathlib import Path

from harness import SAMPLE, SPAMNB, run
from hostile import HEAD, HTML, MB, MIXED, attached, pdf_bomb, word_file

UTF8 = HEAD + b"Content-Type: text/plain; charset=utf-8\n\n"
PAGE = HEAD + b"Content-Type: text/html; charset=utf-8\n\n"
HAN = "".join(map(chr, range(0x4E00, 0x9000)))
CHANCE = random.Random(0)


def filled(head: bytes, piece: Callable[[int], str | bytes]) -> bytes:
    """The head, and then as many numbered pieces as fit."""
    data = bytearray(head)
    for number in count():
        more = piece(number)
        more = more.encode() if isinstance(more, str) else more
        if len(data) + len(more) >= MB:
            break
        data += more
    return bytes(data)


def drawn(letters: str, size: int) -> str:
    return "".join(CHANCE.choices(letters, k=size))


def zipped(*contents: bytes, extension: str = "html") -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.{extension}", content)
    return data.getvalue()


def every_format() -> bytes:
    starts = (b"BEGIN:VCALENDAR", b"\xd0\xcf\x11\xe0", b"\x78\x9f\x3e\x22", b"{\\rtf", b"PK\3\4", b"\x1f\x8b\x08")
    files = [start + b" " * 300_000 * (start[0] == 66) for start in starts] + [pdf_bomb(b"BT (a) Tj ET\n", 20 * MB)] * 3
    return MIXED + b"".join(attached(file)[len(MIXED) : -len(b"--b--\n")] for file in files)


def bombs_and_odd_text() -> bytes:
    """Each spends a budget of its own."""
    bombs = attached(pdf_bomb(b"BT (win) Tj ET\n", 15 * MB), 3)[: -len(b"--b--\n")]
    return filled(bombs + b"--b\n\n", lambda n: drawn("abаеоαβ免𝐚é.", 6) + " ")


def encoded_word() -> str:
    return f"=?x?b?{base64.b64encode(CHANCE.randbytes(6)).decode()}?= a "


def international_host() -> str:
    return ".".join(drawn(HAN, 50) for _ in range(3))


CASES: dict[str, Callable[[], bytes]] = {
    "PDF bombs": lambda: attached(pdf_bomb(b"BT (win) Tj ET\n", 15 * MB), 20),
    "PDF bombs of blanks": lambda: attached(pdf_bomb(b" ", 300 * MB), 2),
    "Word bombs": lambda: attached(word_file([b"<a>", b"<p/>" * MB]), 20),
    "files of every format": every_format,
    "bombs and odd text": bombs_and_odd_text,
    "zipped pages": lambda: attached(zipped(*[b"<p>a b<a href=//a.bc>" * 400_000] * 3), 8),
    "zipped mail": lambda: attached(zipped(*[MIXED + b"--b\n\n\xff\xe1\n" * 99_000] * 9, extension="eml"), 20),
    "zips in zips": lambda: attached(
        zipped(*[zipped(*[zipped(b"a " * MB)] * 10, extension="zip")] * 10, extension="zip"), 20
    ),
    "gzip bombs": lambda: attached(gzip.compress(b"<html>" + b"a " * 10 * MB), 20),
    "a long invitation": lambda: attached(b"BEGIN:VCALENDAR\n" + b"SUMMARY;a=b;c=d:e\n" * 40_000),
    "international links": lambda: filled(PAGE, lambda n: f"<a href=//{international_host()}>a</a>"),
    "international images": lambda: filled(PAGE, lambda n: f"<img src=//{international_host()}>"),
    "international link texts": lambda: filled(PAGE, lambda n: f"<a href=//a.bc>{international_host()}.com</a>"),
    "Punycode links": lambda: filled(HTML, lambda n: f"<a href=//{f'xn--{n}bcher-kva.' * 25}de>a.de</a>"),
    "hosts of combining marks": lambda: filled(
        PAGE, lambda n: f"<a href=//{n}{chr(0x301) * 120}{chr(0x316) * 120}>a</a>"
    ),
    "percent-encoded hosts": lambda: filled(HTML, lambda n: f"<a href=//{n}{'%41.' * 120}>a.bc</a>"),
    "wrappers in wrappers": lambda: filled(HTML, lambda n: f"<a href={'https://google.com/amp/s/' * 19}{n}.com>a</a>"),
    "escaped wrappers": lambda: filled(
        HTML, lambda n: f"<a href=//safelinks.a.bc/?url={'%25%' * 900}&u={n}{'%25%' * 900}>a</a>"
    ),
    "long wrappers": lambda: filled(HTML, lambda n: f"<a href=//{n}{'a-' * 400}.ctp.a.bc{'/' * 7_000}>a</a>"),
    "addresses in text": lambda: filled(UTF8, lambda n: f"http://{'a' * 90}/" * 2),
    "distinct Russian words": lambda: filled(UTF8, lambda n: drawn("абвгдежзиклмнопрст", 4) + " "),
    "distinct mixed words": lambda: filled(UTF8, lambda n: drawn("abаеоαβ免𝐚é.", 6) + " "),
    "one Chinese word": lambda: filled(UTF8, lambda n: drawn(HAN, 1_000)),
    "all of Unicode": lambda: filled(UTF8, lambda n: chr(0x10000 + n) + " " * (n % 9 == 0)),
    "ligatures": lambda: filled(UTF8, lambda n: "ﷺ㌀" * 9 + f"{n} "),
    "combining marks": lambda: filled(UTF8, lambda n: "\u0301" * 100 + "\u0316" * 100),
    "overrides": lambda: filled(UTF8, lambda n: "\u202ea\n"),
    "flags and turned letters": lambda: filled(UTF8, lambda n: "ɐǝ 🇦🇧 ғ " * 50 + "\n"),
    "spaced letters": lambda: filled(UTF8, lambda n: "é w i n s no "),
    "filters' notices": lambda: filled(UTF8, lambda n: "mailscanner virus scanned outside often get this mail "),
    "parts with no charset": lambda: filled(MIXED, lambda n: b"--b\n\n" + CHANCE.randbytes(100) + b"\n"),
    "a late byte with no charset": lambda: filled(MIXED, lambda n: b"--b\n\n" + b"a " * 5_000 + b"\xe9\n"),
    "tiny parts": lambda: filled(MIXED, lambda n: "--b\n\nx\n"),
    "tiny containers": lambda: filled(MIXED, lambda n: f"--b\nContent-Type:multipart/a;boundary={n}\n\n" + "--\n" * 9),
    "deep containers": lambda: filled(
        HEAD,
        lambda n: (
            f"Content-Type:multipart/a;boundary={'a' * (n + 1)}\n\n--{'a' * (n + 1)}\n" if n < 20 else f"--{'a' * 21}\n"
        ),
    ),
    "deep alternatives": lambda: filled(
        HEAD,
        lambda n: (
            f"Content-Type:multipart/alternative;boundary={n}\n\n--{n}\n" if n < 99 else "--98\nContent-Type:a/b\n\n"
        ),
    ),
    "padded Base64": lambda: filled(
        MIXED, lambda n: "--b\nContent-Transfer-Encoding:base64\n\n" + "a=" * 160_000 + "\n"
    ),
    "uuencoded parts": lambda: filled(
        MIXED, lambda n: "--b\nContent-Transfer-Encoding:uue\n\nbegin 644 a\n" + "!a\n" * 30
    ),
    "uuencoded lines": lambda: filled(
        MIXED, lambda n: "--b\nContent-Transfer-Encoding:uue\n\nbegin 644 a\n" + "!aaaa\n" * 80_000
    ),
    "odd file names": lambda: filled(
        MIXED, lambda n: f"--b\nContent-Type:a/b;name={drawn(HAN, 100)}.{drawn(HAN, 200)}\n\n"
    ),
    "encoded file names": lambda: filled(
        MIXED, lambda n: f'--b\nContent-Type:a/b;name="{"".join(encoded_word() for _ in range(45))}"\n\n'
    ),
    "file names in sections": lambda: filled(MIXED, lambda n: "--b\nContent-Type:a/b" + ";name*1*=%e9" * 50 + "\n\n"),
    "odd addresses": lambda: filled(HEAD, lambda n: f"To: {drawn(HAN, 330)}\n" if n < 190 else "\n"),
    "encoded addresses": lambda: filled(
        HEAD, lambda n: f"To: {''.join(encoded_word() for _ in range(50))}\n" if n < 190 else "\n"
    ),
    "a From of comments": lambda: filled(b"To: a@b.example\nFrom: ", lambda n: f"(({n})@"),
    "a From of encoded words": lambda: filled(b"To: a@b.example\nFrom: ", lambda n: f"{encoded_word()} é{n}@a{n}.b "),
    "many results": lambda: filled(
        b"To: a@b.example\nFrom: boss@example.net\n",
        lambda n: f"Authentication-Results: a{n}.b; dkim=pass ((a)) header.d=c{n}.d\n",
    ),
    "distinct styles": lambda: filled(
        PAGE, lambda n: f"<p style='margin:{n}px;color:#{n % 999:03}'>word{n} and more</p>"
    ),
    "styled Chinese": lambda: filled(PAGE, lambda n: f"<p class=c{n}>{drawn(HAN, 200)}</p>"),
    "many selectors": lambda: filled(
        PAGE + b"<style>" + b"".join(b"div p.c%d b{color:red}" % n for n in range(8_000)) + b"</style>",
        lambda n: f"<div><p class=c{n % 8_000}><b>a</b></p></div>",
    ),
    "open encoded words": lambda: filled(
        MIXED, lambda n: f"--b\nContent-Type:message/rfc822\n\nTo:a\nSubject:{n}{'=?a?q?' * 1_300}\n\na\n"
    ),
}


def processor_seconds(command: list[str | Path]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, ok=(0, 1))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        model, mail = Path(work, "model"), Path(work, "mail.eml")
        run([SPAMNB, "train", SAMPLE, "--model", model])
        settings = Path(work, "config.toml")
        settings.write_text('allow = ["boss@example.net"]\nblock = ["bad.example"]\n')
        os.environ["SPAMNB_CONFIG"] = str(settings)
        classify: list[str | Path] = [SPAMNB, "classify", "--model", model]
        plain = min(processor_seconds([*classify, SAMPLE / "mail.txt"]) for _ in range(3))
        print(f"{'a plain mail':<30}{plain:6.2f} s")
        for name, make in CASES.items():
            if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
                continue
            size = mail.write_bytes(make())
            seconds = processor_seconds([*classify, mail])
            memory = run([*classify, mail], ok=(0, 1), memory=True).megabytes
            print(f"{name:<30}{seconds:6.2f} s{seconds / plain:6.1f} x{memory:6.0f} MB{size // 1_000:6} kB", flush=True)


if __name__ == "__main__":
    main()
