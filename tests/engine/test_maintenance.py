"""Merging, pruning, and what the engine reports of its work."""

import shutil
from pathlib import Path

import pytest
from support import HAM, PHISH, ROOT, SAMPLE, SPAM, records, spamnb

from spamnb import Classifier
from spamnb.engine import Engine, choose
from spamnb.items import Item, Skip
from spamnb.mail.email import Email
from spamnb.store.memory import MemoryStore
from spamnb.store.model import Model
from spamnb.verdict import Cutoffs


def test_a_merge_keeps_both_models_correspondents():
    for name in "ab":
        Engine.open(name).learn(name.encode(), "ham")
        Engine.open(name).record_sent([], marker=name.encode() * 16)
    Engine.open("c").admin.merge(["a", "b"])
    assert Engine.open("c")._store.snapshot().has_correspondents([b"a" * 16, b"b" * 16, b"c" * 16]) == [
        True,
        True,
        False,
    ]


def test_a_pruned_model_keeps_its_settings_and_is_calibrated_as_one_trained_with_that_limit(model):
    spamnb("train", SAMPLE, "--min-df", "8", "--model", "limited")
    engine = Engine.open(model)
    settings = engine.admin.metadata().settings
    engine.admin.prune(8, None)
    assert engine.admin.metadata().settings == settings
    assert engine.admin.metadata().calibration == Engine.open("limited").admin.metadata().calibration


def test_prune_counts_the_mistakes(model):
    engine, mistakes = Engine.open(model), 0
    engine.learn_many(Item("", path.read_bytes(), "spam") for path in HAM[:4])
    for path in HAM + SPAM:
        without, label = engine.in_memory_copy(), engine.learned_as([Email(path.read_bytes()).digest]).label
        without.learn_many([Item("", path.read_bytes())], maintain=False)
        mistakes += (without.classify(path.read_bytes()).log_odds > 0) != (label == "spam")
    cost, _ = engine.admin.prune(2, None)
    assert cost.sampled == 120 and mistakes >= 4 and cost.mistakes_before == pytest.approx(mistakes, abs=1)


def test_repeats_and_empty_messages_are_reported():
    items = [*[Item("same", b"lunch", "ham")] * 3, Item("blank", b"\n", "ham")]
    report = Engine.in_memory(choose()).learn_many(items)
    assert (report.repeated, report.skipped) == (2, [Skip("blank", "empty")])


def test_damped_contributions_still_add_up(model):
    whole = Engine.open(model)._store.snapshot()
    damped = whole.metadata._replace(calibration=whole.metadata.calibration._replace(damping=0.5))
    explanation = Engine(MemoryStore(Model.of(whole, damped))).explain(PHISH.read_bytes(), top=10**6)
    assert explanation.verdict.log_odds > 1 and explanation.rest == pytest.approx(0, abs=1e-9)


def test_a_rate_that_cannot_be_promised_is_warned_of_once(model):
    warnings = []
    engine = Engine.open(model, cutoffs=Cutoffs(false_positive_rate=0.001), warn=warnings.append)
    for label in ("ham", "spam"):
        engine.classify(b"lunch")
        engine.learn(PHISH.read_bytes(), label)
    assert len(warnings) == 1


def test_the_base_itself_lies_over_nothing(model):
    spamnb("learn", "--spam", PHISH, "--base", model)
    assert "base" not in records("info", "--base", model)[0]


def test_a_dry_run_sees_a_layers_lessons_and_works_before_its_first(model):
    layer = Engine.open("mine", base=model)
    assert layer.in_memory_copy().classify(SPAM[0].read_bytes()).label == "spam"
    layer.learn(SPAM[0].read_bytes(), "ham")
    assert layer.in_memory_copy().classify(SPAM[0].read_bytes()).label == "ham"


def test_an_old_model_says_so_and_is_upgraded_by_its_first_lesson():
    old = shutil.copy(ROOT / "tests/data/format-1.joblib", "old")
    before = [
        line for line in spamnb("export", "--model", old).out.splitlines() if line.startswith(("feature", "message"))
    ]
    with Classifier.edit(old) as classifier:
        classifier.learn(b"lunch", "ham")
    assert b"spamnb format 3" in Path(old).read_bytes()[:200]
    spamnb("unlearn", "--model", old, stdin=b"lunch")
    assert set(before) <= set(spamnb("export", "--model", old).out.splitlines())
    assert records("info", "--model", old)[0]["feature_version"] == 1
