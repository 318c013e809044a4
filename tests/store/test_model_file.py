import json
import os
import pickle
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest
from support import HAM, PHISH, ROOT, SAMPLE, SPAM, mail, scores, sizes, spamnb, unstamped

from spamnb.engine import Engine
from spamnb.mail.email import Email

GOLDEN = ROOT / "tests" / "data"


def test_it_opens_with_joblib_and_is_private(sample_model):
    record = joblib.load(sample_model)
    assert (record["format"], record["format_version"]) == ("spamnb model", 2) and b"\nparcel\n" in record["words"]
    assert sample_model.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("source", ["model", "export"])
@pytest.mark.parametrize("name", ["format-1", "format-1-multinomial", "format-1-bernoulli", "format-2"])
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
    assert engine.admin.metadata().feature_version == int(name.split("-")[1])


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
        (pickle.dumps({"format": "spamnb model", "format_version": 3}), "newer"),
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
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"model.joblib{end}" for end in ("", ".bak", ".bak.1")]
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
