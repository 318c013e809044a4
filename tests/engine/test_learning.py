import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import HAM, PHISH, SAMPLE, SPAM, as_mbox, records, scores, sizes, spamnb, write

from spamnb import Classifier, SpamnbError
from spamnb.store import sample

POOL = [path.read_bytes() for path in HAM[:4] + SPAM[:4]] + [b"bare text", b"!"]
# How a model came by its messages.
UNEQUAL = ("state\ttrained_from", "origin", "protected", "total")


def exported(model):
    """All that a model has learned."""
    return [line for line in spamnb("export", "--model", model).out.splitlines() if not line.startswith(UNEQUAL)]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(range(len(POOL))), st.sampled_from(["ham", "spam", None])), max_size=25),
    st.sampled_from(["weighted", "multinomial"]),
)
def test_any_sequence_of_lessons_equals_a_fresh_train(lessons, algorithm):
    grown, labels = Classifier(algorithm=algorithm), {}
    for index, label in lessons:
        changed = grown.learn(POOL[index], label) if label else grown.unlearn(POOL[index])
        assert changed == (labels.get(index) != label)
        labels[index] = label
    remaining = ([POOL[index] for index in labels if labels[index] == label] for label in ("ham", "spam"))
    fresh = Classifier(algorithm=algorithm).train(*remaining)
    one, other = (
        [line for line in c._ready().admin.export_lines() if not line.startswith(UNEQUAL)] for c in (grown, fresh)
    )
    assert one == other


def test_a_model_that_only_grew_has_the_probabilities_of_a_trained_one(classifier, monkeypatch):
    # A small sample, so that messages also leave it.
    monkeypatch.setattr(sample, "FITTED_A_CLASS", 20)
    monkeypatch.setattr(sample, "SPARE_A_CLASS", 3)
    ham, spam = ([path.read_bytes() for path in paths] for paths in (HAM, SPAM))
    grown = Classifier()
    for label, messages in (("spam", spam), ("ham", ham)):
        for message in messages:
            grown.learn(message, label)
    assert len(grown._ready()._store.snapshot().sample()) == 46
    assert grown.classify(PHISH.read_bytes()) == Classifier().train(ham, spam).classify(PHISH.read_bytes())


def test_learn_repeat_move_and_unlearn(model):
    before = exported(model)
    assert "1 new message as spam" in spamnb("learn", "--spam", PHISH).out
    saved = model.stat()
    stamped = spamnb("filter", stdin=PHISH).stdout
    stored = as_mbox([b"Status: RO\nX-Mozilla-Status: 0001\nX-UID: 7\n" + stamped]).replace(b"\n", b"\r\n")
    assert "1 already learned" in spamnb("learn", "--spam", stdin=stored).out
    assert model.stat().st_ino == saved.st_ino
    assert spamnb("learn", "--ham", stdin=stamped).out.startswith("Changed 1 message from spam to ham (")
    assert sizes(model) == (61, 60)
    assert "Unlearned 1 message" in spamnb("unlearn", stdin=stored).out
    assert "not in the model" in spamnb("unlearn", PHISH).out
    assert exported(model) == before


def test_learn_starts_a_model_and_info_advises():
    spamnb("learn", "--spam", SAMPLE / "spam")
    spamnb("learn", "--ham", *HAM[:3])
    (info,) = records("info")
    assert (info["ham"], info["spam"]) == (3, 60)
    assert "only 3 ham" in info["advice"][0] and "far more spam" in info["advice"][-1]
    assert {word["spam"] > word["ham"] for word in info["spam_words"]} == {True}
    assert info["path"] in spamnb("info").out


def test_a_refused_message_leaves_the_api_model_unchanged():
    classifier = Classifier()
    with pytest.raises(SpamnbError, match="limit"):
        classifier.train([b"fine"], [bytes(101 * 1024 * 1024)])
    assert classifier.learn(b"fine", "ham")


@pytest.mark.parametrize("options", [[], ["--algorithm=bernoulli", "--stop-words=english", "--min-df=2"]])
def test_export_then_import_loses_nothing(tmp_path, options):
    spamnb("train", SAMPLE, "--model", "a", *options)
    text = spamnb("export", "--model", "a").stdout
    assert text.splitlines() == sorted(text.splitlines())
    spamnb("import", write(tmp_path / "text", b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n"), "--model", "b")
    assert spamnb("export", "--model", "b").stdout == text
    assert scores(SAMPLE, "--model", "b") == scores(SAMPLE, "--model", "a")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: text.index(b"\nmessage")], "cut short"),
        (lambda text: text.replace(b"\t1\t", b"\t-1\t", 1), "line "),
        (lambda text: text.replace(b"export 3", b"export 4"), "newer"),
        (lambda text: PHISH.read_bytes(), "not from 'spamnb export'"),
        (lambda text: b"\n", "is empty"),
    ],
)
def test_a_spoiled_export_is_refused(model, spoil, cause):
    before = model.read_bytes()
    assert cause in spamnb("import", stdin=spoil(spamnb("export").stdout), code=1).err
    assert model.read_bytes() == before


def test_merged_models_equal_one_trained_on_all(sample_model):
    for name, part in (("a", slice(0, 25)), ("b", slice(25, None))):
        spamnb("train", *(f"--ham={p}" for p in HAM[part]), *(f"--spam={p}" for p in SPAM[part]), "--model", name)
    spamnb("merge", "a", "b", "--model", "c")
    assert exported("c") == exported(sample_model)
    assert "50 messages learned by both" in spamnb("merge", "a", "c", "--model", "d", code=1).err
    spamnb("train", "--spam", PHISH, "--alpha", "3", "--model", "e")
    assert "different --alpha" in spamnb("merge", "a", "e", "--model", "d", code=1).err


def test_prune_says_its_cost_and_no_count_goes_negative(model):
    shutil.copy(model, "whole")
    said = spamnb("prune", "--max-features", "3000").out
    assert "Estimated mistakes" in said and "is now approximate" in said
    assert records("info")[0]["features"] == 3_000
    assert model.stat().st_size < model.with_name("whole").stat().st_size
    assert exported(f"{model}.bak") == exported("whole")
    assert records("classify", PHISH)[0]["log_odds"] > 0
    spamnb("learn", "--ham", *SPAM[:5])
    spamnb("unlearn", *HAM[:30], *SPAM[:50])
    counts = [int(n) for line in exported(model) if line.startswith("feature") for n in line.split("\t")[2:4]]
    assert min(counts) == 0 and max(counts) <= 30
