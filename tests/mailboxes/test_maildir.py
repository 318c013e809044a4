import gzip
import os
import random
import subprocess
import sys

import pytest
from dovecot import JUNK
from owners import FLAGGED, MaildirOwner, events, fresh
from support import HAM, PHISH, SPAMNB, mail, run, sizes, spamnb, wait_until, write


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
