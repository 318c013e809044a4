import gzip
import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from dovecot import JUNK
from owners import FLAGGED, SEEN, SENT, MaildirOwner, events, fresh
from support import HAM, PHISH, SPAM, SPAMNB, mail, program, run, sizes, spamnb, wait_until, write


@pytest.fixture
def owner(tmp_path):
    return MaildirOwner(tmp_path / "Maildir", side_by_side=False)


def test_a_move_keeps_time_and_sizes_drops_the_uid_and_overwrites_nothing(owner, model):
    name = "1700000000.7_1.host,S=900,U=7:2,FR"
    original = write(owner.path("INBOX") / "cur" / name, gzip.compress(PHISH.read_bytes()))
    namesake = write(owner.path(JUNK) / "cur" / name.replace(",U=7", ""), mail("another message"))
    before = original.stat()
    assert "moved 1" in owner.sweep()
    (moved,) = set(owner.files(JUNK)) - {namesake}
    assert moved.name.endswith(",S=900:2,FR") and moved.parent.name == "cur"
    assert (moved.stat().st_ino, moved.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert namesake.read_bytes() == mail("another message")


def test_a_keyword_keeps_its_meaning(owner, model):
    owner.add(JUNK, mail("gives the letter a to another keyword"), b"Other")
    owner.add("INBOX", PHISH.read_bytes(), b"Later")
    owner.sweep()
    assert sorted(flags for _, flags in owner.held(JUNK)) == [[b"Later"], [b"Other"]]
    owner.add(JUNK, mail("takes the other letters"), *(b"k%d" % number for number in range(24)))
    owner.add("INBOX", fresh(PHISH, 1), b"Unheard")
    owner.add("INBOX", fresh(PHISH, 2))
    assert "no letter left" in owner.spamnb("sweep").err
    assert owner.texts("INBOX") == [fresh(PHISH, 1)]


def test_what_is_no_message_stops_nothing(owner, model):
    new = owner.path("INBOX") / "new"
    os.mkfifo(new / "pipe")
    (new / "folder").mkdir()
    (new / "dangling").symlink_to("nowhere")
    for name, content in {"empty": b"", "cut": gzip.compress(b"x" * 99)[:15], ".hidden": PHISH.read_bytes()}.items():
        write(new / name, content)
    write(new / os.fsdecode(b"\xff\n\x1b"), PHISH.read_bytes())
    done = owner.spamnb("sweep")
    assert "judged 1; moved 1" in done.out and len(done.err.splitlines()) == 4


def test_paths_and_folders_as_people_name_them(tmp_path, model):
    owner = MaildirOwner(tmp_path / "Mail/home")
    owner.create("[Gmail]/Unwanted")
    for number, (path, junk) in enumerate(
        [("Mail/home/INBOX/", "Mail/home/[Gmail]/Unwanted"), ("Mail/home", "[gmail]/unwanted/")]
    ):
        owner.add("INBOX", fresh(PHISH, number))
        assert "judged 1; moved 1" in spamnb("maildir", "sweep", path, "--junk", junk).out
    assert len(owner.held("[Gmail]/Unwanted")) == 2
    assert f"try {tmp_path}/Mail/home" in spamnb("maildir", "sweep", "Mail", code=1).err
    assert "not a folder" in spamnb("maildir", "sweep", "Post", code=1).err
    assert "no folder 'Spam'" in owner.spamnb("sweep", "--junk", "Spam", code=1).err
    owner.path(JUNK).rename(owner.path("Other"))
    assert "cannot tell which folder is Junk" in owner.spamnb("sweep", code=1).err


def test_a_sweep_with_nothing_new_opens_no_message(owner, model):
    owner.create("Sent")
    for folder, raw in (
        ("INBOX", fresh(HAM[0])),
        ("INBOX", PHISH.read_bytes()),
        (JUNK, mail("old")),
        ("Sent", mail("hi")),
    ):
        owner.add(folder, raw)
    audited = (
        "import sys; from spamnb.cli.main import main; "
        "sys.addaudithook(lambda event, args: event == 'open' and print(args[0], file=sys.stderr)); main()"
    )

    def opened():
        lines = run(sys.executable, "-c", audited, *owner.words("sweep")).err.splitlines()
        return [line for line in lines if "/cur/" in line or "/new/" in line]

    assert len(opened()) >= 4
    assert opened() == []
    (path,) = owner.files("INBOX")
    path.rename(owner.path("INBOX") / "cur" / f"{path.name},U=12:2,S")
    assert opened() == []


def test_watch(owner, model):
    command = [SPAMNB, *owner.words("sweep"), "--watch", "--interval", "1000"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            for number in (1, 2):
                owner.add("INBOX", fresh(PHISH, number))
                wait_until(lambda number=number: len(owner.files(JUNK)) == number)
        finally:
            process.terminate()
    assert process.returncode == 0


def test_kills_lose_and_duplicate_nothing(owner, model):
    """Each sweep is killed a random moment after it has done something: judged a message, or moved one."""
    chance = random.Random(0)
    spam, ham = [fresh(PHISH, number % 70) for number in range(80)], [fresh(HAM[0], number) for number in range(10)]
    for raw in spam + ham:
        owner.add("INBOX", raw, FLAGGED)
    everything, cut_short = owner.held("INBOX"), 0
    for turn in range(16):
        moved = len(owner.files(JUNK))
        environment = os.environ | {"PYTHONUNBUFFERED": "1"}
        with subprocess.Popen([SPAMNB, *owner.words("sweep")], stdout=subprocess.PIPE, env=environment) as process:
            if turn < 4:
                for _ in range(chance.randrange(1, 40)):
                    process.stdout.readline()
            else:
                goal = moved + chance.randrange(1, 4)
                while process.poll() is None and len(os.listdir(owner.path(JUNK) / "cur")) < goal:
                    pass
            process.kill()
        cut_short += 0 < len(owner.files(JUNK)) < len(spam)
        assert sorted(owner.held("INBOX") + owner.held(JUNK)) == everything
    owner.sweep()
    assert (owner.texts(JUNK), owner.texts("INBOX"), sizes(model)) == (sorted(spam), sorted(ham), (60, 60))
    assert (len(events("verdict")), len(events("move"))) == (90, 80)
    assert cut_short


def test_a_dry_run_gives_the_warnings_of_a_real_one(owner, model):
    owner.add("INBOX", PHISH.read_bytes())
    assert "cannot promise" in owner.spamnb("sweep", "--dry-run", "--false-positive-rate", "0.0001").err


@pytest.mark.parametrize("info", [";2,", "!2,", "\uf03a2,"])
def test_a_file_is_known_again_when_its_flags_come_and_a_move_keeps_them(owner, model, info):
    inbox = owner.path("INBOX")
    kept = write(inbox / "new/1.host", fresh(HAM[0]))
    write(inbox / f"cur/2.host-2,S=9{info}FR", PHISH.read_bytes())
    write(inbox / "new/3.host-2,S=9", fresh(PHISH))
    assert "judged 3; moved 2" in owner.sweep()
    assert sorted(path.name.partition("spamnb")[2] for path in owner.files(JUNK)) == [",S=9", f",S=9{info}FR"]
    # If it were opened again, there would be a warning.
    kept.rename(inbox / f"cur/1.host{info}F").write_bytes(b"")
    assert not owner.spamnb("sweep").err


def test_a_state_that_took_the_delimiter_for_part_of_the_name_still_knows_the_file(owner, model):
    path = write(owner.path("INBOX") / "cur/1.host;2,", fresh(HAM[0]))
    owner.sweep()
    (state,) = model.parent.glob("*.maildir-*.sqlite")
    with closing(sqlite3.connect(state)) as database, database:
        assert database.execute("UPDATE files SET name = ?", [b"1.host;2"]).rowcount == 1
    path.rename(f"{path}F").write_bytes(b"")
    assert not owner.spamnb("sweep").err


def held_to_permissions(*words, code):
    """Root may open anything, so it runs the command without that right."""
    dropped = [program("setpriv"), "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    return run(*dropped, SPAMNB, *words, code=code)


@pytest.mark.parametrize(
    ("closed", "mode"), [(".Work", 0), (".Work", 0o600), (".Work", 0o100), (".Work/cur", 0), (".Sent", 0)]
)
def test_a_folder_that_cannot_be_opened_is_named_and_fails_the_run(owner, model, closed, mode):
    for name in ("Work", "Sent", "Trash"):
        owner.create(name)
    owner.add("Work", fresh(HAM[1]), SEEN)
    owner.add("Sent", SENT, SEEN)
    owner.add("INBOX", fresh(HAM[0]), SEEN)
    owner.add("INBOX", PHISH.read_bytes())
    owner.path("Trash").chmod(0)
    (owner.maildir / closed).chmod(mode)
    for command, work in (("train", f"Learned {1 if 'Work' in closed else 2} new ham"), ("sweep", "moved 1")):
        done = held_to_permissions(*owner.words(command), code=1)
        assert work in done.out and done.err.count(f"{closed}: Permission denied") == 1 and "Trash" not in done.err
    if "Work" in closed:
        held_to_permissions(*owner.words("train"), "--skip-folder", "Work", code=0)
    (owner.maildir / closed).chmod(0o700)
    done = held_to_permissions(*owner.words("train"), code=0)
    assert ("Learned 1 new ham" if "Work" in closed else "from 1 sent message") in done.out
    owner.path("Trash").chmod(0o700)


def test_plain_train_fails_too_after_saving_what_it_could_read(owner):
    owner.create("Work")
    owner.add("INBOX", HAM[0].read_bytes())
    owner.path("Work").chmod(0)
    done = held_to_permissions("train", owner.maildir, SPAM[0], "--model", "m", code=1)
    owner.path("Work").chmod(0o700)
    assert ".Work: Permission denied" in done.err and sizes("m") == (1, 1)


def test_a_folder_on_a_disk_that_is_away_is_named_and_one_with_only_cur_is_read(owner, model):
    owner.path("Old").symlink_to("/nowhere/Old")
    write(owner.path("Copied") / "cur/1.host:2,S", fresh(HAM[0]))
    done = owner.spamnb("train", code=1)
    assert "cannot read the folder Old" in done.err and "Learned 1 new ham" in done.out


def test_a_message_that_cannot_be_read_is_named_by_its_file(model, tmp_path):
    owner = MaildirOwner(tmp_path / "Mail")
    files = [owner.add(folder, b"\x85\x02\x0c\x03\0" * 200, SEEN) for folder in ("INBOX", JUNK)]
    assert all(f"{file}: " in owner.spamnb("train", code=1).err for file in files)
    unread = owner.add("INBOX", files[0].read_bytes())
    assert f"{unread}: " in owner.spamnb("sweep", code=1).err
