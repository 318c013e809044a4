import os
import tempfile
from pathlib import Path

import pytest
from dovecot import CAPABILITIES, PASSWORD, Dovecot
from owners import DovecotMaildirOwner, ImapOwner, MaildirOwner
from support import program


@pytest.fixture(scope="module")
def server(request):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        with Dovecot(program("dovecot"), Path(folder), CAPABILITIES[getattr(request, "param", "MOVE")]) as dovecot:
            yield dovecot


@pytest.fixture
def account(server, monkeypatch):
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", PASSWORD)
    return ImapOwner(server)


@pytest.fixture(params=["IMAP", "Maildir"])
def owner(request, tmp_path):
    if request.param == "IMAP":
        return request.getfixturevalue("account")
    if request.param == "Maildir under Dovecot":
        return DovecotMaildirOwner(request.getfixturevalue("server"))
    return MaildirOwner(tmp_path / "Mail")
