import os
import tempfile
from pathlib import Path

import pytest
from dovecot import PASSWORD, Dovecot
from owners import ImapOwner, MaildirOwner
from playwright.sync_api import expect
from reviewing import chromium
from support import program

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        with Dovecot(program("dovecot"), Path(folder)) as dovecot:
            yield dovecot


@pytest.fixture(params=["IMAP", "Maildir"])
def owner(request, tmp_path, monkeypatch):
    if request.param == "Maildir":
        return MaildirOwner(tmp_path / "Mail")
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", PASSWORD)
    return ImapOwner(request.getfixturevalue("server"))


# Playwright keeps an event loop running, which must end before tests that start their own.
@pytest.fixture(scope="module")
def browser():
    with chromium(program("chromium")) as launched:
        yield launched


@pytest.fixture
def page(browser, request):
    """A tab that fails the test on a script's error or dialog, or a breach of the content security policy."""
    faults = []
    with browser.new_context(java_script_enabled=getattr(request, "param", "") != "no script") as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield tab
    assert not faults
