"""Hostile input at a tenth of its size and at full size: each must end quickly, in a verdict or a refusal."""

import bz2
import gzip
import io
import random
import tempfile
import zipfile
from collections.abc import Callable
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
        for name, (make, size) in CASES.items():
            tenth.write_bytes(make(size // 10))
            full.write_bytes(make(size))
            jobs = {path.name: lambda path=path: run([*classify, path], ok=(0, 1)).seconds for path in (tenth, full)}
            times, watched = medians(3, jobs), run([*classify, full], ok=(0, 1), memory=True)
            outcome = watched.errors.partition(f"{full}")[2].partition(": ")[2].split("\n")[0][:50] or "a verdict"
            figures = f"{times['tenth']:7.2f} s{times['full']:7.2f} s{times['full'] / times['tenth']:7.1f}"
            print(f"{name:<32}{figures}{watched.megabytes:6.0f} MB  {outcome}", flush=True)


if __name__ == "__main__":
    main()
