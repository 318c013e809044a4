"""Whose label wins, and what a new training keeps."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import HAM, PHISH, SAMPLE, SPAM, SPAMNB, absent, as_mbox, mail, sizes, spamnb, wait_until, write

from spamnb.engine import Engine, choose
from spamnb.items import Item
from spamnb.mail.canonical import canonical, digest


@pytest.mark.parametrize(
    ("first", "then", "label", "expected"),
    [
        ("person", "automatic", "spam", ("ham", "person")),
        ("training", "automatic", "spam", ("ham", "training")),
        ("person", "automatic", None, ("ham", "person")),
        ("automatic", "automatic", "spam", ("spam", "automatic")),
        ("automatic", "person", "ham", ("ham", "person")),
        ("training", "person", "ham", ("ham", "person")),
        ("person", "training", "ham", ("ham", "person")),
        ("training", "person", "spam", ("spam", "person")),
    ],
)
def test_whose_label_wins(first, then, label, expected):
    Engine.open("m").learn(b"lunch", "ham", origin=first)
    assert Engine.open("m").learn(b"lunch", label, origin=then) == (expected[0] != "ham")
    assert Engine.open("m").entries([digest(canonical(b"lunch"))]) == [expected]


@pytest.mark.parametrize("known", [None, "ham", "spam"])
def test_a_message_under_both_labels_is_reported_once_as_ham(known):
    engine = Engine.in_memory(choose())
    engine.learn(b"lunch", known)
    report = engine.learn_many([Item("a", b"lunch", "spam"), Item("b", b"lunch", "ham"), Item("c", b"lunch", "spam")])
    outcome = +report.learned, +report.moved, report.repeated
    assert outcome == {None: ({"ham": 1}, {}, 0), "ham": ({}, {}, 1), "spam": ({}, {"ham": 1}, 0)}[known]
    assert (engine.admin.sizes(), report.both_labels) == ((1, 0), [("b", "a"), ("b", "c")])


def test_the_nightly_job_never_moves_a_corrected_message_back(model):
    spamnb("learn", "--spam", HAM[0])
    said = spamnb("learn", "--only-new", "--ham", SAMPLE / "ham", PHISH).out
    assert "1 new message as ham; 59 already learned as ham; 1 left as spam" in said
    assert sizes(model) == (60, 61)


def test_train_says_how_many_lessons_it_drops_and_keeps_the_correspondents(model):
    assert "drops" not in spamnb("train", SAMPLE).err
    spamnb("learn", "--spam", PHISH, HAM[0])
    Engine.open(model).record_sent([], marker=b"a" * 16)
    warning = spamnb("train", SAMPLE / "ham", SPAM[0]).err
    assert "drops 61 messages" in warning and "(2 added after" in warning
    assert f"{model}.bak" in warning and "--only-new" in warning
    spamnb("import", "--model", "copy", stdin=spamnb("export").stdout)
    assert Engine.open("copy")._store.snapshot().has_correspondents([b"a" * 16, b"b" * 16]) == [True, False]


def test_an_export_keeps_each_lessons_origin(model):
    Engine.open(model).learn(b"lunch", "ham", origin="automatic")
    spamnb("import", "--model", "copy", stdin=spamnb("export").stdout)
    assert Engine.open("copy").entries([digest(b"lunch")]) == [("ham", "automatic")]


def test_what_root_starts_in_a_users_folder_is_that_users():
    if os.geteuid():
        absent("root")
    Path("home").mkdir()
    os.chown("home", 65534, 65534)
    spamnb("learn", "--spam", PHISH, "--model", "home/data/spamnb/model")
    made = {str(path): (path.stat().st_uid, path.stat().st_gid) for path in Path("home").rglob("*")}
    assert "home/data/spamnb/model" in made and set(made.values()) == {(65534, 65534)}


def test_workers_end_with_a_killed_parent():
    write(Path("box"), as_mbox(mail(f"word{n} " * 12_000) for n in range(500)))

    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    with subprocess.Popen([SPAMNB, "train", "--ham", "box", "--jobs", "3"]) as parent:
        wait_until(lambda: sum("--jobs" in " ".join(c.cmdline()) for c in psutil.Process(parent.pid).children()) == 2)
        workers = psutil.Process(parent.pid).children()
        parent.kill()
    assert parent.returncode == -signal.SIGKILL
    wait_until(lambda: all(map(has_ended, workers)))
