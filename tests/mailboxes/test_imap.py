import os
import random
import re
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from dovecot import CAPABILITIES, JUNK, PASSWORD, relay
from owners import DELETED, FLAGGED, SEEN, ImapOwner, events, fresh, with_last_field
from support import HAM, PHISH, ROOT, SPAM, SPAMNB, mail, sizes, spamnb, wait_until, write


@pytest.fixture
def owner(account):
    return account


@pytest.mark.parametrize("security", ["none", "TLS", "STARTTLS"])
def test_train_sweep_correct_and_sweep_again(owner, server, tmp_path, monkeypatch, security):
    lines = {"none": "no_tls = true", "TLS": "", "STARTTLS": "starttls = true"}[security]
    port = server.tls_port if security == "TLS" else server.port
    account = f'host = "127.0.0.1"\nport = {port}\nuser = "{owner.user}"\nca_file = "{server.ca_file}"\n{lines}'
    command = f"password_command = 'cat {write(tmp_path / 'secret', PASSWORD)}'"
    monkeypatch.setenv(
        "SPAMNB_CONFIG", str(write(tmp_path / "s.toml", f'model = "m"\n[imap.home]\n{account}\n{command}'))
    )
    monkeypatch.delenv("SPAMNB_IMAP_PASSWORD")
    for ham, spam in zip(HAM, SPAM, strict=True):
        owner.add("INBOX", ham.read_bytes(), SEEN)
        owner.add(JUNK, spam.read_bytes())
    spam, wanted, missed, unsure = PHISH.read_bytes(), fresh(SPAM[0]), fresh(HAM[0]), b"Subject: zzqx\n\nqqzzv\n"
    for raw in (spam, wanted, missed, unsure):
        owner.add("INBOX", raw, FLAGGED)
    assert "60 new ham and 60 new spam" in spamnb("imap", "train").out

    def everything():
        return owner.held("INBOX"), owner.held(JUNK), {path: path.read_bytes() for path in tmp_path.glob("m*")}

    before = everything()
    assert "judged 4; would move 2" in spamnb("imap", "sweep", "--dry-run").out
    assert everything() == before
    assert "judged 4; moved 2" in spamnb("imap", "sweep").out
    assert [raw for raw, flags in owner.held(JUNK) if flags == [FLAGGED]] == sorted([spam, wanted])
    assert sorted(owner.held("INBOX") + owner.held(JUNK)) == sorted(before[0] + before[1])
    assert "judged 0" in spamnb("imap", "sweep").out
    spamnb("imap", "train")
    assert sizes("m") == (60, 60)

    owner.drag(wanted, JUNK, "INBOX")
    owner.drag(missed, "INBOX", JUNK)
    assert "Learned 2 corrections; judged 0; moved 0" in spamnb("imap", "sweep", "--spam-cutoff", "0").out
    assert "Learned 0 corrections" in spamnb("imap", "sweep").out
    for raw, label in ((wanted, "--ham"), (missed, "--spam")):
        assert "already learned" in spamnb("learn", label, stdin=raw).out
    assert {wanted, unsure} <= set(owner.texts("INBOX"))
    assert sizes("m") == (61, 61)


def test_train_takes_the_newest_and_fetches_only_what_is_new(owner, server):
    owner.client.create_folder("Büro")
    for number in range(5):
        owner.add("Büro", mail(f"ham {number}"))
        owner.add(JUNK, mail(f"spam {number}"))
    flags = "--ham-folder", "büro", "--limit", "3", "--model", "m"
    owner.spamnb("train", *flags)
    assert "already learned" in spamnb("learn", "--ham", "--model", "m", stdin=mail("ham 4")).out
    owner.add(JUNK, mail("spam 5"))
    commands = []
    with relay(server.port, commands.append) as port:
        owner.spamnb("train", *flags, port=port)
    assert [line.split()[3] for line in commands if b"BODY" in line] == [b"6"]
    assert sizes("m") == (3, 4)
    Path("m").unlink()
    owner.spamnb("train", *flags)
    assert sizes("m") == (3, 3)


def test_errors_name_their_cause_and_never_the_password(owner, server, model):
    def error(*flags, host="127.0.0.1", password=PASSWORD):
        environment = os.environ | {"SPAMNB_IMAP_PASSWORD": password}
        done = spamnb("imap", "sweep", "--host", host, "--user", owner.user, *flags, code=1, env=environment)
        assert not password or password not in done.out + done.err
        return done.err

    assert "certificate" in error("--port", server.tls_port)
    assert "certificate" in error("--port", server.port, "--starttls")
    assert "certificate" in error("--port", server.tls_port, "--ca-file", server.ca_file, host="localhost")
    plain = "--port", server.port, "--no-tls"
    assert "check the password" in error(*plain, password="hunter2")
    assert "check the token" in error(*plain, "--token-command", "echo wrong")
    assert "no password" in error(*plain, password="")
    assert "exited with 1" in error(*plain, "--password-command", "false")
    assert "no folder 'Spam'" in error(*plain, "--junk", "Spam")
    assert "only for localhost" in error("--no-tls", host="mail.invalid")


def test_an_oauth2_token_signs_in(owner, model, tmp_path):
    command = f"cat {write(tmp_path / 'token', PASSWORD)}"
    assert (
        "judged 0"
        in owner.spamnb("sweep", "--token-command", command, env=os.environ | {"SPAMNB_IMAP_PASSWORD": "x"}).out
    )


def test_a_state_of_version_1_goes_on_and_nothing_is_learned_twice(owner, model):
    def marked(raw, mark):
        return with_last_field(raw, b"X-TUID: " + mark * 12)

    moved, junked, left = fresh(PHISH, 1), marked(fresh(PHISH, 2), b"a"), marked(fresh(HAM[0]), b"b")
    owner.add("INBOX", moved)
    owner.add("INBOX", left)
    owner.add(JUNK, junked)
    spamnb("learn", "--spam", stdin=junked)
    spamnb("learn", "--ham", stdin=left)
    owner.sweep()
    # The golden file's tables, with this account's rows.
    (path,) = model.parent.glob("*.imap-*.sqlite")
    path.rename("new.sqlite")
    with closing(sqlite3.connect(shutil.copy(ROOT / "tests/data/imap-state-1.sqlite", path))) as old:
        old.executescript("""
            ATTACH 'new.sqlite' AS new;
            DELETE FROM folders; DELETE FROM examined; DELETE FROM messages; DELETE FROM moves;
            INSERT INTO main.folders SELECT name, validity, first_new FROM new.folders;
            INSERT INTO main.examined SELECT folder, uid, digest FROM new.examined;
            INSERT INTO main.messages SELECT * FROM new.messages;""")
    assert "Learned 0 corrections; judged 0; moved 0" in owner.sweep()
    for raw, source, target in ((moved, JUNK, "INBOX"), (junked, JUNK, "INBOX"), (left, "INBOX", JUNK)):
        owner.delete(raw, source)
        owner.add(target, marked(re.sub(rb"X-TUID: .*\n", b"", raw), b"c"))
    assert "Learned 3 corrections; judged 0; moved 0" in owner.sweep()
    assert "0 new ham and 0 new spam" in owner.spamnb("train").out
    assert sizes(model) == (62, 61)


def test_a_changed_uidvalidity(owner, model):
    # The rescue protects its sender, so the new spam is another's.
    rescued, moved, new = fresh(PHISH, 0), fresh(PHISH, 1), fresh(SPAM[1], 2)
    for raw in (rescued, moved, fresh(HAM[0])):
        owner.add("INBOX", raw)
    owner.spamnb("sweep")
    owner.drag(rescued, JUNK, "INBOX")
    owner.add("INBOX", new)
    owner.renumber("INBOX")
    owner.renumber(JUNK)
    assert "Learned 1 correction; judged 1; moved 1" in owner.spamnb("sweep", "--spam-cutoff", "0").out
    assert (owner.texts(JUNK), sizes(model)) == (sorted([moved, new]), (61, 60))


@pytest.mark.parametrize("server", CAPABILITIES, indirect=True)
@pytest.mark.parametrize("moment", [rb"BODY\.PEEK", rb"UID (MOVE|COPY)"])
def test_a_message_that_vanishes_in_mid_run(owner, server, model, moment):
    first, second = fresh(PHISH, 1), fresh(PHISH, 2)
    owner.client.create_folder("Elsewhere")
    owner.add("INBOX", first)
    owner.add("INBOX", second)

    def meddle(line):
        if re.search(moment, line) and not owner.texts("Elsewhere"):
            owner.drag(first, "INBOX", "Elsewhere")

    with relay(server.port, meddle) as port:
        owner.spamnb("sweep", port=port)
    assert (owner.texts("INBOX"), owner.texts(JUNK), owner.texts("Elsewhere")) == ([], [second], [first])


@pytest.mark.parametrize(
    ("server", "how"),
    [("MOVE", "killed"), ("UIDPLUS", "killed"), ("UIDPLUS", "cut"), ("neither", "cut")],
    indirect=["server"],
)
def test_an_interrupted_sweep_loses_nothing_and_the_next_finishes(server, model, monkeypatch, how):
    """Stops the sweep at each command that fetches or moves mail: before it is sent, or a random moment after."""
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", PASSWORD)
    chance = random.Random(0)
    spam, ham, owners_deleted = fresh(PHISH), fresh(HAM[0]), mail("marked deleted by its owner")
    for step in count():
        owner, commands = ImapOwner(server), count()
        for raw, flag in ((spam, FLAGGED), (ham, FLAGGED), (spam, FLAGGED), (owners_deleted, DELETED)):
            owner.add("INBOX", raw, flag)
        running = []

        def meddle(line, step=step, commands=commands, running=running):
            if re.search(rb"BODY|SELECT|MOVE|COPY|STORE|EXPUNGE", line) and next(commands) == step:
                if how == "cut":
                    return True
                threading.Timer(chance.random() / 500, running[0].kill).start()

        with relay(server.port, meddle) as port:
            command = [SPAMNB, *owner.words("sweep", port)]
            running.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE))
            assert b"Traceback" not in running[0].communicate()[1]
        held = owner.held("INBOX") + owner.held(JUNK)
        assert held.count((spam, [FLAGGED])) >= 2 and (ham, [FLAGGED]) in held
        owner.spamnb("sweep")
        assert owner.held(JUNK) == [(spam, [FLAGGED])] * 2
        assert owner.texts("INBOX") == [ham] and (owners_deleted, [DELETED]) in owner.held("INBOX")
        assert len(owner.held("INBOX")) == (2 if owner.client.has_capability("UIDPLUS") else 4)
        owner.client.logout()
        if next(commands) <= step:
            break
    assert step >= 5 and sizes(model) == (60, 60)
    assert (len(events("verdict")), len(events("move"))) == (3 * (step + 1), 2 * (step + 1))


@pytest.mark.parametrize("server", ["MOVE", "UIDPLUS"], indirect=True)
def test_watch_keeps_sweeping_and_reconnects(owner, server, model):
    commands, cuts = [], []
    has_idle = owner.client.has_capability("IDLE")
    with relay(server.port, lambda line: commands.append(line) or (cuts and cuts.pop())) as port:
        flags = [*owner.words("sweep", port), "--watch", "--interval", "1000" if has_idle else "0.2"]
        with subprocess.Popen([SPAMNB, *flags], stderr=subprocess.PIPE) as process:
            try:
                wait_until(lambda: any(b"IDLE" in line for line in commands) or len(commands) > 20)
                for number in (1, 2):
                    owner.add("INBOX", fresh(PHISH, number))
                    wait_until(lambda number=number: len(owner.texts(JUNK)) == number)
                    cuts.append(True)
            finally:
                process.terminate()
            assert b"trying again" in process.stderr.read()
    assert process.returncode == 0
