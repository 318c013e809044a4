"""What a user is told, and gets, from the calibration: through the installed command."""

import shutil

import pytest
from support import PHISH, ROOT, SAMPLE, records, spamnb, write

from spamnb.config import Config
from spamnb.verdict import UNLIKE_BOTH, Cutoffs


def verdicts(*words):
    return [record["verdict"] for record in records("classify", *words)]


def test_a_rate_and_a_spam_cutoff_come_from_the_nearest_place(tmp_path, monkeypatch):
    monkeypatch.setenv("SPAMNB_CONFIG", str(write(tmp_path / "c.toml", "False-Positive-Rate = 0.01\nham_cutoff = 0.1")))
    assert Config().cutoffs() == Cutoffs(0.1, 0.99, 0.01)
    monkeypatch.setenv("SPAMNB_SPAM_CUTOFF", "0.9")
    assert Config().cutoffs() == Cutoffs(0.1, 0.9)
    assert Config().cutoffs(None, None, 0.02) == Cutoffs(0.1, 0.99, 0.02)
    assert Config().cutoffs(None, 0.8, 0.02) == Cutoffs(0.1, 0.8)
    monkeypatch.delenv("SPAMNB_SPAM_CUTOFF")
    monkeypatch.setenv("SPAMNB_FALSE_POSITIVE_RATE", "0.03")
    assert Config().cutoffs() == Cutoffs(0.1, 0.99, 0.03)


@pytest.mark.parametrize("rate", ["0", "1", "nan", "1%"])
def test_a_rate_that_is_no_share_is_refused(rate, model, monkeypatch):
    assert "--false-positive-rate" in spamnb("classify", "--false-positive-rate", rate, PHISH, code=2).err
    monkeypatch.setenv("SPAMNB_FALSE_POSITIVE_RATE", rate)
    assert "such as 0.001" in spamnb("classify", PHISH, code=1).err


@pytest.mark.parametrize("command", ["classify", "explain", "filter"])
def test_too_little_ham_for_a_rate_is_said_once(command, model):
    paths = [SAMPLE / "spam"] * (command != "filter")
    done = spamnb(command, "--false-positive-rate=0.001", *paths, stdin=PHISH)
    assert done.err.count("that rate takes 1,000 ham, and the model has 60") == 1


def test_a_model_of_release_0_1_0_can_promise_a_rate_once_it_learns(tmp_path):
    old = ["--model", shutil.copy(ROOT / "tests/data/format-1.joblib", tmp_path)]
    assert "next time that it learns" in spamnb("classify", "--false-positive-rate=0.5", PHISH, *old).err
    spamnb("learn", "--ham", SAMPLE / "ham", *old)
    assert "next time" not in spamnb("classify", "--false-positive-rate=0.5", PHISH, *old).err


def test_a_textbook_model_says_that_it_cannot_find_a_rate():
    spamnb("train", SAMPLE, "--algorithm=multinomial")
    done = spamnb("classify", "--false-positive-rate=0.1", PHISH)
    assert "stays at 0.99" in done.err and done.out == spamnb("classify", PHISH).out


def test_train_and_info_say_what_to_expect_and_what_would_help():
    said, (info,) = spamnb("train", SAMPLE).out, records("info")
    assert "marked as spam by mistake" in info["expectation"] and "ham" in info["advice"][0]
    for text in (said, spamnb("info").out):
        assert info["expectation"] in text and info["advice"][0] in text


def test_one_mailing_list_does_not_junk_receipts(corpora):
    spamnb("train", corpora / "list-2020/train")
    receipts = records("explain", "--top=100000", corpora / "commercial/train/ham")
    unsure = [record for record in receipts if record["verdict"] == "unsure"]
    assert len(unsure) > 0.85 * len(receipts) and {record["reason"] for record in unsure} == {UNLIKE_BOTH}
    for record in receipts:
        parts = sum(piece["contribution"] for piece in record["evidence"])
        assert record["baseline"] + parts == pytest.approx(record["log_odds"])
    assert "only because it is unfamiliar" in spamnb("explain", unsure[0]["source"]).out
    assert verdicts("--false-positive-rate=0.01", corpora / "commercial/train/ham").count("spam") < 0.15 * len(receipts)


def test_a_higher_rate_catches_more_and_is_kept(corpora):
    (usual,), (bolder,) = (
        records("eval", corpora / "sms/train", "--folds=4", *flags) for flags in ([], ["--false-positive-rate=0.01"])
    )
    assert bolder["verdicts"]["spam_seen"]["rate"] < usual["verdicts"]["spam_seen"]["rate"] / 2
    assert bolder["verdicts"]["ham_lost"]["rate"] <= 0.02
    assert bolder["cutoffs"]["spam"] < 0.99 and bolder["wanted"]["false_positive_rate"] == 0.01


def test_fifteen_spam_beside_an_archive_catch_more_than_their_share_would(corpora):
    task, caught = corpora / "enron1/train", {}
    ham, spam = (sorted((task / label).iterdir()) for label in ("ham", "spam"))
    for prior in ("arriving", "empirical"):
        kept = [f"--ham={path}" for path in ham[:1_000]] + [f"--spam={path}" for path in spam[:15]]
        spamnb("train", *kept, "--prior", prior)
        caught[prior] = verdicts(*spam[15:]).count("spam")
        assert verdicts(*ham[1_000:]).count("spam") <= 1
    assert caught["arriving"] > 1.5 * caught["empirical"]


def test_spam_among_the_ham_is_pointed_out(corpora):
    task = corpora / "sms/train"
    assert "looks like spam" not in spamnb("train", task).out
    misfiled = [f"--ham={path}" for path in sorted((task / "spam").iterdir())[:8]]
    assert "looks like spam" in spamnb("train", "--ham", task / "ham", *misfiled, "--spam", task / "spam").out
