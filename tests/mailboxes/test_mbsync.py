"""Real mbsync between Dovecot and a Maildir, with the settings that docs/reference/accounts.md gives."""

import re

import pytest
from dovecot import ASCII_PASSWORD, JUNK
from owners import DELETED, FLAGGED, FORGED, REPLY, SEEN, SENT, ImapOwner, MaildirOwner, events, fresh
from support import HAM, PHISH, SPAM, code_blocks, program, run, sizes, spamnb, write

from spamnb.accounts.places import MaildirPlace
from spamnb.engine import Engine

USERS = (f"ascii{number}" for number in range(10))


def unmarked(owner, folder):
    return sorted(re.sub(rb"X-TUID: .*\n", b"", raw) for raw in owner.texts(folder))


@pytest.mark.parametrize("rescued_on", ["server", "disk"])
@pytest.mark.parametrize("swept_on", ["server", "disk"])
def test_a_rescue_sticks_wherever_it_is_made(server, tmp_path, monkeypatch, swept_on, rescued_on):
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", ASCII_PASSWORD)
    monkeypatch.setenv("SPAMNB_MODEL", "m")
    remote = ImapOwner(server, next(USERS))
    local = MaildirOwner(tmp_path / "Mail", junk="Junk")
    swept, rescuer = ({"server": remote, "disk": local}[side] for side in (swept_on, rescued_on))
    settings = code_blocks("docs/reference/accounts.md", "If you use mbsync")[0]
    account = f"IMAPAccount home\nHost 127.0.0.1\nPort {server.port}\nSSLType None\nAuthMechs LOGIN\n"
    account += f"User {remote.user}\nPass {ASCII_PASSWORD}\n\n"
    patterns = settings.replace("Patterns *", f'Patterns * "!{JUNK[:8]}*"')
    write(tmp_path / ".mbsyncrc", account + patterns.partition("\n\n")[2])

    def sync(*what):
        run(program("mbsync"), *(what or ["-a"]))

    def sweep():
        return swept.sweep("--junk", "Junk")

    for folder in ("Junk", "Sent"):
        remote.create(folder)
    remote.add("Sent", SENT, SEEN)
    remote.client.multiappend("INBOX", [{"msg": path.read_bytes(), "flags": [SEEN]} for path in HAM])
    remote.client.multiappend("Junk", [path.read_bytes() for path in SPAM])
    sync()
    swept.spamnb("train", "--junk", "Junk", "--trust-folders")
    wanted, old = fresh(SPAM[0]), SPAM[1].read_bytes()
    for raw in (REPLY, FORGED, wanted):
        remote.add("INBOX", raw)
    sync()
    assert "judged 3; moved 2" in sweep()
    sync()
    assert "Learned 0 corrections; judged 0" in sweep()

    for raw in rescuer.texts("Junk"):
        if re.sub(rb"X-TUID: .*\n", b"", raw) in (wanted, old):
            rescuer.drag(raw, "Junk", "INBOX")
    # A sweep may come when one folder is synchronised and the other is not yet.
    sync("home:INBOX")
    assert "judged 0" in sweep()
    for _ in range(2):
        sync()
        assert "judged 0" in sweep()
    for side in (remote, local):
        assert unmarked(side, "INBOX") == sorted([*(path.read_bytes() for path in HAM), REPLY, wanted, old])
        assert unmarked(side, "Junk") == sorted([SPAM[0].read_bytes(), *(p.read_bytes() for p in SPAM[2:]), FORGED])
    assert any(b"X-TUID" in raw for raw in remote.texts("INBOX") + remote.texts("Junk")) or swept is rescuer is remote
    assert sizes("m") == (62, 59)
    assert [len(events(kind)) for kind in ("verdict", "move", "lesson")] == [3, 2, 2]


@pytest.mark.parametrize("delimiter", ";!-")
def test_another_info_delimiter_is_read_and_kept(server, tmp_path, monkeypatch, delimiter):
    monkeypatch.setenv("SPAMNB_MODEL", "m")
    remote, local = ImapOwner(server, next(USERS)), MaildirOwner(tmp_path / "Mail", junk="Junk")
    write(
        tmp_path / ".mbsyncrc",
        f"IMAPStore far\nHost 127.0.0.1\nPort {server.port}\nSSLType None\nAuthMechs LOGIN\n"
        f"User {remote.user}\nPass {ASCII_PASSWORD}\n\n"
        f"MaildirStore near\nPath ~/Mail/\nInbox ~/Mail/INBOX\nInfoDelimiter {delimiter}\n\n"
        "Channel home\nFar :far:\nNear :near:\nPatterns INBOX Junk\nSyncState *\n",
    )

    def sync():
        run(program("mbsync"), "-a")

    remote.create("Junk")
    remote.client.multiappend("INBOX", [{"msg": path.read_bytes(), "flags": [SEEN]} for path in HAM])
    remote.client.multiappend("Junk", [path.read_bytes() for path in SPAM])
    remote.add("INBOX", fresh(PHISH, 1), SEEN, DELETED)
    sync()
    assert "Learned 60 new ham and 60 new spam" in local.spamnb("train", "--trust-folders").out
    assert "Read 60 ham" in spamnb("train", "Mail/INBOX", "Mail/Junk", "--model", "other").out

    remote.add("INBOX", fresh(PHISH, 2), SEEN)
    remote.add("INBOX", fresh(PHISH, 3), DELETED)
    remote.add("INBOX", fresh(PHISH, 4), FLAGGED)
    sync()
    before = set(local.files("Junk"))
    assert "judged 1; moved 1" in local.sweep()
    (moved,) = set(local.files("Junk")) - before
    assert moved.parent.name == "new" and moved.name.endswith(f"{delimiter}2,F")

    delivered = b"Subject: A digest\n\nNews\n"
    with MaildirPlace("Mail").linked() as link, link.opened(Engine.open("m"), dry_run=False) as (mailbox, _):
        mailbox.deliver(delivered)
    sync()
    assert [flags for raw, flags in remote.held("Junk") if b"Message-ID: <4." in raw] == [[FLAGGED]]
    remote.mark(next(raw for raw in remote.texts("INBOX") if b"A digest" in raw), "INBOX", SEEN)
    sync()
    assert [path.name[-4:] for path in local.files("INBOX") if path.read_bytes() == delivered] == [f"{delimiter}2,S"]
    assert not any(":" in path.name for path in local.files("INBOX") + local.files("Junk"))
