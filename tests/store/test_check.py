"""`spamnb check`, and the one validation that every way in passes."""

import json
import pickle
import re
import shutil
from pathlib import Path

import joblib
import pytest
from support import PHISH, ROOT, scores, sizes, spamnb

from spamnb.engine import Engine
from spamnb.errors import ModelError
from spamnb.items import Item
from spamnb.store.file import format1, journal
from spamnb.store.locations import open_store


def flip(path, place, whole):
    # Not write_bytes: ext4 waits for the disk when a file is emptied and written again.
    with path.open("r+b") as stream:
        stream.write(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        stream.truncate()


def learned(path):
    """Without the words' spellings."""
    lines = Engine.open(path).admin.export_lines()
    return [tuple(line.split()[:6]) for line in lines if line.startswith(("feature", "message"))]


@pytest.fixture
def lessons(model):
    """The sample's model, with three records in its journal."""
    for number in range(3):
        Engine.open(model).learn_many([Item("", b"lesson %d" % number, "spam")], maintain=False)
    return model


def test_check_finds_a_flipped_byte_anywhere_and_no_verdict_rests_on_one():
    path, engine = Path("m"), Engine.open("m")
    engine.learn_many([Item("", b"lunch", "ham"), Item("", b"win", "spam")])
    engine.record_sent([], marker=b"a" * 16)
    engine._store.admin.compact()
    engine.learn_many([Item("", b"win lunch", "spam")], maintain=False)
    whole, verdict = path.read_bytes(), engine.classify(b"win lunch now")
    assert not engine._store.admin.check().damage
    for place in range(len(whole)):
        flip(path, place, whole)
        findings = open_store(path).admin.check()
        assert findings.damage and findings.can_repair, place
        try:
            assert Engine.open(path).classify(b"win lunch now") == verdict
        except ModelError:
            continue


@pytest.mark.parametrize("name", ["format-2-journal", "format-3"])
def test_a_flipped_byte_in_any_part_of_a_golden_file_is_found_and_repaired(name):
    path = Path(shutil.copy(ROOT / f"tests/data/{name}.joblib", "m"))
    whole, contents = path.read_bytes(), open_store(path).snapshot().under.contents
    assert not open_store(path).admin.check().damage
    parts = [part for part in (*contents.sections.values(), *contents.gaps) if part.size]
    for place in [*(part.offset + part.size // 2 for part in parts), *contents.copies, contents.end + 99]:
        flip(path, place, whole)
        assert open_store(path).admin.repair(lambda model: model).kept_as, place
        assert not open_store(path).admin.check().damage and sum(open_store(path).snapshot().totals.sizes()) >= 2


@pytest.mark.parametrize(
    ("section", "lost", "fewer_lines"),
    [
        ("contents", "nothing lost", 0),
        ("features_index", "nothing lost", 0),
        ("features", "Lost: 64 features", 64),
        ("ledger", "Lost: 64 message index rows", 64),
        ("sample_keys", "Lost: 1 sampled message", 0),
        ("words", "Lost: the spelling", 0),
        ("word_keys", "nothing lost", 0),
        ("journal head", "nothing lost", 0),
        ("journal", "Lost: 1 of the last 3 changes", None),
    ],
)
def test_repair_keeps_the_damaged_file_saves_what_is_whole_and_says_what_is_lost(lessons, section, lost, fewer_lines):
    whole, before = lessons.read_bytes(), learned(lessons)
    second_record = [match.start() for match in re.finditer(journal.MARKER, whole)][1]
    places = {name: found.offset for name, found in open_store(lessons).snapshot().under.contents.sections.items()}
    places |= {"contents": 200, "journal head": second_record, "journal": second_record + 200}
    flip(lessons, places[section] + 3, whole)
    damaged = lessons.read_bytes()
    assert "Damage: " in spamnb("check", code=1).out and lessons.read_bytes() == damaged
    assert lost in spamnb("check", "--repair").out
    assert Path(f"{lessons}.damaged").read_bytes() == damaged
    assert "No problems" in spamnb("check").out and scores(PHISH)[0] > 0
    if fewer_lines is None:
        assert sizes(lessons) == (60, 62)
    else:
        assert len(before) - len(learned(lessons)) == fewer_lines and set(learned(lessons)) <= set(before)


def test_a_cut_file_and_a_damaged_format_1_are_named(model):
    model.write_bytes(model.read_bytes()[:-3_000])
    assert "cut short" in spamnb("classify", PHISH, code=1).err
    assert "cut short" in spamnb("check", "--repair").out and sizes(model) == (60, 60)
    flip(model, 9_000, (ROOT / "tests/data/format-1.joblib").read_bytes())
    damaged = model.read_bytes()
    assert "cannot be repaired" in spamnb("check", "--repair", code=1).out and model.read_bytes() == damaged


SPOILED = [
    ("slope", -3),
    ("slope", "1"),
    ("intercept", float("nan")),
    ("alpha", True),
    ("alpha", 0),
    ("feature_version", "x"),
    ("feature_version", 0),
    ("stop_words", "\ud800"),
    ("stop_words", 5),
    ("min_df", 1.5),
    ("max_features", False),
    ("algorithm", None),
    ("lessons_since_fit", -1),
    ("pruned_features", "many"),
    ("trained_from", "[]"),
    ("trained_from", '{"sources": [[5, "ham"]], "table": {}}'),
    ("base", "a\0b"),
]


@pytest.mark.parametrize(("name", "value"), SPOILED, ids=ascii)
def test_no_way_in_takes_a_value_that_spamnb_could_not_have_written(model, name, value):
    before = model.read_bytes()
    lines = [*Engine.open(model).admin.export_lines(), f"state\t{name}\t{json.dumps(value)}\n"]
    with pytest.raises(ModelError, match=name):
        Engine.open(model).admin.import_lines(lines, "export")
    assert list(model.parent.iterdir()) == [model] and model.read_bytes() == before
    record = joblib.load(ROOT / "tests/data/format-1.joblib") | {name: value}
    del record["checksum"]
    Path("old").write_bytes(pickle.dumps(record | {"checksum": format1._checksum(record)}, 4))
    with pytest.raises(ModelError, match="damaged"):
        Engine.open("old").admin.sizes()


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (r"(state\tslope\t).*", r"\g<1>-3", "inverted"),
        (r"(feature\t\w+)\t\d+\t\d+", r"\1\t0\t0", "contradict"),
        (r"(feature\t\w+)\t\d+", rf"\1\t{2**60}", "out of range"),
        (r"(sample\t\w+)\t(\w+)\t\w+", r"\1\t\2\t\2", "repeated"),
    ],
)
def test_import_checks_all_before_it_replaces_anything(model, pattern, replacement, cause):
    before, spoiled = model.read_bytes(), re.sub(pattern, replacement, spamnb("export").out, count=1)
    assert cause in spamnb("import", stdin=spoiled.encode(), code=1).err
    assert model.read_bytes() == before


def test_a_format_1_model_that_an_import_once_inverted_is_repaired():
    record = joblib.load(ROOT / "tests/data/format-1.joblib") | {"slope": -3.0}
    del record["checksum"]
    joblib.dump(record | {"checksum": format1._checksum(record)}, "m", protocol=4)
    assert "nothing lost" in spamnb("check", "--repair", "--model", "m").out
    assert learned("m") == learned(shutil.copy(ROOT / "tests/data/format-1.joblib", "sound"))


def test_a_missing_model_is_to_be_restored_before_it_is_trained_again(tmp_path):
    advice = spamnb("check", "--model", "gone", code=1).err
    assert advice.index("put it back") < advice.index("spamnb restore") < advice.index("spamnb train")
    assert "gone.bak" not in advice
    (tmp_path / "gone.bak").touch()
    assert "gone.bak" in spamnb("check", "--repair", "--model", "gone", code=1).err
