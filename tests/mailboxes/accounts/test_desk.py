"""The desk, on real Dovecot and on a Maildir. After each change, a sweep must find nothing to do."""

import os
import random
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest
from dovecot import JUNK, relay
from make_release_data import ARCHIVE, CAUGHT
from owners import SEEN, UNSURE, MaildirOwner, fresh, learned, with_fields, with_last_field
from support import HAM, SPAM, SPAMNB, mail, records, run, spamnb, wait_until, write
from users import campaign, settings_path
from xxhash import xxh3_64_hexdigest

from spamnb.accounts.desk import Desk
from spamnb.config import Config
from spamnb.engine import Engine
from spamnb.errors import SpamnbError
from spamnb.history import HistorySettings
from spamnb.history.weeks import by_week
from spamnb.items import Envelope
from spamnb.mail.email import Email
from spamnb.mailboxes import state_file

LATER, NOTHING = "Later", "Learned 0 corrections; judged 0; moved 0\n"
WANTED = fresh(HAM[0], 900) + b"\nNumber 900\n"


def strange(kind, number):
    """Nothing in it is known, so it is unsure until another of its kind is learned."""
    stem, letters, size = {"h": ("zq", "abcdefghij", 3), "s": ("Жщ", "бвгджзклмн", 1)}[kind]
    words = " ".join(f"{stem}{a * size}{b}" for a in letters for b in letters)
    return f"Subject: {kind}{stem}{letters[number]}\n\n{words}\n".encode()


def id_of(raw):
    return Email(raw).digest.hex()


def ids(page):
    assert page.problems == []
    return [entry.id for entry in page.entries]


def save(owner, port=None, more=""):
    table = f'[maildir.home]\npath = "{owner.maildir}"'
    if owner.words("sweep")[0] == "imap":
        table = (
            f'[imap.home]\nhost = "127.0.0.1"\nuser = "{owner.user}"\nport = {port or owner.server.port}\nno_tls = true'
        )
    write(settings_path(), f'{table}\nunsure_folder = "{LATER}"\n{more}')
    return Desk(Config())


def sweep(owner):
    return owner.sweep("--unsure-folder", LATER)


def swept(owner, *messages):
    owner.fill("INBOX", messages)
    sweep(owner)
    return save(owner)


def everything(owner, model):
    engine = Engine.open(model)
    lessons = [line for line in engine.admin.export_lines() if "calibration" not in line]
    held = [owner.held(folder) for folder in ("INBOX", JUNK, LATER)]
    return held, engine.admin.sizes(), engine.admin.protections(), engine.admin.history_rows(), lessons[1:]


def test_the_lists_say_what_is_where(owner, model):
    desk = swept(owner, campaign(1), campaign(2), UNSURE)
    owner.fill(JUNK, [WANTED, campaign(3)])
    sweep(owner)
    before = everything(owner, model)

    assert desk.counts()[:2] == (1, 4)
    (unsure,) = desk.to_review(0, 10).entries
    assert (unsure.id, unsure.account, unsure.folder, unsure.label) == (id_of(UNSURE), "home", LATER, "unsure")
    assert (unsure.subject, unsure.first_lines, unsure.learned_as, unsure.note) == ("zzqx", "qqzzv", None, "")
    assert unsure.summary
    with ThreadPoolExecutor(3) as pool:
        pages = list(pool.map(lambda offset: desk.junked(offset, 2), (0, 2, 4)))
    assert [(len(page.entries), page.total) for page in pages] == [(2, 4), (2, 4), (0, 4)]
    assert ids(pages[0])[0] == id_of(WANTED)
    junked_by = {entry.id: entry.junked_by for page in pages for entry in page.entries}
    assert (junked_by[id_of(WANTED)], junked_by[id_of(campaign(1))], unsure.junked_by) == ("other", "spamnb", "")
    assert abs(pages[0].entries[0].time - time.time()) < 3_600
    assert desk.junked(0, 9, since=time.time() + 60).total == 0
    assert id_of(WANTED) in ids(desk.doubtful(0, 99))
    opened = desk.open(id_of(WANTED)[:10].upper())
    assert (opened.raw, opened.entry.folder, opened.explanation.verdict.label) == (WANTED.strip(), JUNK, "ham")
    assert [(one.sender, one.folder) for one in desk.search("SHOP1.example").entries] == [
        ("offers@shop1.example", JUNK)
    ]
    assert id_of(WANTED) in ids(desk.search(opened.entry.subject))
    assert [desk.search(text).total for text in ("%", "_", "é*", "\0", "' OR 1 --", "\udc80" * 60_000)] == [0] * 6
    assert everything(owner, model) == before


@pytest.mark.parametrize(("label", "target"), [("ham", "INBOX"), ("spam", JUNK)])
def test_a_label_teaches_and_moves_and_an_undo_restores_everything(owner, model, label, target):
    trained, kept = HAM[1].read_bytes(), fresh(HAM[2])
    desk = swept(owner, campaign(1), UNSURE, trained, kept)
    owner.mark(kept, "INBOX", SEEN)
    owner.mark(UNSURE, LATER, SEEN)
    messages, before = [campaign(1), UNSURE, trained, kept], everything(owner, model)

    for is_swept_between in (False, True):
        labelled = desk.label(list(map(id_of, messages)), label)
        assert (labelled.done, labelled.notes) == (list(map(id_of, messages)), [])
        assert owner.held(target) == sorted((raw, [SEEN] if raw in (kept, UNSURE) else []) for raw in messages)
        assert learned(model, *messages) == [f"{label} person"] * 4
        assert bool(Engine.open(model).admin.protected_senders()) == (label == "ham")
        assert desk.counts()[:2] == (0, 0)
        assert not is_swept_between or sweep(owner) == NOTHING

        assert desk.undo(labelled.undo)[:2] == (labelled.done, [])
        assert learned(model, *messages) == [None, None, "ham training", None]
        assert everything(owner, model) == before
        assert desk.counts()[:2] == (1, 1)
        assert sweep(owner) == NOTHING
    with pytest.raises(SpamnbError, match="no longer be undone"):
        desk.undo(labelled.undo)

    # The owner's own moves still count.
    owner.drag(campaign(1), JUNK, "INBOX")
    owner.drag(kept, "INBOX", JUNK)
    assert "Learned 2 corrections; judged 0" in sweep(owner)


def test_an_undo_gives_back_a_protection_and_spares_a_later_label(owner, model):
    first, second = campaign(1), campaign(1) + b"More\n"
    desk = swept(owner, first, second)
    rescue = desk.label([id_of(first)], "ham")
    protected = Engine.open(model).admin.protections()
    assert protected
    mistake = desk.label([id_of(second)], "spam")
    assert not Engine.open(model).admin.protections()
    desk.undo(mistake.undo)
    assert Engine.open(model).admin.protections() == protected

    desk.label([id_of(first)], "spam")
    undone = desk.undo(rescue.undo)
    assert (undone.done, learned(model, first), owner.texts("INBOX")) == ([], ["spam person"], [])
    assert "marked again" in undone.notes[0]


def test_labels_settle_similar_mail_as_a_sweep_would(owner, model):
    hams, spams = ([strange(kind, number) for number in range(5)] for kind in "hs")
    desk = swept(owner, *hams, *spams, UNSURE)
    owner.mark(spams[4], LATER, SEEN)
    before, page = everything(owner, model), desk.to_review(0, 20)
    kinds = [entry.subject[0] for entry in page.entries]
    assert (page.total, set(kinds[:2])) == (11, {"h", "s"})

    wanted = desk.label(list(map(id_of, hams[:3])), "ham")
    junked = desk.label(list(map(id_of, spams[:3])), "spam")
    # What its owner has read is not moved, and so it still waits for their word.
    assert (wanted.settled, junked.settled, ids(desk.to_review(0, 20))) == (2, 1, [id_of(UNSURE), id_of(spams[4])])
    assert (wanted.junked, junked.junked, desk.weeks()[-1].caught) == ([], [id_of(spams[3])], 1)
    assert (owner.texts("INBOX"), owner.texts(JUNK)) == (sorted(hams), sorted(spams[:4]))
    assert (learned(model, *hams[3:], *spams[3:]), ids(desk.junked())) == ([None] * 4, [id_of(spams[3])])
    assert sweep(owner) == NOTHING

    assert [desk.undo(token).settled for token in (junked.undo, wanted.undo)] == [1, 2]
    assert (everything(owner, model), desk.counts().to_review, sweep(owner)) == (before, 11, NOTHING)

    said = spamnb("learn", "--spam", *(f"--id={id_of(raw)}" for raw in spams[:3])).out
    assert f"Now judged spam, and moved to {JUNK}: {id_of(spams[3])[:8]}" in said


def test_mail_is_dated_by_its_arrival_and_is_news_when_it_is_swept(owner, model):
    arrival = datetime(2024, 5, 6, 12, tzinfo=UTC)
    for raw in (UNSURE, campaign(1)):
        owner.add("INBOX", raw, when=arrival)
    desk = swept(owner)
    entries = [*desk.to_review().entries, *desk.junked(since=time.time() - 600).entries]
    assert [entry.arrived for entry in entries] == [arrival.timestamp()] * 2
    # A late synchronisation brings what the provider junked long ago.
    owner.add(JUNK, campaign(2), when=arrival)
    sweep(owner)
    assert spamnb("digest").out.count(f"{arrival.astimezone():%Y-%m-%d %H:%M}") == 3


@pytest.mark.parametrize(
    ("key", "entry", "label"), [("block", "shop1.example", "ham"), ("allow", "*@shop1.example", "spam")]
)
def test_a_label_against_a_list_says_that_the_list_still_holds(tmp_path, model, key, entry, label):
    desk = swept(MaildirOwner(tmp_path / "Mail"), campaign(1), campaign(1) + b"More\n", campaign(2))
    spamnb(key, entry)
    (note,) = desk.label([id_of(campaign(1)), id_of(campaign(1) + b"More\n"), id_of(campaign(2))], label).notes
    assert note.startswith(f"Your {key} list still has shop1.example")
    assert desk.label([id_of(campaign(1))], "spam" if label == "ham" else "ham").notes == []


def test_the_page_and_the_history_search_alike(tmp_path, model):
    subjects = ["Die Größe in İstanbul", "Café 100% ready", "ЖАРКО today"]
    messages = [mail("qqzzv", subject) for subject in subjects]
    messages[2] = with_fields(messages[2], From="=?utf-8?b?0JjQstCw0L0=?= Petrov <ivan@ru.example>")
    desk = swept(MaildirOwner(tmp_path / "Mail"), *messages)
    typed = [
        ["GRÖSSE", "größe istanbul", "ISTANBUL", '"die größe"', id_of(messages[0])[:8].upper()],
        ["“100% ready”", "CAFE\N{COMBINING ACUTE ACCENT}", "'café'", f" {id_of(messages[1])} "],
        ["жарко", "«Жарко» TODAY", "иван", "Petrov <ivan@ru.example>", "ivan[at]ru[.]example"],
    ]
    for raw, texts in zip(messages, typed, strict=True):
        for text in texts:
            assert ids(desk.search(text)) == [id_of(raw)], text
            assert {row["message"] for row in records("history", *text.split())} == {id_of(raw)}, text
    assert "nothing in the history matches" in spamnb("history", "nowhere").err
    for command in ("history", "stats"):
        assert "SPAMNB_CONFIG" in spamnb(command, "--user", "ada@example.org").err


def test_kept_features_give_what_a_new_desk_gives(tmp_path, model):
    messages = [strange(kind, number) for kind in "hs" for number in range(4)]
    desk = swept(MaildirOwner(tmp_path / "Mail"), *messages, UNSURE, *map(campaign, range(4)))
    for raw, label in ((messages[0], "ham"), (campaign(0), "ham"), (messages[4], "spam")):
        before = desk.to_review(), desk.junked()
        desk.label([id_of(raw)], label)
        new = Desk(Config())
        assert before != (desk.to_review(), desk.junked()) == (new.to_review(), new.junked())


def test_mail_that_has_moved_or_gone(owner, model):
    owner.create("Receipts")
    desk = swept(owner, *map(campaign, (1, 2, 3)))
    assert desk.junked().total == 3
    owner.drag(campaign(1), JUNK, "Receipts")
    owner.delete(campaign(2), JUNK)
    labelled = desk.label([id_of(campaign(number)) for number in (1, 2, 3)], "ham")
    assert labelled.done == [id_of(campaign(1)), id_of(campaign(3))]
    assert ["no longer in any" in labelled.notes[0], "moved to Receipts" in labelled.notes[1]] == [True, True]
    assert [owner.texts(name) for name in ("Receipts", "INBOX", JUNK)] == [[campaign(1)], [campaign(3)], []]
    assert desk.junked().total == 0
    with pytest.raises(SpamnbError, match=f"'{Email(campaign(2)).header_text(b'subject')}' is no longer in any folder"):
        desk.open(id_of(campaign(2)))
    (gone,) = desk.search("shop2").entries
    assert (gone.folder, gone.label, "deleted" in gone.note) == ("", "spam", True)

    owner.drag(campaign(3), "INBOX", "Receipts")
    assert "stays there" in desk.undo(labelled.undo).notes[0]
    assert owner.texts("Receipts") == sorted([campaign(1), campaign(3)])
    sweep(owner)
    assert learned(model, campaign(1)) == ["ham person"]


@pytest.mark.parametrize("server", ["UIDPLUS"], indirect=True)
@pytest.mark.parametrize("cut_at", [b"UID COPY", b"UID STORE", b"UID EXPUNGE"])
def test_a_cut_connection_neither_doubles_nor_loses_a_message(account, model, cut_at):
    swept(account, campaign(1))
    is_cutting = False
    with relay(account.server.port, lambda line: is_cutting and cut_at in line) as port:
        desk = save(account, port)
        labelled = desk.label([id_of(campaign(1))], "ham")
        is_cutting = True
        undone = desk.undo(labelled.undo)
    assert (undone.done, undone.has_failed, "cannot be used" in undone.notes[0]) == ([], True, True)
    save(account)
    assert sweep(account) == NOTHING
    assert len(account.held("INBOX") + account.held(JUNK)) == 1
    assert desk.undo(undone.undo).done == labelled.done
    assert (account.texts(JUNK), account.texts("INBOX"), learned(model, campaign(1))) == ([campaign(1)], [], [None])
    assert sweep(account) == NOTHING


def test_twin_messages_in_renumbered_folders(account, model, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    twins = [campaign(1)] * 2
    desk = swept(account, *twins)
    account.renumber(JUNK)
    account.renumber("INBOX")
    labelled = desk.label([id_of(twins[0])], "ham")
    assert (account.texts("INBOX"), account.texts(JUNK), sweep(account)) == (twins, [], NOTHING)
    assert desk.undo(labelled.undo).notes == []
    assert (account.texts("INBOX"), account.texts(JUNK), sweep(account)) == ([], twins, NOTHING)


def test_pages_sign_in_once_and_outlast_an_account_that_is_down(account, model, tmp_path):
    other, commands = MaildirOwner(tmp_path / "Mail"), []
    swept(other, campaign(2))
    swept(account, campaign(1), UNSURE)
    with relay(account.server.port, commands.append) as port:
        desk = save(account, port, f'[maildir.other]\npath = "{other.maildir}"')
        pages = desk.junked(), desk.to_review()
        commands.clear()
        assert (desk.junked(), desk.to_review(), desk.counts()[:2], commands) == (*pages, (1, 2), [])
        desk.label([id_of(campaign(2))], "ham")
        desk.to_review()
        assert commands == []
    with relay(account.server.port, lambda line: True) as port:
        page = save(account, port, f'[maildir.other]\npath = "{other.maildir}"').search("offers@")
    assert [(one.account, one.folder, "reached" in one.note) for one in page.entries] == [
        ("home", JUNK, True),
        ("other", "INBOX", False),
    ]
    assert [problem[:33] for problem in page.problems] == ["The account 'home' cannot be used"]


def test_a_sweep_that_holds_the_lock_delays_no_page(tmp_path, model, monkeypatch):
    owner = MaildirOwner(tmp_path / "Mail")
    desk = swept(owner, campaign(1))
    monkeypatch.setattr("spamnb.accounts.desk.account._LOCK_SECONDS", 0.1)
    with state_file.opened(Engine.open(model), state_name(owner), dry_run=False):
        assert ids(desk.junked()) == [id_of(campaign(1))]
        labelled = desk.label([id_of(campaign(1))], "ham")
    assert (labelled.done, labelled.undo, "try again" in labelled.notes[0]) == ([], "", True)
    assert (owner.texts(JUNK), learned(model, campaign(1))) == ([campaign(1)], [None])


@pytest.mark.parametrize("owner", ["IMAP", "Maildir under Dovecot"], indirect=True)
def test_labels_and_undos_beside_a_watch(owner, model):
    desk, spams = swept(owner), [campaign(number) for number in range(6)]
    owner.fill("INBOX", spams)
    with subprocess.Popen([SPAMNB, "sweep", "--watch", "--interval", "1"], stdout=subprocess.PIPE) as watch:
        try:
            wait_until(lambda: desk.counts().junked == len(spams))
            for spam in spams:
                assert desk.undo(desk.label([id_of(spam)], "ham").undo)[:2] == ([id_of(spam)], [])
        finally:
            watch.terminate()
    assert sweep(owner) == NOTHING
    assert (owner.texts(JUNK), owner.texts("INBOX"), learned(model, *spams)) == (sorted(spams), [], [None] * 6)
    assert sorted(row["event"] for row in records("history")) == ["move"] * 6 + ["verdict"] * 6


def state_name(owner):
    return f"maildir-{xxh3_64_hexdigest(os.fsencode(owner.path('INBOX')))}"


def test_a_mislabelled_lesson_is_doubtful_until_its_owner_speaks(tmp_path, model):
    owner = MaildirOwner(tmp_path / "Mail")
    misfiled = with_last_field(campaign(1), b"X-TUID: abcdefghijkl")
    owner.fill("INBOX", [misfiled, fresh(HAM[1])], SEEN)
    owner.spamnb("train", "--trust-folders")
    desk = save(owner)
    (entry,) = desk.doubtful().entries
    assert (entry.id, entry.learned_as, "learned as wanted" in entry.note) == (id_of(misfiled), "ham", True)
    assert entry.summary == ""
    labelled = desk.label([entry.id], "spam")
    assert (owner.texts(JUNK), desk.counts().doubtful, learned(model, campaign(1))) == ([misfiled], 0, ["spam person"])
    desk.undo(labelled.undo)
    assert (ids(desk.doubtful()), learned(model, campaign(1))) == ([entry.id], ["ham training"])


def test_a_digest_is_never_judged_or_learned_and_a_forgery_is(owner, model):
    desk = swept(owner)
    digest = with_fields(fresh(SPAM[0]), Subject="Your digest")
    desk.deliver(digest)
    assert owner.held("INBOX") == [(digest, [])]
    assert sweep(owner) == NOTHING
    owner.drag(digest, "INBOX", JUNK)
    owner.add("INBOX", with_last_field(digest, b"X-TUID: abcdefghijkl"), SEEN)
    assert sweep(owner) == NOTHING
    owner.mark(digest, JUNK, b"$Junk")
    assert "Learned 0 new ham and 0 new spam" in owner.spamnb("train", "--trust-folders").out
    assert (sweep(owner), desk.counts()[:2]) == (NOTHING, (0, 0))

    owner.fill("INBOX", [digest + b"And more\n", b"Received: from elsewhere\n" + digest])
    assert "judged 2; moved 2" in sweep(owner)
    with pytest.raises(SpamnbError, match="no account is called 'work'"):
        desk.deliver(digest, "work")


def test_learn_takes_the_id_that_history_shows(owner, model):
    owner.add("INBOX", with_fields(campaign(1), Subject="=?utf-8?q?Now=1B[2J?="))
    sweep(owner)
    id = spamnb("history").out.split()[2]
    assert "save that mailbox with 'spamnb setup'" in spamnb("learn", "--ham", "--id", id, code=1).err
    save(owner)
    assert "is not a message's ID" in spamnb("learn", "--ham", "--id", "xyz", code=1).err
    assert "no message has an ID" in spamnb("learn", "--ham", "--id", "0" * 20, code=1).err
    assert "--id takes" in spamnb("learn", "--id", id, code=2).err
    out = spamnb("learn", "--ham", "--id", id).out
    assert out == "Learned as ham, and now in INBOX: offers@shop1.example  Now\\x1b[2J\n"
    assert [(row["event"], row["via"]) for row in records("history")[2:]] == [("lesson", "learn"), ("move", "learn")]
    assert (len(owner.texts("INBOX")), records("stats")[0]["rescued"], sweep(owner)) == (1, 1, NOTHING)


def test_weeks_and_ids_agree_with_the_whole_history(model, monkeypatch):
    engine, draw, now = Engine.open(model, history=HistorySettings(90)), random.Random(1), time.time()
    messages = [path.read_bytes() for path in (*HAM[:20], *SPAM[:20])] + [UNSURE, mail("x", "GRÜSSE")]
    with monkeypatch.context() as patch:
        for hours in range(1_500, 0, -10):
            patch.setattr(time, "time", lambda hours=hours: now - hours * 3_600)
            email = Email(messages[hours // 10 % len(messages)], Envelope(via="filter"))
            if draw.random() < 0.15:
                engine.learn(email, draw.choice(["ham", "spam"]))
            else:
                engine.classify(email)
    desk = Desk(Config())
    assert desk.weeks() == by_week(engine.admin.history_rows())
    assert (desk.search("grüsse ADA@").total, desk.search("", 40, 9).total) == (1, 42)
    firsts = dict.fromkeys(row.digest.hex() for row in engine.admin.history_rows())
    assert ids(desk.search("", 0, 99)) == list(firsts)[::-1]
    starts = [id_of(raw)[0] for raw in messages]
    with pytest.raises(SpamnbError, match="several messages"):
        desk.find(max(starts, key=starts.count))


def test_unsure_mail_that_the_last_release_left_in_the_inbox_waits_for_review(tmp_path, model):
    owner = MaildirOwner(tmp_path / "Mail")
    owner.fill("INBOX", [UNSURE, fresh(HAM[0])])
    owner.sweep()
    # Version 2 of the state has none of these.
    with closing(sqlite3.connect(f"{model}.{state_name(owner)}.sqlite")) as saved:
        tables = ("keywords", "doubts", "listed", "targets", "refilings", "noticed", "held_lessons")
        drops = [f"DROP TABLE {name}" for name in tables]
        drops += ["DROP INDEX messages_waiting", "DROP INDEX copies_altered", "ALTER TABLE folders DROP keywords_below"]
        saved.executescript(f"{'; '.join(drops)}; PRAGMA user_version = 2")
    desk = save(owner)
    assert ids(desk.to_review()) == [id_of(UNSURE)]
    spamnb("sweep")
    assert (records("status")[0]["accounts"][0]["to_review"], ids(desk.to_review())) == (1, [id_of(UNSURE)])


def test_what_the_last_release_stored(tmp_path, monkeypatch):
    run(shutil.which("tar", path=os.defpath), "-xf", ARCHIVE, "--no-same-owner", env={"PATH": os.defpath})
    home = (tmp_path / "Maildir").resolve()
    owner, model = MaildirOwner(home / "Mail"), home / "model.joblib"
    (saved,) = home.glob("*.maildir-*.sqlite")
    saved.rename(f"{model}.{state_name(owner)}.sqlite")
    monkeypatch.setenv("SPAMNB_MODEL", str(model))
    desk = save(owner)
    write(settings_path(), "history_days = 100000\n" + settings_path().read_text())
    assert id_of(UNSURE) in ids(desk.to_review())
    assert id_of(CAUGHT) in ids(desk.junked())
    labelled = desk.label([id_of(CAUGHT)], "ham")
    assert (CAUGHT in owner.texts("INBOX"), sweep(owner)) == (True, NOTHING)
    desk.undo(labelled.undo)
    assert (CAUGHT in owner.texts(JUNK), sweep(owner)) == (True, NOTHING)
