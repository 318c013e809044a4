"""A running `spamnb review`, the mail that it shows, and the parts of its page."""

import base64
import http.client
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from owners import fresh, with_fields
from playwright.sync_api import sync_playwright
from support import HAM, PHISH, SPAMNB, write

# With this cut-off, mail that reads like ham is unsure, and no verdict is borderline.
ALL_HAM_IS_UNSURE = "ham_cutoff = 0\n"
MARKUP = "<script>document.title='run'</script><img src=/loaded onerror=alert(1)><a href=/clicked>\"'&amp;{{ 7*7 }}"
RIGHT_TO_LEFT = "\u202eשלום עולם \u2067مرحبا\x1b[31m\x07 gpj.exe"
LONG = "W" * 10_000


def settings_file():
    return Path.home() / ".config/spamnb/config.toml"


def save_account(owner, settings=ALL_HAM_IS_UNSURE, port=None):
    if hasattr(owner, "server"):
        table = f'[imap.home]\nhost = "127.0.0.1"\nport = {port or owner.server.port}\n'
        table += f'user = "{owner.user}"\nno_tls = true\n'
    else:
        table = f'[maildir.home]\npath = "{owner.maildir}"\n'
    write(settings_file(), f"# My own comment\n{settings}\n{table}")


def unsure(number, sender=None):
    sender = sender or f"friend{number}@example.org"
    return with_fields(fresh(HAM[2], number), From=sender, Subject=f"Lunch {number:02}") + b"\nNumber %d\n" % number


def phish(number):
    return with_fields(fresh(PHISH, number), From=f"notice@depot{number}.example", Subject=f"Package on hold {number}")


def hostile(name, text, body=None, kind="text/plain"):
    """A message with this text in its sender's name, its subject and its body. A search for `name` finds it."""
    data = text.encode()
    pieces = [text[start : start + 12].encode() for start in range(0, len(text), 12)]
    words = "\n ".join(f"=?utf-8?b?{base64.b64encode(piece).decode()}?=" for piece in pieces)
    head = f"From: {words[:2_000].rpartition('?=')[0]}?= <{name}@example.net>\nSubject: {name} {words}\n"
    head += f"Content-Type: {kind}; charset=utf-8\nContent-Transfer-Encoding: base64\n\n"
    return head.encode() + base64.encodebytes(body.encode() if body else data)


class Review(NamedTuple):
    address: str
    process: subprocess.Popen

    @property
    def origin(self):
        return f"http://{urlsplit(self.address).netloc}"

    @property
    def root(self):
        return urlsplit(self.address).path

    def ask(self, path, form=None, method=None, **headers):
        """The answer to a request that no browser has had a say in."""
        connection = http.client.HTTPConnection(urlsplit(self.address).netloc, timeout=60)
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        connection.request(method or ("POST" if form else "GET"), path, form and urlencode(form), headers)
        answer = connection.getresponse()
        answer.text = answer.read().decode()
        connection.close()
        return answer


@contextmanager
def running(*words):
    with subprocess.Popen([SPAMNB, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.errors = process.communicate(timeout=60)[1]
    assert process.returncode == 0 and "Traceback" not in process.errors, process.errors


@contextmanager
def review(*flags):
    with running("review", *(flags or ["--no-browser"])) as process:
        yield Review(process.stdout.readline().removesuffix("\n"), process)


def row(page, subject):
    return page.get_by_role("listitem").filter(has=page.get_by_role("heading", name=subject))


def subjects(page):
    return page.locator(".row h2").all_inner_texts()


def go(page, place):
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=place).click()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    press(page, "Search")


@contextmanager
def chromium(program):
    """A browser that asks nothing of any other host."""
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*quiet, "--disable-gpu"])
