"""What the tests share: running the installed commands, and making mail."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = ROOT / "sample_corpus"
HAM, SPAM = (sorted((SAMPLE / label).iterdir()) for label in ("ham", "spam"))
PHISH = SAMPLE / "mail.txt"
BIN = Path(sys.executable).parent
SPAMNB = BIN / "spamnb"


def absent(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or absent(name)


def run(*command, stdin=b"", code=0, **options):
    """The finished process, with `out` and `err` as text. `code=None` takes any exit code."""
    data = stdin.read_bytes() if isinstance(stdin, Path) else stdin
    done = subprocess.run(list(map(str, command)), input=data, capture_output=True, timeout=300, **options)
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert "Traceback" not in done.err
    assert code in (None, done.returncode), done.err or done.out
    return done


def spamnb(*words, **options):
    return run(SPAMNB, *words, **options)


def records(*words, **options):
    return [json.loads(line) for line in spamnb(*words, "--format", "json", **options).out.splitlines()]


def scores(*words, **options):
    return [record["log_odds"] for record in records("classify", *words, **options)]


def sizes(model):
    (info,) = records("info", "--model", model)
    return info["ham"], info["spam"]


def mail(body, subject="Hello", kind="text/plain; charset=utf-8", headers=""):
    head = f"From: ada@example.org\nTo: bo@example.net\nSubject: {subject}\n{headers}Content-Type: {kind}\n\n"
    return head.encode() + (body.encode() if isinstance(body, str) else body) + b"\n"


def multipart(kind, *parts):
    body = b"".join(b"--cut\n" + (part.encode() if isinstance(part, str) else part) + b"\n" for part in parts)
    return mail(body + b"--cut--", kind=f"multipart/{kind}; boundary=cut")


def as_mbox(messages):
    quoted = (re.sub(rb"(?m)^(>*From )", rb">\1", message) for message in messages)
    return b"".join(b"From ada@example.org Mon Jan  1 10:00:00 2024\n" + message + b"\n" for message in quoted)


def unstamped(output, name=b"X-Spamnb"):
    kept, found = re.subn(rb"(?m)^" + name + rb": [^\n]*\n", b"", output, count=1)
    assert found
    return kept


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def code_blocks(page, heading):
    """The fenced blocks under one heading of a page of the docs."""
    section = (ROOT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"(?ms)^```\w*\n(.*?)^```", section)
