import shutil
import socket

import pytest
from support import ROOT

from spamnb.engine import Engine
from spamnb.mailboxes import retry, state, state_file
from spamnb.mailboxes.imap import connection
from spamnb.mailboxes.imap.account import Account
from spamnb.mailboxes.mailbox import Folder


def test_the_pause_between_attempts_doubles_up_to_five_minutes(monkeypatch):
    pauses = []

    def pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 11:
            raise KeyboardInterrupt

    monkeypatch.setattr(retry.time, "sleep", pause)
    # Bound, but not listening: it refuses every connection.
    with socket.socket() as closed, pytest.raises(KeyboardInterrupt):
        closed.bind(("127.0.0.1", 0))
        account = Account("127.0.0.1", "ada", closed.getsockname()[1], no_tls=True)
        retry.retry_forever(lambda: iter([connection.reach(account)]), lambda text: None, lambda error: None)
    assert pauses == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]


def test_the_golden_state_opens_whole():
    shutil.copy(ROOT / "tests/data/imap-state-1.sqlite", "m.imap-u@h.sqlite")
    digests = {uid: bytes([uid]) * 16 for uid in range(1, 6)}
    with state_file.opened(Engine.open("m"), Account("h", "u").state_name(), dry_run=False) as memory:
        assert memory.register(Folder("INBOX", 7, 99)) == 3
        assert memory.examined(Folder("INBOX", 7, 99), set(digests)) == digests
        assert list(map(memory.status, digests.values())) == ["left", "moved", "set aside", "junked", "rescued"]
        assert memory.planned() == [state.Move(7, 2, digests[2], Folder("Junk", 9, 4))]
