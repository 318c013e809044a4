"""Settings, model, state and history that release 0.2.0 stored carry on. make_release_data.py tells what they hold."""

import os
import shutil
from pathlib import Path

import pytest
from dovecot import JUNK, PASSWORD
from make_release_data import ARCHIVE, CAUGHT, FILED_AWAY, MISSED, RECEIPT, RESCUED, STAMPED, TO_MARK
from owners import SEEN, UNSURE, ImapOwner, MaildirOwner, events, fresh, learned
from support import PHISH, records, run, sizes, spamnb
from xxhash import xxh3_64_hexdigest


@pytest.mark.parametrize("kind", ["IMAP", "Maildir"])
def test_nothing_is_judged_or_learned_twice(request, tmp_path, monkeypatch, kind):
    run("tar", "-xf", ARCHIVE, "--no-same-owner")
    home = (tmp_path / kind).resolve()
    model = home / "model.joblib"
    monkeypatch.setenv("SPAMNB_CONFIG", str(home / "config.toml"))
    if kind == "IMAP":
        server = request.getfixturevalue("server")
        monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", PASSWORD)
        mail = server.folder / "mail"
        shutil.copytree(home / "Mail", mail / "user999/Maildir")
        run("chown", "-R", f"{mail.stat().st_uid}:{mail.stat().st_gid}", mail)
        owner, flags = ImapOwner(server, "user999"), ("--port", server.port)
        train, sweep = ("imap", "train", *flags), ("imap", "sweep", *flags)
    else:
        owner = MaildirOwner(home / "Mail")
        (state,) = home.glob("*.maildir-*.sqlite")
        state.rename(Path(f"{model}.maildir-{xxh3_64_hexdigest(os.fsencode(owner.path('INBOX')))}.sqlite"))
        train, sweep = owner.words("train"), (*owner.words("sweep"), "--unsure-folder", "Later")

    def everything():
        return [owner.held(folder) for folder in ("INBOX", JUNK, "Later", "Receipts")], records("history")

    def totals():
        weeks = records("stats")
        return [sum(week[name] for week in weeks) for name in ("judged", "caught", "unsure", "missed", "rescued")]

    before = everything()
    assert (sizes(model), len(before[1]), totals()) == ((13, 13), 15, [8, 3, 1, 1, 1])
    assert spamnb(*sweep).out == "Learned 0 corrections; judged 0; moved 0\n"
    assert (everything(), sizes(model)) == (before, (13, 13))

    # Only the folder that 0.2.0 passed over is new, and what lies there is not taken for a correction.
    owner.mark(STAMPED, "INBOX", SEEN)
    assert "Learned 2 new ham and 0 new spam" in spamnb(*train, "--trust-folders").out
    assert learned(model, RECEIPT, FILED_AWAY, STAMPED, UNSURE) == ["ham training", "ham training", None, None]
    assert learned(model, RESCUED, MISSED) == ["ham person", "spam person"]

    owner.add("INBOX", fresh(PHISH))
    owner.drag(CAUGHT, JUNK, "Receipts")
    owner.drag(UNSURE, "Later", JUNK)
    owner.mark(TO_MARK, JUNK, b"$NotJunk")
    assert "Learned 3 corrections; judged 1; moved 0" in spamnb(*sweep, "--ham-cutoff", "1", "--spam-cutoff", "1").out
    assert (sizes(model), len(events("verdict")), totals()) == ((17, 14), 9, [9, 1, 0, 2, 3])
