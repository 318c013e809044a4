"""A backup that is restored in another home folder carries on, with nothing judged or learned twice."""

import os
import shutil
import signal
import subprocess
import threading
import zipfile

import pytest
from dovecot import JUNK, PASSWORD
from owners import SEEN, MaildirOwner, events, fresh, learned
from support import HAM, SPAM, SPAMNB, records, spamnb, wait_until, write

from spamnb.backups import companions, saving
from spamnb.config import Config
from spamnb.engine import Engine
from spamnb.mailboxes import state_file

MODEL, SETTINGS = ".local/share/spamnb/model.joblib", ".config/spamnb/config.toml"


@pytest.fixture
def old(tmp_path, monkeypatch, sample_model):
    write(tmp_path / "old" / MODEL, sample_model.read_bytes())
    monkeypatch.setenv("HOME", str(tmp_path / "old"))
    return tmp_path / "old"


def move_home(old, monkeypatch, *, with_mail=True):
    """Only the mail is taken along."""
    (new := old.with_name("new")).mkdir()
    if with_mail:
        (old / "Mail").rename(new / "Mail")
        shutil.rmtree(old)
    monkeypatch.setenv("HOME", str(new))
    return new


def test_an_account_and_a_maildir_carry_on_in_another_home(old, account, monkeypatch):
    local, own = MaildirOwner(old / "Mail"), shutil.copy(old / MODEL, old / "local.joblib")
    write(
        old / SETTINGS,
        f'[imap.work]\nhost = "127.0.0.1"\nport = {account.server.port}\nuser = "{account.user}"\nno_tls = true\n'
        f'password_command = """echo \'{PASSWORD}\'"""\n[maildir.home]\npath = "{old}/Mail"\nmodel = "{own}"\n',
    )
    junked, rescued, later = ([fresh(SPAM[n], number) for number in (1, 2)] for n in range(3))
    spamnb("sweep")
    for owner, *messages in zip((account, local), junked, rescued, strict=True):
        owner.fill("INBOX", [*messages, fresh(HAM[0])])
    spamnb("sweep")
    for owner, raw in zip((account, local), rescued, strict=True):
        owner.drag(raw, JUNK, "INBOX")
    spamnb("sweep")
    spamnb("digest", "--deliver")
    spamnb("imap", "train")
    spamnb("maildir", "train", old / "Mail")

    def everything(home):
        models = [home / MODEL, home / "local.joblib"]
        return [(spamnb("export", "--model", model).out, records("history", "--model", model)) for model in models]

    def last_sweeps():
        return [one["last_swept"] for one in records("status")[0]["accounts"]]

    before, swept = everything(old), last_sweeps()
    assert "2 models, 2 sweep states and the history" in spamnb("backup", "b.zip").out
    new = move_home(old, monkeypatch)
    local.maildir = new / "Mail"
    done = spamnb("restore", "b.zip")
    assert "'password_command' under [imap.work]" in done.out and not done.err and not old.exists()
    assert last_sweeps() == swept and all(swept)
    assert len(list(new.rglob("*.digest.json"))) == 2

    assert spamnb("sweep").out.count("Learned 0 corrections; judged 0; moved 0") == 2
    assert "Learned 0 new ham and 0 new spam" in spamnb("imap", "train").out
    assert "Learned 0 new ham and 0 new spam" in spamnb("maildir", "train", new / "Mail").out
    assert everything(new) == before

    for owner, mistake, raw in zip((account, local), junked, later, strict=True):
        owner.drag(mistake, JUNK, "INBOX")
        owner.add("INBOX", raw)
    assert spamnb("sweep").out.count("Learned 1 correction; judged 1; moved 1") == 2
    assert [account.texts(JUNK), local.texts(JUNK)] == [later[:1], later[1:]]
    assert learned(new / "local.joblib", junked[1], rescued[1], later[1]) == ["ham person", "ham person", None]


@pytest.mark.parametrize("side_by_side", [True, False])
@pytest.mark.parametrize("mail_comes", ["first", "later", "later as a link", "never"])
def test_a_maildir_without_an_account_keeps_its_state(old, monkeypatch, side_by_side, mail_comes):
    owner = MaildirOwner(old / "Mail", side_by_side=side_by_side)
    owner.add("INBOX", fresh(SPAM[0]))
    assert "moved 1" in owner.sweep()
    spamnb("backup", "b.zip")
    new = move_home(old, monkeypatch, with_mail=mail_comes == "first")
    done = spamnb("restore", "b.zip")
    assert ("there is no Maildir" in done.err) == (mail_comes != "first")
    assert done.out.count("sweep state") == done.out.count(".status.json") == 1
    assert "4 of its 4 parts" in spamnb("restore", "b.zip").out
    if mail_comes == "later as a link":
        (new / "Mail").symlink_to((old / "Mail").rename(old.with_name("disk")))
    if mail_comes == "later":
        (old / "Mail").rename(new / "Mail")
    owner.maildir = (old if mail_comes == "never" else new) / "Mail"
    assert "Learned 0 new ham and 0 new spam" in owner.spamnb("train").out
    assert len(events("verdict")) == 1


def test_a_maildir_keeps_its_state_wherever_it_is_moved(old, tmp_path):
    owner, junked, missed = MaildirOwner(tmp_path / "Mail"), fresh(SPAM[0]), fresh(HAM[0])
    owner.fill("INBOX", [junked, missed])
    assert "judged 2; moved 1" in owner.sweep()
    owner.drag(missed, "INBOX", JUNK)
    owner.fill("INBOX", [fresh(path) for path in HAM[1:6]])
    owner.maildir = owner.maildir.rename(tmp_path / "elsewhere")
    assert "would learn 1 correction; judged 5" in owner.sweep("--dry-run")
    assert "Learned 1 correction; judged 5" in owner.sweep()
    owner.spamnb("train", "--trust-folders")
    assert learned(old / MODEL, junked, missed) == [None, "spam person"]


def test_another_maildir_with_the_same_file_names_gets_a_state_of_its_own(old, tmp_path):
    for number in range(2):
        owner = MaildirOwner(tmp_path / f"Mail{number}")
        write(owner.path("INBOX") / "new/1", fresh(HAM[number]))
        assert "judged 1" in owner.sweep()


def test_export_and_import_point_to_backup_if_there_is_sweep_state(old):
    done = spamnb("export")
    assert done.err == spamnb("import", stdin=done.stdout).err == ""
    MaildirOwner(old / "Mail").sweep()
    for again in (spamnb("export"), spamnb("import", stdin=done.stdout)):
        assert "'spamnb backup'" in again.err and again.err.count("\n") == 1


def test_a_backup_waits_for_a_sweep_but_not_for_ever(old, tmp_path, monkeypatch):
    monkeypatch.setattr(companions, "WAIT_SECONDS", 0)
    with (
        state_file.opened(Engine.open(old / MODEL), "imap-ada@example.org", dry_run=False),
        pytest.raises(state_file.BusyError, match="try again"),
    ):
        saving.back_up(Config(), None, tmp_path / "b.zip")
    assert not list(tmp_path.glob("b.zip*"))


def test_each_backup_beside_a_watch_loses_no_correction(old, tmp_path, monkeypatch):
    owner, mistakes = MaildirOwner(old / "Mail"), [fresh(path) for path in SPAM[:12]]
    owner.fill("INBOX", mistakes)
    assert "moved 12" in owner.sweep()
    words = [SPAMNB, *owner.words("sweep"), "--watch"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as watch:

        def correct():
            for raw in mistakes:
                owner.drag(raw, JUNK, "INBOX")
                wait_until(lambda raw=raw: learned(old / MODEL, raw) == ["ham person"])

        try:
            (correcting := threading.Thread(target=correct)).start()
            for number in range(4):
                spamnb("backup", f"{number}.zip")
            correcting.join()
        finally:
            watch.send_signal(signal.SIGTERM)
    new = move_home(old, monkeypatch)
    owner.maildir = new / "Mail"
    for number in range(4):
        spamnb("restore", f"{number}.zip", "--replace")
        assert "judged 0; moved 0" in owner.sweep()
        assert learned(new / MODEL, *mistakes) == ["ham person"] * 12
        assert (records("info")[0]["ham"], len(events("lesson"))) == (72, 12)


def test_an_interrupted_restore_is_finished_by_running_it_again(old, monkeypatch):
    owner = MaildirOwner(old / "Mail")
    write(old / SETTINGS, '[maildir]\npath = "~/Mail"\n')
    owner.add("INBOX", fresh(SPAM[0]))
    owner.add("INBOX", fresh(HAM[0]), SEEN)
    spamnb("sweep")
    spamnb("backup", "b.zip")
    new = move_home(old, monkeypatch)
    (obstacle := new / f"{MODEL}.tmp").mkdir(parents=True)
    assert "run the same command again" in spamnb("restore", "b.zip", code=1).err
    assert list(new.rglob("*.maildir-*.sqlite")) and not (new / SETTINGS).exists()
    obstacle.rmdir()
    assert "3 of its 4 parts were in place" in spamnb("restore", "b.zip").out
    assert "4 of its 4 parts were in place" in spamnb("restore", "b.zip").out
    assert "judged 0" in spamnb("sweep").out and not list(new.rglob("*.bak*"))


def test_replace_keeps_the_newer_state_and_history(old):
    owner = MaildirOwner(old / "Mail")
    owner.add("INBOX", fresh(SPAM[0]))
    owner.sweep()
    spamnb("backup", "b.zip")
    assert "4 of its 4 parts were in place" in spamnb("restore", "b.zip").out
    owner.add("INBOX", fresh(SPAM[1]))
    owner.sweep()
    newer = {path: path.read_bytes() for path in old.rglob("*.sqlite")}
    assert "--replace" in spamnb("restore", "b.zip", code=1).err
    spamnb("restore", "b.zip", "--replace")
    assert len(newer) == 2 and len(events("verdict")) == 1
    assert all(path.with_name(f"{path.name}.bak").read_bytes() == held for path, held in newer.items())


def test_a_model_that_has_gone_does_not_replace_its_last_backup(old, tmp_path):
    MaildirOwner(old / "Mail").sweep()
    spamnb("backup", "b.zip")
    os.remove(old / MODEL)
    assert "there is no model" in spamnb("backup", "b.zip", code=1).err
    assert "models/0/model.joblib" in zipfile.ZipFile("b.zip").namelist()
    done = spamnb("backup", "other.zip", code=1)
    assert "there is no model" in done.err and "incomplete" in done.err and "1 sweep state" in done.out
