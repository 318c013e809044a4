import json
import os
import pickle
import re
import resource
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from support import HAM, PHISH, ROOT, SAMPLE, SPAM, mail, run, scores, sizes, spamnb, unstamped

from spamnb.engine import Engine
from spamnb.errors import ModelError
from spamnb.mail.email import Email
from spamnb.store.file import writing
from spamnb.store.locations import open_store

GOLDEN = ROOT / "tests" / "data"


def test_it_opens_with_joblib_and_is_private(sample_model):
    record = joblib.load(sample_model)
    assert (record["format"], record["format_version"]) == ("spamnb model", 3)
    assert record["messages"] == {"ham": 60, "spam": 60} and record["settings"]["algorithm"] == "weighted"
    assert sample_model.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("source", ["model", "export"])
@pytest.mark.parametrize(
    "name",
    [
        "format-1",
        "format-1-multinomial",
        "format-1-bernoulli",
        "format-2",
        "format-2-journal",
        "format-3",
        "features-3",
    ],
)
def test_the_golden_model_keeps_its_scores_and_can_unlearn(name, source):
    if source == "model":
        shutil.copy(GOLDEN / f"{name}.joblib", "m")
    else:
        spamnb("import", GOLDEN / f"{name}.txt", "--model", "m")
    expected = json.loads((GOLDEN / f"{name}-scores.json").read_text())
    assert scores(*(SAMPLE / name for name in expected), "--model", "m") == pytest.approx(list(expected.values()))
    assert set((GOLDEN / f"{name}.txt").read_text().splitlines()[1:-1]) <= set(
        spamnb("export", "--model", "m").out.splitlines()
    )
    # Only the same digests and the same features can take every count back to nothing.
    spamnb("learn", "--ham", "--model", "m", stdin=b"lunch")
    spamnb("learn", "--spam", "--model", "m", stdin=b"lottery")
    spamnb("unlearn", SAMPLE, "--model", "m")
    engine = Engine.open("m")
    left = engine.admin.metadata().extractor().extract([Email(b"lunch"), Email(b"lottery")])[0].matrix.keys
    assert engine._store.snapshot().counts().keys.tolist() == left.tolist()
    assert engine.admin.metadata().feature_version == {"format-1": 1, "features": 3}.get(name[:8], 2)


def test_the_documented_lines_give_a_words_counts_once_the_journal_is_compacted(model):
    lines = re.search(r"```python\n(.*?)```", (ROOT / "docs/internals/formats.md").read_text(), re.S)[1]

    def printed():
        return run(sys.executable, "-c", f"{lines}import sys; assert 'spamnb' not in sys.modules", cwd=model.parent).out

    def exported():
        (fields,) = (line.split("\t") for line in spamnb("export").out.splitlines() if line.endswith("\tparcel"))
        return f"[({fields[2]}, {fields[3]})]\n"

    before = exported()
    spamnb("learn", "--spam", stdin=mail("your parcel is waiting"))
    assert printed() == before != exported()
    spamnb("check", "--compact")
    assert printed() == exported()


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_joblib_gives_every_word_and_count_that_the_export_does(model, monkeypatch, mmap_mode):
    monkeypatch.setattr(writing, "_PIECE_BYTES", 1_000)
    monkeypatch.setattr(writing, "_PIECE_ROWS", 128)
    open_store(model).admin.compact()
    record = joblib.load(model, mmap_mode=mmap_mode)
    words = dict(zip(record["word_keys"].tolist(), record["words"].tobytes().decode().split("\n")[:-1], strict=True))
    lines = [
        "\t".join(map(str, ["feature", f"{key >> 12:013x}", *counts, words.get(key, "")])).rstrip("\t")
        for key, *counts in record["features"].tolist()
    ]
    assert lines == [line for line in spamnb("export").out.split("\n") if line.startswith("feature")]
    assert "No problems" in spamnb("check").out


@pytest.mark.parametrize(
    ("command", "unused"),
    [(["filter"], ["joblib", "spamnb.store.file.admin"]), (["learn", "--spam"], ["joblib"])],
)
def test_everyday_commands_do_without_joblib(model, command, unused):
    imports = spamnb(*command, stdin=PHISH, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).err.split()
    assert "spamnb.store.file.reading" in imports and not set(unused) & set(imports)


def test_a_lesson_is_appended_to_format_2_and_compaction_makes_format_3():
    path = Path(shutil.copy(GOLDEN / "format-2-journal.joblib", "m"))
    before = path.read_bytes()
    spamnb("learn", "--spam", PHISH, "--model", path)
    assert path.read_bytes().startswith(before) and path.stat().st_size > len(before)
    export = spamnb("export", "--model", path).out
    open_store(path).admin.compact()
    assert joblib.load(path)["format_version"] == 3 and spamnb("export", "--model", path).out == export


def test_the_reader_does_not_depend_on_how_the_pickle_is_made(model, monkeypatch):
    export, dump = spamnb("export").out, joblib.dump
    monkeypatch.setattr(joblib, "dump", lambda value, stream, protocol: dump({"more": 1} | value, stream, protocol=3))
    open_store(model).admin.compact()
    assert model.read_bytes().startswith(b"\x80\x03")
    assert spamnb("export").out == export and "No problems" in spamnb("check").out


def test_a_dump_that_could_not_be_read_back_replaces_nothing(model, monkeypatch):
    before, dump = model.read_bytes(), joblib.dump

    def dump_altered(value, stream, protocol):
        dump(value | {"features": np.roll(value["features"], 1)}, stream, protocol=protocol)

    monkeypatch.setattr(joblib, "dump", dump_altered)
    with pytest.raises(ModelError, match=r"unchanged.*features"):
        open_store(model).admin.compact()
    assert model.read_bytes() == before


def test_a_save_reaches_the_disk_before_its_name_does(classifier, tmp_path, monkeypatch):
    synced, fsync = [], os.fsync

    def note(descriptor):
        fsync(descriptor)
        synced.append((os.fstat(descriptor).st_ino, os.fstat(descriptor).st_size, Path("m").exists()))

    monkeypatch.setattr(os, "fsync", note)
    classifier.save("m")
    saved, folder = Path("m").stat(), tmp_path.stat()
    assert synced == [(saved.st_ino, saved.st_size, False), (folder.st_ino, folder.st_size, True)]


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a spamnb model"),
        (PHISH.read_bytes(), "not a spamnb model"),
        (pickle.dumps({"a": 1}), "not a spamnb model"),
        (pickle.dumps({"format": "spamnb model", "keys": Trap()}), "damaged"),
        (pickle.dumps({"format": "spamnb model", "format_version": 4}), "newer"),
        (pickle.dumps({"format": "spamnb model", "format_version": 1, "feature_version": 99}), "newer"),
    ],
    ids=range(6),
)
def test_a_foreign_or_newer_file_is_refused_and_kept(model, content, cause):
    model.write_bytes(content)
    assert cause in spamnb("learn", "--spam", PHISH, code=1).err
    assert model.read_bytes() == content
    assert not Path("sprung").exists()


def test_retraining_never_loses_an_earlier_training(model, tmp_path):
    spamnb("learn", "--spam", PHISH)
    corrected = model.read_bytes()
    for _ in range(4):
        spamnb("train", HAM[0], SPAM[0])
    kept = [f"model.joblib{end}" for end in ("", ".bak", ".bak.1", ".work.json")]
    assert sorted(path.name for path in tmp_path.iterdir()) == kept
    assert Path(f"{model}.bak.1").read_bytes() == corrected


@pytest.mark.parametrize("command", [["learn", "--spam", PHISH], ["train", HAM[0], SPAM[0]], ["prune"]])
def test_saving_keeps_owner_mode_and_symlink(model, command):
    owner = (65534, 65534) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(model, *owner)
    model.chmod(0o640)
    os.symlink(model, "link")
    before = model.read_bytes()
    spamnb(*command, "--model", "link")
    assert Path("link").is_symlink() and model.read_bytes() != before
    for path in model.parent.glob("model.*"):
        assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (*owner, 0o640)


def test_twenty_learners_beside_filters_lose_nothing(model):
    with ThreadPoolExecutor(23) as pool:
        learners = [pool.submit(spamnb, "learn", "--spam", stdin=mail(f"lesson {n}")) for n in range(20)]

        def keep_filtering():
            while True:
                done = spamnb("filter", "--on-error", "defer", stdin=PHISH)
                assert unstamped(done.stdout) == PHISH.read_bytes()
                if all(learner.done() for learner in learners):
                    return

        for job in [pool.submit(keep_filtering) for _ in range(3)] + learners:
            job.result()
    assert sizes(model) == (60, 80)


@pytest.mark.parametrize("command", [["learn", "--spam", PHISH], ["train", SAMPLE], ["prune"]])
def test_a_disk_that_fills_leaves_the_old_model(model, tmp_path, command):
    before = model.read_bytes()
    done = spamnb(*command, code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9_999, 9_999)))
    assert "unchanged" in done.err
    assert (model.read_bytes(), list(tmp_path.iterdir())) == (before, [model])
