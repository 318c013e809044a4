"""Appending, folding and following, through crashes, damage and other writers."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest
from support import HAM, PHISH, SPAM, mail, sizes, spamnb, wait_until

from spamnb.engine import Engine
from spamnb.errors import DamagedModelError
from spamnb.items import Item
from spamnb.mail.canonical import canonical, digest
from spamnb.mail.email import Email
from spamnb.store.file import blocks, journal, reading, writing
from spamnb.store.interface import verify
from spamnb.store.locations import open_store
from spamnb.util import files


def teach(path, *numbers, label="spam"):
    """A record for each, and no upkeep."""
    for number in numbers:
        Engine.open(path).learn_many([Item("", b"lesson %d" % number, label)], maintain=False)


def learned(path):
    return [line for line in Engine.open(path).admin.export_lines() if line.startswith(("feature", "message"))]


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    """A large file is read in blocks or mapped, and a small one at once."""
    if request.param == "large":
        monkeypatch.setattr(blocks, "_SMALL_FILE_BYTES", 0)


def test_a_lesson_is_appended_and_on_disk_before_it_is_acknowledged(model, monkeypatch):
    before, synced = model.read_bytes(), []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor)))
    teach(model, 1)
    after = model.read_bytes()
    assert after.startswith(before) and 0 < len(after) - len(before) < 4_000
    assert [(status.st_ino, status.st_size) for status in synced] == [(model.stat().st_ino, len(after))]
    assert joblib.load(model)["format_version"] == 3


def test_a_reader_follows_lessons_without_reading_the_tables_again(model, either_size):
    store = open_store(model)
    tables = store.snapshot()
    teach(model, 1, 2)
    assert store.snapshot().under is tables and store.snapshot().totals.sizes() == (60, 62)
    teach(model, 3)
    assert store.snapshot().under is tables and store.snapshot().totals.sizes() == (60, 63)


def test_mapped_and_read_blocks_give_the_same_counts(model, either_size):
    snapshot = open_store(model).snapshot()
    counts = snapshot.counts()
    wanted = counts.keys[::7]
    for _ in range(8):
        found = snapshot.look_up(wanted)
        assert (found.weighted_count == counts.weighted_count[:, ::7]).all()
        assert not snapshot.look_up(wanted + 1).documents().any()


def test_under_a_limit_on_address_space_many_keys_are_read_in_parts(model, monkeypatch):
    monkeypatch.setattr(blocks, "_SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (1 << 28, 1 << 28))
    monkeypatch.setattr(blocks.mmap, "mmap", None)
    snapshot = open_store(model).snapshot()
    counts = snapshot.counts()
    assert len(counts.keys) > 20_000 and (snapshot.look_up(counts.keys).weighted_count == counts.weighted_count).all()


def test_a_model_copied_over_the_file_is_noticed(model, either_size):
    older, store = model.read_bytes(), open_store(model)
    teach(model, 1)
    assert store.snapshot().totals.sizes() == (60, 61)
    model.write_bytes(older)
    teach(model, 2, 3, label="ham")
    assert store.snapshot().totals.sizes() == (62, 60)


def test_a_mapped_file_that_is_written_over_gives_no_verdict(model, monkeypatch):
    monkeypatch.setattr(blocks, "_SMALL_FILE_BYTES", 0)
    engine = Engine.open(model)
    for _ in range(8):
        engine.classify(PHISH.read_bytes())
    model.write_bytes(b"gone")
    with pytest.raises(DamagedModelError):
        engine.classify(PHISH.read_bytes())


def test_a_file_cut_at_each_byte_of_its_tail_holds_whole_lessons(model):
    ends = [model.stat().st_size]
    for number in range(2):
        teach(model, number)
        ends.append(model.stat().st_size)
    whole = model.read_bytes()
    for size in range(ends[-1], ends[0] - 1, -1):
        os.truncate(model, size)
        assert Engine.open(model).admin.sizes() == (60, 59 + sum(end <= size for end in ends))
    for tail in (
        whole[ends[0] : ends[1] - 1],
        bytes(999),
        whole[ends[0] : ends[1] - 40].ljust(ends[1] - ends[0], b"\0"),
    ):
        model.write_bytes(whole[: ends[0]] + tail)
        assert "unfinished change" in spamnb("check").out
        teach(model, 0, 1)
        assert model.read_bytes() == whole


def test_a_full_disk_leaves_no_part_of_a_lesson(model):
    before = model.read_bytes()
    limit = len(before) + 500
    done = spamnb(
        "learn", "--spam", PHISH, code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert "unchanged" in done.err and model.read_bytes() == before


def test_folding_keeps_the_lessons_that_come_meanwhile(model, monkeypatch):
    teach(model, 1)
    write = writing.write

    def write_slowly(*arguments):
        write(*arguments)
        teach(model, 2, 3)
        expected.extend(learned(model))

    expected = []
    monkeypatch.setattr(writing, "write", write_slowly)
    open_store(model).admin.compact()
    assert learned(model) == expected and model.read_bytes().count(journal.MARKER) == 2


def test_folding_never_undoes_a_training_that_came_meanwhile(model, monkeypatch):
    write = writing.write
    monkeypatch.setattr(writing, "write", lambda *arguments: (write(*arguments), spamnb("train", HAM[0], SPAM[0])))
    open_store(model).admin.compact()
    assert sizes(model) == (1, 1) and not list(model.parent.glob("*.tmp"))


def test_an_unlearned_message_leaves_no_word_in_the_file(model):
    spamnb("learn", "--ham", stdin=mail("a zanzibarian secret"))
    assert b"zanzibarian" in model.read_bytes()
    spamnb("unlearn", stdin=mail("a zanzibarian secret"))
    assert b"zanzibarian" not in model.read_bytes()


def test_single_lessons_leave_the_upkeep_to_another_process(model):
    Engine.open(model).learn_many(Item("", b"filler %d" % n, ("ham", "spam")[n % 2]) for n in range(100))
    fitted = Engine.open(model).admin.metadata().calibration
    with files.locked(model, suffix=".maintenance.lock"):
        for path in SPAM[:5]:
            spamnb("learn", "--ham", path)
        assert Engine.open(model).admin.metadata().calibration == fitted
    spamnb("learn", "--ham", SPAM[5])
    wait_until(lambda: Engine.open(model).admin.metadata().lessons_since_fit == 0)
    assert Engine.open(model).admin.metadata().calibration != fitted
    wait_until(lambda: set(model.parent.glob("model.*")) == {model, model.with_name(f"{model.name}.work.json")})


# Learns and folds for ever in a forked child, which the test kills; so each round costs no start of Python.
_LEARNER = """
import itertools, os, sys
from spamnb.engine import Engine
from spamnb.items import Item
import spamnb.engine.training.trainer
import spamnb.store.file.writing
for turn in sys.stdin:
    if child := os.fork():
        os.waitpid(child, 0)
        print("ended", flush=True)
        continue
    print(os.getpid(), flush=True)
    engine = Engine.open(sys.argv[1])
    for number in itertools.count(1_000_000 * int(turn)):
        engine.learn_many([Item("", b"lesson %d" % number, "spam")], maintain=False)
        os.write(1, b"%d\\n" % number)
        if number % 3 == 1:
            engine._store.admin.compact()
"""


def test_kills_in_mid_append_and_mid_fold_lose_no_acknowledged_lesson(model):
    chance, acknowledged, in_mid_fold = random.Random(0), [], 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _LEARNER, model], **pipes) as learner:
        for turn in range(200):
            print(turn, file=learner.stdin, flush=True)
            child = int(learner.stdout.readline())
            acknowledged += [int(learner.stdout.readline()) for _ in range(1 + turn % 2)]
            time.sleep(chance.random() * 0.04)
            os.kill(child, signal.SIGKILL)
            acknowledged += map(int, iter(learner.stdout.readline, "ended\n"))
            in_mid_fold += Path(f"{model}.folding.tmp").exists()
            snapshot = open_store(model).snapshot()
            assert all(snapshot.entries([digest(canonical(b"lesson %d" % number)) for number in acknowledged]))
            assert not verify(snapshot) and len(list(model.parent.glob("model.*"))) <= 3
    assert in_mid_fold > 10


def test_a_hundred_writers_beside_readers(model):
    def write(number):
        engine = Engine.open(model)
        engine.learn_many([Item("", b"shared lesson %d" % number, "spam")], maintain=False)
        if number % 10 == 0:
            with engine._store.admin.try_lock() as is_ours:
                if is_ours:
                    engine._store.admin.compact()

    def read():
        store = open_store(model)
        while True:
            snapshot = store.snapshot()
            # Each lesson holds this word once, so half a lesson would show.
            assert snapshot.look_up(key).document_frequency[1, 0] - before == snapshot.totals.messages[1] - 60
            if all(writer.done() for writer in writers):
                return

    extractor = Engine.open(model).admin.metadata().extractor()._replace(features="words")
    key = extractor.extract([Email(b"lesson")])[0].matrix.keys
    before = open_store(model).snapshot().look_up(key).document_frequency[1, 0]
    with ThreadPoolExecutor(103) as pool:
        writers = [pool.submit(write, number) for number in range(100)]
        for job in [pool.submit(read) for _ in range(3)] + writers:
            job.result()
    assert sizes(model) == (60, 160) and "No problems" in spamnb("check").out


def test_folding_in_pieces_gives_the_same_model(model, monkeypatch):
    engine = Engine.open(model)
    engine.learn_many([Item("", path.read_bytes()) for path in HAM[:20] + SPAM[:20]], maintain=False)
    engine.learn_many([Item("", PHISH.read_bytes(), "spam")], maintain=False)
    expected = list(engine.admin.export_lines())
    monkeypatch.setattr(reading, "PIECE_FEATURES", blocks.BLOCK_ROWS)
    engine._store.admin.compact()
    assert list(Engine.open(model).admin.export_lines()) == expected and not engine._store.admin.check().damage


def test_damage_to_a_block_names_the_file_and_the_remedy(model):
    data, (offset, size, _) = model.read_bytes(), open_store(model).snapshot().contents.sections["features"]
    model.write_bytes(data[:offset] + bytes(size) + data[offset + size :])
    error = spamnb("classify", PHISH, code=1).err
    assert f"{model} is damaged (a block of its features" in error and "check --repair" in error
