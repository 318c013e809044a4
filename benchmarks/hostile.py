"""Hostile input at a tenth of its size and at full size: each must end quickly, in a verdict or a refusal.

Words after the command choose the inputs whose names hold them.
"""

import base64
import bz2
import gzip
import io
import random
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from harness import SAMPLE, SPAMNB, medians, run

HEAD = b"From: a@example.org\nTo: b@example.net\n"
HTML = HEAD + b"Content-Type: text/html\n\n"
MIXED = HEAD + b"Content-Type: multipart/mixed; boundary=b\n\n"
ENVELOPE = b"From a@example.org Mon Jan  1 10:00:00 2024\n"
MB = 1_000_000


def words(size: int, letters: str = "abcdefghijklmnopqrstuvwxyz    \n") -> bytes:
    return "".join(random.Random(0).choices(letters, k=min(size, MB))).encode() * max(size // MB, 1)


def attachment(size: int) -> bytes:
    part = b"--b\nContent-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n"
    return MIXED + part + (b"QUJD" * 19 + b"\n") * (size // 77) + b"--b\n\nwin cash\n--b--\n"


def nested(depth: int) -> bytes:
    return HEAD + b"".join(b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(depth))


def zip_bomb(size: int) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("a.eml", "w") as member:
        for _ in range(size // MB):
            member.write(b"a" * MB)
    return data.getvalue()


def attached(content: bytes, copies: int = 1) -> bytes:
    part = b"--b\nContent-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n\n"
    return MIXED + b"--b\n\nwin cash\n" + (part + base64.encodebytes(content)) * copies + b"--b--\n"


def pdf_bomb(line: bytes, size: int) -> bytes:
    """One page, whose drawing commands expand to this size."""
    packer = zlib.compressobj()
    first, again = (packer.compress(line * (MB // len(line))) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    stream = first + again * (size // MB)
    return (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R>>endobj\n"
        b"4 0 obj<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream endobj\ntrailer<</Root 1 0 R>>"
    ) % (len(stream), stream)


def word_file(pieces: Iterable[bytes], spare_members: int = 0) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("word/document.xml", "w") as member:
            member.writelines(pieces)
        for number in range(spare_members):
            archive.writestr(f"word/{number}.xml", "<a/>")
    return data.getvalue()


def entity_bomb(levels: int) -> bytes:
    entities = b"".join(b'<!ENTITY e%d "%s">' % (n + 1, b"&e%d;" % n * 10) for n in range(levels))
    return word_file([b'<!DOCTYPE t [<!ENTITY e0 "win">%s]><t>&e%d;</t>' % (entities, levels)])


def heavy_css(count: int) -> bytes:
    paragraphs = b"".join(b"<p style='top:%dpx'>x" % n for n in range(count))
    return HTML + b"<style>p{color:red" + b";" * 1_800 + b"}</style>" + paragraphs


def numbered(pattern: bytes, count: int) -> bytes:
    return b"".join(pattern % n for n in range(count))


CASES: dict[str, tuple[Callable[[int], bytes], int]] = {
    "50 MB of text": (lambda size: HEAD + b"\n" + words(size), 50 * MB),
    "50 MB attachment": (attachment, 50 * MB),
    "50 MB of empty lines in a part": (lambda size: MIXED + b"--b\n" + b"\n" * size + b"x", 50 * MB),
    "50 MB on one line": (lambda size: MIXED + b"--b\n\n" + b"a" * size, 50 * MB),
    "5,000 nested parts": (nested, 5_000),
    "100,000 unclosed tags": (lambda count: HTML + b"<div><b>x" * (count // 2), 100_000),
    "100,000 mismatched tags": (lambda count: HTML + b"<b>x</i>" * (count // 2), 100_000),
    "100,000 unclosed links": (lambda count: HTML + b"<a href=x><div>text " * (count // 2), 100_000),
    "100,000 attributes in a tag": (
        lambda count: HTML + b"<p " + b" ".join(b"a%d=1" % n for n in range(count)) + b">",
        100_000,
    ),
    "40,000 styles and a long rule": (heavy_css, 40_000),
    "190,000 styles": (lambda count: HTML + numbered(b"<p style='color:#%06x;top:1px'>x", count), 190_000),
    "100,000 escaped styles": (lambda count: HTML + numbered(b"<p style='\\63olor:hsl(%d 9%% 9%%)'>x", count), 100_000),
    "20,000 selectors": (
        lambda count: (
            HTML + b"<style>" + numbered(b"p~p:nth-of-type(%d) *{color:red}", count) + b"</style>" + b"<p>x" * 5 * count
        ),
        20_000,
    ),
    "20,000 rules for all": (
        lambda count: (
            HTML + b"<style>" + numbered(b"*{--a%d:b;top:var(--a1)}", count) + b"</style>" + b"<p>x" * 5 * count
        ),
        20_000,
    ),
    "50 MB of tags": (lambda size: HTML + b"<i a>x" * (size // 6), 50 * MB),
    "50 MB of comments": (lambda size: HTML + b"<!---->x" * (size // 8), 50 * MB),
    "50 MB of tiny parts": (lambda size: MIXED + b"--b\n\nx\n" * (size // 7), 50 * MB),
    "20,000 HTML parts": (
        lambda count: MIXED + b"--b\nContent-Type: text/html\n\n<style>p>b{top:0}</style><p><b>x\n" * count,
        20_000,
    ),
    "50 MB of forwards": (lambda size: HEAD + b"Content-Type: message/rfc822\n\n" * (size // 30), 50 * MB),
    "forwards of tiny parts": (
        lambda count: (
            MIXED
            + (b"--b\nContent-Type: message/rfc822\n\n" + MIXED.replace(b"=b", b"=c") + b"--c\n\nx\n" * 900) * count
        ),
        5_000,
    ),
    "10,000 parts with no charset": (
        lambda count: MIXED + b"".join(b"--b\n\n" + random.Random(n).randbytes(1_100) + b"\n" for n in range(count)),
        10_000,
    ),
    "10,000 signed parts": (lambda count: MIXED + b"--b\nContent-Type: application/pkcs7-mime\n\nx\n" * count, 10_000),
    "100,000 odd links": (
        lambda count: HTML + numbered("<a href=//é%d.example>pаypal.com</a>".encode(), count),
        100_000,
    ),
    "50 MB of headers": (lambda size: HEAD + b"a:b\n" * (size // 4) + b"\nhi", 50 * MB),
    "50 MB of parameters": (
        lambda size: HEAD + b"Content-Type: multipart/a" + b';a="(' * (size // 5) + b"\n\nhi",
        50 * MB,
    ),
    "PDF bomb, 2 GB": (lambda size: attached(pdf_bomb(b" ", size)), 2_000 * MB),
    "20 PDFs of 100 MB of text": (lambda size: attached(pdf_bomb(b"BT (win) Tj ET\n", size), 20), 100 * MB),
    "Word bomb, 1 GB": (
        lambda size: attached(word_file([b"<a>", *[b"<p/>" * (MB // 4)] * (size // MB)]), 5),
        1_000 * MB,
    ),
    "Word file of 150,000 members": (lambda count: attached(word_file([b"<a/>"], count)), 150_000),
    "XML entities, 10 GB": (lambda size: attached(entity_bomb(len(str(size)) - 1)), 10_000 * MB),
    "1 MB header": (lambda size: HEAD + b"Subject: " + b"a " * (size // 2) + b"\n\nhi", MB),
    "400 kB of open parameters": (lambda size: HEAD + b'Content-Type: a/b; c="' + b";" * size + b"\n\nhi", 400_000),
    "1 MB of combining marks": (lambda size: HEAD + b"\na" + "\u0301\u0316".encode() * (size // 4), MB),
    "1 MB of mixed scripts": (lambda size: HEAD + b"\n" + words(size // 2, "abcаеоαβ免费𝐚 "), MB),
    "gzip bomb, 1 GB": (lambda size: gzip.compress(b"a" * MB) * (size // MB), 1_000 * MB),
    "bzip2 bomb, 1 GB": (lambda size: bz2.compress(b"a" * 10 * MB) * (size // (10 * MB)), 1_000 * MB),
    "zip bomb, 1 GB": (zip_bomb, 1_000 * MB),
    "gzip bomb of tiny messages": (
        lambda size: gzip.compress((ENVELOPE + HEAD + b"\n") * 12_000) * (size // MB),
        100 * MB,
    ),
}


def main() -> None:
    print(f"{'input':<32}{'a tenth':>9}{'in full':>9}{'ratio':>7}{'memory':>9}  outcome")
    with tempfile.TemporaryDirectory() as work:
        model, tenth, full = (Path(work, name) for name in ("model", "tenth", "full"))
        run([SPAMNB, "train", SAMPLE, "--model", model])
        classify = [SPAMNB, "classify", "--model", model]
        plain = medians(3, {"plain": lambda: run([*classify, SAMPLE / "mail.txt"]).seconds})["plain"]
        print(f"{'a plain mail':<41}{plain:7.2f} s")
        for name, (make, size) in CASES.items():
            if not all(word in name for word in sys.argv[1:]):
                continue
            tenth.write_bytes(make(size // 10))
            full.write_bytes(make(size))
            jobs = {path.name: lambda path=path: run([*classify, path], ok=(0, 1)).seconds for path in (tenth, full)}
            times, watched = medians(3, jobs), run([*classify, full], ok=(0, 1), memory=True)
            outcome = watched.errors.partition(f"{full}")[2].partition(": ")[2].split("\n")[0][:50] or "a verdict"
            figures = f"{times['tenth']:7.2f} s{times['full']:7.2f} s{times['full'] / times['tenth']:7.1f}"
            print(f"{name:<32}{figures}{watched.megabytes:6.0f} MB  {outcome}", flush=True)


if __name__ == "__main__":
    main()
