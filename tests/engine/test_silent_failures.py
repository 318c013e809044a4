"""Failures that no verdict shows: background work, the history, and a layer's base."""

import errno
import fcntl
import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from support import HAM, PHISH, SAMPLE, SPAM, mail, records, scores, sizes, spamnb, wait_until, write

from spamnb.util import files

SETTINGS = ".config/spamnb/config.toml"


@pytest.mark.parametrize("more_messages", [0, 100], ids=["at once", "in the background"])
def test_a_failed_compaction_shows_until_it_is_done(model, tmp_path, more_messages):
    for folder in ("cur", "new", "tmp"):
        (tmp_path / "Mail" / folder).mkdir(parents=True)
    write(tmp_path / SETTINGS, f'[maildir.home]\npath = "{tmp_path}/Mail"\n')
    notes = "".join(f"note {number}\n" for number in range(more_messages + 1))
    spamnb("learn", "--ham", "--many", stdin=f"text\n{notes}".encode())
    (obstacle := tmp_path / "model.joblib.folding.tmp").mkdir()
    spamnb("learn", "--ham", stdin=mail("zanzibarish"))
    spamnb("unlearn", stdin=mail("zanzibarish"))
    wait_until(lambda: spamnb("check", code=None).returncode == 1)
    for command in ("check", "status"):
        shown = spamnb(command, code=1).out
        assert "compacting the model failed" in shown and "folding.tmp" in shown and "No problems" not in shown

    obstacle.rmdir()
    assert b"zanzibarish" in model.read_bytes() and "No problems" in spamnb("check", "--compact").out
    assert b"zanzibarish" not in model.read_bytes() and "compacting" not in spamnb("status", code=None).out


def test_check_finds_damage_that_nothing_has_met_yet(model, tmp_path):
    (tmp_path / "users").mkdir()
    spamnb("learn", "--spam", "--history", "--user", "ada", "--user-models", "users", *SPAM[:30])
    for path in (tmp_path / "users/ada.joblib", tmp_path / "model.joblib.history.sqlite"):
        data = bytearray(path.read_bytes())
        data[4096:12288] = bytes(range(256)) * 32
        path.write_bytes(data)
    shown = spamnb("check", "--user-models", "users", code=1).out
    assert "the model of ada cannot be used" in shown and "the history cannot be written" in shown
    spamnb("history", "--clear")
    spamnb("forget", "--user", "ada", "--user-models", "users")
    spamnb("check")


def test_a_cut_file_is_not_repaired_with_nothing_lost(model):
    size = model.stat().st_size
    spamnb("learn", "--spam", PHISH)
    os.truncate(model, size - 3)
    repaired = spamnb("check", "--repair").out
    assert "Lost: any training in the missing end" in repaired and "No problems" not in repaired


@pytest.mark.parametrize("command", [["history"], ["stats"], ["filter", "--history"]], ids=" ".join)
def test_history_days_of_0_deletes_the_history(model, tmp_path, command):
    spamnb("filter", "--history", stdin=PHISH)
    assert b"parcel" in (history := tmp_path / "model.joblib.history.sqlite").read_bytes()
    write(tmp_path / SETTINGS, "history_days = 0\n")
    assert "parcel" not in spamnb(*command, stdin=HAM[0]).out and not history.exists()


def test_old_rows_leave_the_disk_even_if_nothing_more_is_recorded(model, tmp_path):
    spamnb("filter", "--history", stdin=PHISH)
    with closing(sqlite3.connect(history := tmp_path / "model.joblib.history.sqlite")) as database, database:
        database.execute("UPDATE events SET time = ?", [time.time() - 100 * 86_400])
    # Whoever wrote it may keep rows for longer than the default.
    assert records("history") == [] and b"parcel" in history.read_bytes()
    write(tmp_path / SETTINGS, "history_days = 30\n")
    assert records("history") == [] and b"parcel" not in history.read_bytes()


@pytest.mark.parametrize(
    ("base", "layer"),
    [("base", "mine"), ("model.joblib", "users/ada.joblib"), ("shared/model.joblib", "ada/model.joblib")],
)
def test_a_layer_that_is_moved_with_its_base_finds_it(sample_model, tmp_path, base, layer):
    write(tmp_path / "old" / base, sample_model.read_bytes())
    spamnb("learn", "--ham", PHISH, "--model", f"old/{layer}", "--base", f"old/{base}")
    before = scores(*SPAM[:3], "--model", f"old/{layer}")
    (tmp_path / "new").mkdir()
    shutil.move("old", "new/place")
    assert scores(*SPAM[:3], "--model", f"new/place/{layer}") == before
    assert f"new/place/{base} is used" in spamnb("check", "--model", f"new/place/{layer}").err

    os.remove(f"new/place/{base}")
    assert f"its base {tmp_path}/old/{base} has gone" in spamnb("check", "--model", f"new/place/{layer}", code=1).out


def test_merging_never_drops_a_base_in_silence(sample_model, tmp_path):
    for name, message in (("a", PHISH), ("b", mail("One")), ("c", mail("Two"))):
        shutil.copy(sample_model, f"base-{name}")
        spamnb("learn", "--ham", "--model", name, "--base", "base-a" if name == "c" else f"base-{name}", stdin=message)
    spamnb("learn", "--ham", "--model", "whole", stdin=mail("Three"))

    def base_of(*arguments):
        spamnb("merge", *arguments, "--model", "merged")
        return records("info", "--model", "merged")[0].get("base", {}).get("path")

    for other in ("b", "whole"):
        assert "different bases" in spamnb("merge", "a", other, "--model", "merged", code=1).err
    assert (base_of("a", "c"), base_of("a", "b", "--base", "base-b")) == (f"{tmp_path}/base-a", f"{tmp_path}/base-b")
    assert base_of("a", "base-a") is None and sizes("merged") == (61, 60)


@pytest.mark.parametrize(("failure", "fsyncs"), [(None, 0), (errno.ENOTSUP, 3)])
def test_the_drive_is_flushed_where_the_system_can(tmp_path, monkeypatch, failure, fsyncs):
    """This stands in for macOS."""
    calls = []

    def full_sync(descriptor, command):
        calls.append(command)
        if failure:
            raise OSError(failure, "not supported")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
    with files.replacing(tmp_path / "file") as stream:
        stream.write(b"a")
    files.append(tmp_path / "file", b"b", 1)
    assert (calls.count(51), calls.count("fsync")) == (3, fsyncs)


def test_replacing_a_model_says_what_is_not_kept(model):
    export = spamnb("export").stdout
    spamnb("learn", "--ham", PHISH)
    assert "rescued senders that the new model" in spamnb("import", stdin=export).err
    assert spamnb("import", stdin=export).err == ""
    model.write_bytes(model.read_bytes()[:5000])
    assert "rescued senders were not kept" in spamnb("train", SAMPLE / "ham", SAMPLE / "spam").err
