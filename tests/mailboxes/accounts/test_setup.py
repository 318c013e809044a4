import json
import os
import plistlib
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from dovecot import JUNK, PASSWORD
from owners import SEEN, MaildirOwner, fresh
from support import HAM, PHISH, absent, run, sizes, spamnb, wait_until, write
from users import (
    FOLDERS,
    campaign,
    files_in,
    fill,
    fill_a_little,
    imap_owner,
    settings_path,
    small_maildir,
    status,
    terminal,
)

SYSTEMD_ANALYZE = shutil.which("systemd-analyze")
MODEL = Path(".local/share/spamnb/model.joblib")
UNIT = Path(".config/systemd/user/spamnb-watch.service")


def saved(kind):
    return tomllib.loads(settings_path().read_text())[kind]


def plain(owner):
    return "--host", "127.0.0.1", "--port", owner.server.port, "--no-tls", "--user", owner.user


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["IMAP", "Maildir"])
def test_setup_alone_filters_a_mailbox(kind, server, tmp_path, manager, keyring):
    manager("systemctl")
    owner = fill(imap_owner(server) if kind == "IMAP" else MaildirOwner(tmp_path / "My Mail"))
    owner.add("INBOX", campaign(40))
    before = {folder: owner.held(folder) for folder in (*FOLDERS, JUNK)}
    with terminal("setup") as user:
        user.answer("Your email address", "~/Nowhere")
        user.expect("is not a folder")
        if kind == "Maildir":
            user.answer("Your email address", "~/My\\ Mail")
        else:
            user.answer("Your email address", "ada@example.org")
            user.answer("IMAP server", f"127.0.0.1:{server.port}")
            user.expect("cannot be trusted")
            user.answer("The certificate's file", str(server.ca_file))
            user.answer("Password for ada@example.org", "hunter2")
            user.expect("refused the login")
            user.answer("User name", owner.user)
            user.answer("Password for", PASSWORD)
        user.answer("Learn from these folders?", "n")
        for folder in FOLDERS[2:]:
            assert any(folder in line and "83" in line and "ham" in line for line in user.screen.splitlines())
        user.answer("The folder for spam")
        user.answer("Folders not to learn from", "Lists/*, Old")
        user.answer("A folder for unsure mail")
        user.answer("Learn from these folders?")
        user.expect("] 1 of 31")
        user.expect("that may be in the wrong folder")
        user.expect("A sweep would move 1 of 1 new message")
        user.answer("a weekly digest", "y")
        user.expect("Saved the account")
        assert {folder: owner.held(folder) for folder in before} == before
        user.answer("in the background")
        assert user.end() == 0
    assert [user.screen.count(text) for text in ("looks like spam", "looks like ham")] == [2, 1]
    assert sizes(MODEL) == (500, 30)
    assert "weekly_digest = true" in settings_path().read_text()

    owner.add("INBOX", wanted := fresh(HAM[1], 901))
    owner.add("INBOX", campaign(41))
    wait_until(lambda: {campaign(40), campaign(41)} <= set(owner.texts(JUNK)))
    wait_until(lambda: status(0)["accounts"][0]["moved_to_junk"] == 2)
    assert wanted in owner.texts("INBOX")
    assert (status(0)["running"], status(0)["service"]) == (True, "systemd user unit")
    (account,) = saved(kind.lower()).values()
    assert account["skip_folders"] == ["Lists/*", "Old"]
    assert list(json.loads(keyring.read_text()).values()) == ([PASSWORD] if kind == "IMAP" else [])
    written = [user.screen, *(path.read_text() for path in (settings_path(), UNIT, tmp_path / "service.log"))]
    assert not any(secret in text for text in written for secret in ("wörd", "hunter2"))


def test_without_a_terminal_each_missing_answer_is_named(server, tmp_path):
    owner = imap_owner(server)

    def error(*flags, code=2, **variables):
        return spamnb("setup", *flags, code=code, env=os.environ | variables).err

    assert "give --yes" in error()
    assert "--maildir PATH or --imap ADDRESS" in error("--yes")
    assert "give --host" in error("--yes", "--imap", "ada@example.org")
    assert "is not a folder" in error("--yes", "--maildir", "Nowhere", code=1)
    assert "cannot be used with" in error("--yes", "--maildir", "Mail", "--user", "ada")
    without_keyring = error("--yes", *plain(owner), SPAMNB_IMAP_PASSWORD=PASSWORD)
    assert "no keyring" in without_keyring and "give --password-command" in without_keyring
    assert "check the password" in error("--yes", *plain(owner), "--password-command", "cat /etc/passwd", code=1)
    assert "contains the password itself" in error("--yes", *plain(owner), "--password-command", "echo hunter2", code=1)
    assert not settings_path().parent.exists() and not MODEL.parent.exists()


def test_without_the_extra_it_says_how_to_install_it():
    program = "import sys; sys.modules['imapclient'] = None; from spamnb.cli.launch import spamnb; spamnb()"
    done = run(sys.executable, "-c", program, "setup", "--yes", "--imap", "ada@example.org", code=1)
    assert "install 'spamnb[imap]'" in done.err


def test_ctrl_c_leaves_nothing_and_a_command_stands_in_for_a_missing_keyring(server, tmp_path, keyring, monkeypatch):
    owner = fill_a_little(imap_owner(server))
    before = files_in(tmp_path)
    with terminal("setup", *plain(owner)) as user:
        user.answer("Password for", PASSWORD)
        user.expect("Signed in")
        assert "wörd" in str(json.loads(keyring.read_text()))
        user.answer("Learn from these folders?", "\x03")
        assert user.end() == 1
    assert files_in(tmp_path) == before

    # This backend takes a password without complaint, and drops it.
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    with terminal("setup", *plain(owner), "--yes", "--junk", "Nope") as user:
        user.answer("Password for", PASSWORD)
        user.answer("A command that prints the password", "cat nothing")
        user.expect("exited with 1")
        user.answer("A command that prints the password", f"cat {write(tmp_path / 'secret', PASSWORD)}")
        user.expect("no folder 'Nope'")
        user.answer("The folder for spam", "-")
        user.answer("Folders not to learn from")
        user.answer("A folder for unsure mail")
        assert user.end() == 0
    assert saved("imap")[owner.user].keys() == {"host", "port", "no_tls", "user", "password_command"}
    assert "judged 0" in spamnb("sweep").out


def test_running_it_again_changes_or_adds_an_account_and_loses_nothing(server, tmp_path, keyring):
    first, second = fill_a_little(imap_owner(server)), small_maildir(tmp_path / "Mail")
    command = f"cat {write(tmp_path / 'secret', PASSWORD)}"
    text = f"""# My settings
[IMAP]  # from 0.2.0
host = "127.0.0.1"
port = {server.port}
No-TLS = true
user = "{first.user}"  # me
password-command = "{command}"  # for now
"""
    write(settings_path(), text)
    first.add("INBOX", PHISH.read_bytes())
    spamnb("imap", "train")
    assert "moved 1" in spamnb("imap", "sweep").out
    second.add("INBOX", PHISH.read_bytes())

    done = spamnb("setup", "--maildir", "Mail", "--yes", "--no-service", "--own-model")
    learned = sizes(MODEL)
    assert "would move 1" in done.out and PHISH.read_bytes() in second.texts("INBOX")
    third = imap_owner(server)
    spamnb("setup", *plain(third), "--account", "work", "--yes", env=os.environ | {"SPAMNB_IMAP_PASSWORD": PASSWORD})
    assert settings_path().read_text().startswith(text)
    assert "judged 0" in spamnb("imap", "sweep").out

    # By another of its paths, it is still the same account, with the same model.
    assert "0 new ham" in spamnb("setup", "--maildir", "Mail/INBOX", "--yes", "--skip-folder", "Old").out
    own = MODEL.absolute().with_name("Mail.joblib")
    assert saved("maildir") == {"Mail": {"path": str(second.maildir), "model": str(own), "skip_folders": ["Old"]}}
    with terminal("setup", "--keyring") as user:
        user.expect("default, work, Mail")
        user.answer("Your email address", "default")
        user.answer("Password for", PASSWORD)
        user.answer("Learn from these folders?")
        user.answer("a weekly digest")
        assert user.end() == 0
    now = settings_path().read_text()
    assert command not in now and all(f"# {words}" in now for words in ("My settings", "from 0.2.0", "me", "for now"))
    swept = spamnb("sweep").out
    assert "default: Learned 0 corrections; judged 0" in swept and "Mail: Learned 0 corrections; judged 1" in swept
    assert sizes(MODEL) == sizes(own) == learned
    assert [account["moved_to_junk"] for account in status(0)["accounts"]] == [1, 0, 1]


def test_an_empty_mailbox_without_junk_can_be_set_up_and_swept(tmp_path):
    MaildirOwner(tmp_path / "Mail", junk="Work")
    assert "which folder is Junk" in spamnb("setup", "--maildir", "Mail", "--yes", code=1).err
    with terminal("setup", "--maildir", "Mail") as user:
        user.answer("The folder for spam", "Rubbish")
        user.answer("Folders not to learn from")
        user.answer("A folder for unsure mail")
        user.answer("Create it?")
        user.answer("Learn from these folders?")
        user.expect("Nothing will be moved yet")
        user.answer("a weekly digest")
        assert user.end() == 0
    assert "moved 0" in spamnb("sweep").out
    assert [problem["kind"] for problem in status(1)["problems"]] == ["too_little_mail"]


@pytest.mark.parametrize("name", ["systemctl", "launchctl"])
def test_the_service_finds_the_settings_the_model_and_the_password(name, server, tmp_path, manager, monkeypatch):
    manager(name)
    owner, odd = fill_a_little(imap_owner(server)), tmp_path / '100% "odd" $HOME & <é>\\'
    write(odd / "bin/my-password", f"#!/bin/sh\ncat {write(tmp_path / 'secret', PASSWORD)}\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{odd}/bin:.:{os.environ['PATH']}")
    monkeypatch.chdir(odd)
    monkeypatch.setenv("SPAMNB_CONFIG", "new settings.toml")
    monkeypatch.setenv("SPAMNB_MODEL", "my model")
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", "hunter2")
    assert spamnb("setup", *plain(owner), "--password-command", "my-password", "--yes").err == ""
    owner.add("INBOX", PHISH.read_bytes())
    wait_until(lambda: PHISH.read_bytes() in owner.texts(JUNK))
    if name == "launchctl":
        agent = (tmp_path / "Library/LaunchAgents/spamnb.watch.plist").read_bytes()
        assert b"hunter2" not in agent and plistlib.loads(agent)["EnvironmentVariables"]["PATH"].count(":") == 1
        return
    assert "hunter2" not in (tmp_path / UNIT).read_text()
    verify = [SYSTEMD_ANALYZE or absent("systemd-analyze"), "verify", "--man=no", tmp_path / UNIT]
    checked = subprocess.run(verify, capture_output=True, text=True)
    assert checked.returncode == 0 and UNIT.name not in checked.stdout + checked.stderr


def test_a_service_that_cannot_work_is_explained(server, tmp_path, manager, monkeypatch):
    owner = fill_a_little(imap_owner(server))
    monkeypatch.setenv("MY_SECRET", PASSWORD)
    flags = *plain(owner), "--password-command", 'echo "$MY_SECRET"', "--yes", "--service"
    assert "needs systemd or launchd" in spamnb("setup", *flags, code=1).err
    manager("systemctl")
    write(tmp_path / "manager.broken", "")
    said = spamnb("setup", *flags, code=1).err
    assert "may not get the password" in said and "No medium found" in said and "spamnb sweep --watch" in said
    assert list(saved("imap")) == [owner.user] and not list(UNIT.parent.iterdir())


@pytest.mark.parametrize("inbox", ["", "/INBOX"])
def test_a_moved_maildir_keeps_what_is_known_of_it(tmp_path, inbox):
    owner = small_maildir(tmp_path / "Mail")
    spamnb("setup", "--maildir", f"Mail{inbox}", "--account", "home", "--yes", "--no-service")
    owner.add("INBOX", campaign(0))
    owner.add("INBOX", fresh(HAM[0]))
    assert "judged 2; moved 1" in spamnb("sweep", "--spam-cutoff", "0.9").out
    (tmp_path / "Mail").rename(tmp_path / "Post")
    said = spamnb("setup", "--maildir", "Post", "--account", "home", "--yes", "--no-service").out
    assert "Learned 0 new ham and 0 new spam" in said and "judged 0" in spamnb("sweep").out


def test_a_folder_to_skip_is_added_to_those_that_are_saved(tmp_path):
    owner = small_maildir(tmp_path / "Mail")
    for folder in ("Reported", "Lists", "Work"):
        owner.create(folder)
    owner.add("Reported", campaign(0), SEEN)
    for folder in ("Reported", "Lists", "Lists"):
        said = spamnb("setup", "--maildir", "Mail", "--skip-folder", folder, "--yes", "--no-service").out
        assert "Reported: 1 message, not used" in said
    assert tomllib.loads(settings_path().read_text())["maildir"]["Mail"]["skip_folders"] == ["Reported", "Lists"]
    assert owner.spamnb("train", "--skip-folder", "Work").out.count("you chose to skip it") == 3


def test_another_model_does_not_learn_what_spamnb_junked(tmp_path):
    owner = small_maildir(tmp_path / "Mail")
    setup = ("setup", "--maildir", "Mail", "--yes", "--no-service")
    spamnb(*setup, "--unsure-folder", "Later")
    owner.add("INBOX", campaign(0))
    assert "judged 1; moved 1" in spamnb("sweep", "--spam-cutoff", "0.9").out
    said = spamnb(*setup, "--own-model", "--unsure-folder", "Maybe", "--trust-folders").out
    assert "Learned 15 new ham and 15 new spam" in said and "rescued senders stay" in said
    assert "Later: 0 messages, not used" in said
    for command in ("history", "stats", "allow"):
        told = spamnb(command)
        assert "The account 'Mail' has a model of its own" in told.err

    # The shared model's state is out of date by now.
    owner.fill("INBOX", [rescued := campaign(1), campaign(2)])
    assert "moved 2" in spamnb("sweep", "--spam-cutoff", "0.9").out
    owner.drag(rescued, JUNK, "INBOX")
    assert "Learned 1 correction" in spamnb("sweep").out
    assert "and 0 new spam" in spamnb(*setup, "--shared-model").out
    assert "judged 0" in spamnb("sweep").out and rescued in owner.texts("INBOX")


def test_running_it_again_wakes_a_watch_though_no_setting_changes(tmp_path):
    small_maildir(tmp_path / "Mail")
    times = []
    for _ in range(2):
        spamnb("setup", "--maildir", "Mail", "--yes", "--no-service")
        times.append(settings_path().stat().st_mtime_ns)
    assert times[0] < times[1]


def test_a_flag_creates_junk_only_where_there_is_none(tmp_path):
    for place in ("cur", "new", "tmp"):
        (tmp_path / "Mail/INBOX" / place).mkdir(parents=True)
    spamnb("setup", "--maildir", "Mail", "--junk", "Junk", "--yes", "--no-service")
    assert "no folder" in spamnb("setup", "--maildir", "Mail", "--junk", "Jnuk", "--yes", "--no-service", code=1).err
    assert sorted(path.name for path in (tmp_path / "Mail").iterdir()) == ["INBOX", "Junk"]
