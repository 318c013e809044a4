"""What holds for every kind of mailbox."""

import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from dovecot import JUNK
from owners import (
    DELETED,
    FLAGGED,
    FORGED,
    REPLY,
    SEEN,
    SENT,
    UNSURE,
    events,
    fresh,
    learned,
    with_fields,
    with_last_field,
)
from support import HAM, PHISH, SPAM, mail, records, sizes, spamnb, write


def let_days_pass(model, days):
    (path,) = [path for path in model.parent.glob("model.joblib.*.sqlite") if "history" not in path.name]
    with closing(sqlite3.connect(path)) as state, state:
        state.execute("UPDATE examined SET since = since - ?", [days * 86_400])


@pytest.mark.parametrize("owner", ["IMAP", "Maildir", "Maildir under Dovecot"], indirect=True)
def test_from_training_to_a_rescue(owner, tmp_path, monkeypatch):
    model = tmp_path / "model.joblib"
    monkeypatch.setenv("SPAMNB_MODEL", str(model))
    for folder in ("Archive", "Sent", "Drafts", "Trash", "Work"):
        owner.create(folder)
        owner.add(folder, SENT if folder == "Sent" else mail(f"in {folder}"), SEEN)
    for ham, spam in zip(HAM, SPAM, strict=True):
        owner.add("INBOX", ham.read_bytes(), SEEN)
        owner.add(JUNK, spam.read_bytes())
    owner.add("INBOX", mail("trashed"), SEEN, DELETED)
    told = owner.spamnb("train").out
    assert "62 new ham and 60 new spam" in told
    for line in ("Archive: used as ham", "Sent: used as sent mail", "Drafts: not used", f"{JUNK}: used as spam"):
        assert line in told

    wanted, ham = fresh(SPAM[0]), fresh(HAM[0])
    for raw in (REPLY, FORGED, wanted, ham):
        owner.add("INBOX", raw, FLAGGED, b"Later")

    def everything():
        return owner.held("INBOX"), owner.held(JUNK), {path: path.read_bytes() for path in tmp_path.glob("model*")}

    before = everything()
    assert "judged 4; would move 2" in owner.sweep("--dry-run")
    assert everything() == before
    assert "judged 4; moved 2" in owner.sweep()
    assert [raw for raw, flags in owner.held(JUNK) if flags] == sorted([FORGED, wanted])
    assert sorted(owner.held("INBOX") + owner.held(JUNK)) == sorted(before[0] + before[1])

    owner.drag(wanted, JUNK, "INBOX")
    assert "Learned 1 correction; judged 0; moved 0" in owner.sweep("--spam-cutoff", "0")
    assert "Learned 0 corrections; judged 0; moved 0" in owner.sweep("--spam-cutoff", "0")
    assert (learned(model, wanted), sizes(model)) == (["ham person"], (63, 60))

    verdicts, moves, (lesson,) = map(events, ("verdict", "move", "lesson"))
    assert len(verdicts) == sum("verdict" in row for row in records("history")) == 4
    caught = sorted(row["message"] for row in verdicts if row["verdict"] == "spam")
    assert sorted(row["message"] for row in moves) == caught and lesson["message"] in caught
    assert all(row["folder"] == JUNK and row["sender"] and row["subject"] and row["reason"] for row in moves)
    (reply,) = records("history", "BO@example.net")
    assert (reply["verdict"], reply["reason"]) == ("ham", "it answers mail that you sent")
    assert reply["probability"] > 0.99


def test_a_sweep_finds_new_sent_mail_and_finds_it_again_for_a_new_model(owner, model, sample_model):
    owner.create("Sent Items")
    owner.add("Sent Items", mail("older"), SEEN)
    owner.sweep()
    owner.add("Sent Items", SENT, SEEN)
    owner.add("INBOX", REPLY)
    assert "judged 1; moved 0" in owner.sweep()
    model.unlink()
    model.write_bytes(sample_model.read_bytes())
    owner.add("INBOX", with_fields(REPLY, Message_ID="<2@example.net>"))
    assert "judged 1; moved 0" in owner.sweep()


@pytest.mark.parametrize("owner", ["IMAP", "Maildir", "Maildir under Dovecot"], indirect=True)
def test_the_unsure_folder(owner, model):
    owner.add("INBOX", UNSURE)
    assert "cannot create" in owner.spamnb("sweep", "--unsure-folder", "a/../../b", code=1).err
    assert "would move 1" in owner.sweep("--unsure-folder", "Prüfen", "--dry-run")
    assert "Prüfen" not in owner.spamnb("train", "--dry-run").out
    owner.sweep("--unsure-folder", "Prüfen")
    # Training is not told of the folder, and must not take it for ham.
    assert "Prüfen: not used" in owner.spamnb("train").out
    assert (owner.texts("INBOX"), owner.texts("Prüfen"), sizes(model)) == ([], [UNSURE], (60, 60))
    owner.drag(UNSURE, "Prüfen", "INBOX")
    owner.sweep("--unsure-folder", "prüfen")
    assert (owner.texts("INBOX"), sizes(model)) == ([UNSURE], (61, 60))


def test_only_the_owners_doings_are_lessons(owner, model):
    owner.add("INBOX", PHISH.read_bytes(), when=datetime(2024, 1, 1))
    owner.sweep()
    owner.add("INBOX", PHISH.read_bytes(), when=datetime(2024, 1, 2))
    owner.add(JUNK, mail("filed by another filter"))
    owner.add(JUNK, mail("filed and marked by a delivery agent"), b"$Junk")
    assert "Learned 0 corrections; judged 1; moved 1" in owner.sweep()


def test_what_another_filter_junked_is_not_the_owners_word(owner, model):
    alert, spam, copied = fresh(HAM[0]), fresh(SPAM[0]), fresh(SPAM[1])
    owner.create("Backup")
    owner.sweep()
    for raw in (alert, spam, copied):
        owner.add(JUNK, raw, SEEN, when=datetime(2024, 1, 1))
    owner.add("Backup", copied, when=datetime(2024, 1, 1))
    told = owner.sweep("--quiet-learning")
    assert "Learned 0 corrections;" in told and told.count("perhaps wanted") == 1
    owner.delete(copied, JUNK)
    assert "Learned 0 corrections and 1 message automatically" in owner.sweep("--quiet-learning", "--quiet-days", "0")
    later_alert, later_spam = fresh(HAM[1]), fresh(SPAM[2])
    for raw in (later_alert, later_spam):
        owner.add(JUNK, raw, SEEN)
    assert owner.spamnb("train").out.count("looks like ham") == 2
    assert learned(model, alert, later_alert, copied) == [None] * 3
    assert learned(model, spam, later_spam) == ["spam automatic"] * 2


def test_only_a_keyword_gained_later_is_the_owners_word(owner, model):
    forged, rescued, by_thunderbird = (fresh(path) for path in (PHISH, SPAM[0], SPAM[1]))
    missed, stamped, by_an_app, old, undone = (fresh(path) for path in HAM[:5])
    owner.create("Receipts")
    owner.add("Receipts", old, SEEN)
    owner.sweep()
    owner.add("INBOX", forged, b"$NotJunk")
    owner.add("INBOX", stamped, b"$Junk")
    owner.add(JUNK, mail("delivered so"), b"$NotJunk")
    for raw in (rescued, by_thunderbird, missed, by_an_app, undone):
        owner.add("INBOX", raw)
    assert "Learned 0 corrections; judged 7; moved 3" in owner.sweep()
    for keyword in (b"NonJunk", b"$NotJunk", b"Junk"):
        owner.mark(by_an_app, "INBOX", keyword)
    owner.mark(rescued, JUNK, b"$NotJunk")
    owner.mark(by_thunderbird, JUNK, b"NonJunk")
    for raw, folder in ((missed, "INBOX"), (undone, "INBOX"), (old, "Receipts")):
        owner.mark(raw, folder, b"$Junk")
    for raw in (missed, stamped):
        owner.mark(raw, "INBOX", SEEN)
    assert "0 new ham and 0 new spam" in owner.spamnb("train").out
    assert "Learned 5 corrections; judged 0" in owner.sweep()
    assert learned(model, forged, stamped, by_an_app) == [None] * 3
    assert learned(model, rescued, by_thunderbird, missed, old) == ["ham person"] * 2 + ["spam person"] * 2
    owner.mark(undone, "INBOX", b"$NotJunk")
    # The keyword is still on it, but the move is the later word.
    owner.drag(missed, "INBOX", JUNK)
    owner.sweep()
    owner.drag(missed, JUNK, "Receipts")
    owner.sweep()
    assert "Learned 0 corrections" in owner.sweep()
    assert learned(model, undone, missed) == ["ham person"] * 2


@pytest.mark.parametrize("field", [b"X-TUID: 0123456789ab", b"X-Uploaded-By: another program"])
def test_a_rescue_sticks_through_a_changed_header_and_counts_once(owner, model, field):
    first = with_last_field(fresh(PHISH), b"X-TUID: ba9876543210")
    uploaded = with_last_field(fresh(PHISH), field)
    owner.add(JUNK, first)
    spamnb("learn", "--spam", stdin=first)
    owner.sweep()
    owner.add("INBOX", uploaded, when=datetime(2024, 1, 1))
    assert "Learned 0 corrections; judged 0" in owner.sweep()
    owner.delete(first, JUNK)
    assert "Learned 1 correction; judged 0" in owner.sweep()
    assert (learned(model, first), sizes(model)) == (["ham person"], (61, 60))

    spamnb("allow", "--remove", "notice@parcel-depot.example")
    borrower = with_fields(SPAM[1].read_bytes(), Message_ID=first.split(b"Message-ID: ")[1].split()[0].decode())
    other_body = fresh(PHISH) + b"And visit http://pills.example now\n"
    owner.add("INBOX", borrower)
    owner.add("INBOX", other_body)
    assert "judged 2; moved 2" in owner.sweep("--spam-cutoff", "0")
    assert owner.texts("INBOX") == [uploaded]


def test_quiet_learning(owner, model):
    read, unread, archived, spam, taught = fresh(HAM[0]), fresh(HAM[1]), fresh(HAM[2]), fresh(PHISH), fresh(SPAM[5])
    owner.create("Archive")
    settings = write(model.parent / ".config/spamnb/config.toml", "[sweep]\nquiet_learning = true")
    for raw in (read, unread, archived, spam, taught, UNSURE):
        owner.add("INBOX", raw, when=datetime(2020, 1, 1))
    owner.sweep()
    spamnb("learn", "--ham", stdin=taught)
    for raw in (read, archived, UNSURE):
        owner.mark(raw, "INBOX", SEEN)
    owner.drag(archived, "INBOX", "Archive")
    owner.sweep()
    let_days_pass(model, 6)
    assert "automatically" not in owner.sweep()
    let_days_pass(model, 1)
    assert "automatically" not in owner.sweep("--no-quiet-learning")
    settings.unlink()
    assert "automatically" not in owner.sweep()
    assert "Learned 0 corrections and 3 messages automatically" in owner.sweep("--quiet-learning")
    expected = ["ham automatic", None, "ham automatic", "spam automatic", "ham person"]
    assert learned(model, read, unread, archived, spam, taught) == expected
    owner.drag(spam, JUNK, "INBOX")
    owner.drag(read, "INBOX", JUNK)
    owner.sweep("--quiet-learning", "--quiet-days", "0")
    assert (learned(model, spam, read), sizes(model)) == (["ham person", "spam person"], (63, 61))
    assert [row["origin"] for row in events("lesson")] == ["automatic"] * 3 + ["person"] * 2
