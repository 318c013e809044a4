import json
import shutil
from pathlib import Path

import pytest
from support import HAM, PHISH, SAMPLE, SPAM, mail, records, scores, sizes, spamnb, write

from spamnb import Classifier
from spamnb.engine import Engine
from spamnb.items import Envelope, Item
from spamnb.mail.email import Email


def offer(number, firm="Zephyr Outfitters"):
    body = f"{firm} sale, week {number}: fleece, crampons and bivouac sacks. Claim your discount, unsubscribe here."
    return mail(body, f"{firm} bulletin {number}").replace(b"ada@example.org", firm.lower().replace(" ", "@").encode())


@pytest.fixture
def site(model):
    """It holds a newsletter for spam."""
    Engine.open(model).learn_many(Item("", offer(number), "spam") for number in range(40))
    Path("users").mkdir()
    return Engine.open(model, users="users")


@pytest.mark.parametrize("way", ["flag", "variable", "settings"])
def test_a_layer_holds_only_its_own_lessons(model, monkeypatch, way):
    flags, before, alone = ["--model", "mine"], model.read_bytes(), scores(PHISH, HAM[0])
    if way == "flag":
        flags += ["--base", model]
    elif way == "variable":
        monkeypatch.setenv("SPAMNB_BASE", str(model))
    else:
        monkeypatch.setenv("SPAMNB_CONFIG", str(write(Path("settings.toml"), f'base = "{model.name}"')))
    assert scores(PHISH, HAM[0], *flags) == alone == scores(PHISH, HAM[0])
    spamnb("learn", "--ham", PHISH, *flags)
    assert model.read_bytes() == before and Path("mine").stat().st_size < 200_000
    (info,) = records("info", *flags)
    assert (info["ham"], info["spam"], info["base"]["ham"], info["base"]["path"]) == (1, 0, 60, str(model))
    assert f"{model}, with 60 ham" in spamnb("info", *flags).out
    (explained,) = records("explain", PHISH, *flags)
    assert explained["layers"]["base"] == alone[0] and explained["layers"]["own"] < 0
    assert {piece["own_ham"] for piece in explained["evidence"]} == {1}
    # It remembers its base.
    monkeypatch.delenv("SPAMNB_BASE", raising=False)
    assert scores(PHISH, "--model", "mine") == [explained["log_odds"]]
    assert Classifier.load("mine").classify(PHISH.read_bytes()).log_odds == explained["log_odds"]


def test_a_users_own_label_wins_and_changes_nobody_elses_verdicts(site):
    before = site.classify(SPAM[0].read_bytes())
    site.learn(Email(SPAM[0].read_bytes(), Envelope("ada")), "ham")
    site.learn(Email(HAM[0].read_bytes(), Envelope("ada")), "spam")
    layer = Engine.open("users/ada.joblib")
    for path, label in ((SPAM[0], "ham"), (HAM[0], "spam")):
        verdict = site.classify(Email(path.read_bytes(), Envelope("ada")))
        assert verdict.label == label and next(layer.classify_many([Item("", path.read_bytes())])).verdict == verdict
    assert before.label == "spam"
    assert site.classify(Email(SPAM[0].read_bytes(), Envelope("bo"))) == site.classify(SPAM[0].read_bytes()) == before


def test_a_few_lessons_shift_mail_like_them_and_no_other(site):
    for number in (50, 51, 52):
        assert site.classify(Email(offer(number), Envelope("bo"))).label == "spam"
        site.learn(Email(offer(number), Envelope("ada")), "ham")
    assert site.classify(Email(offer(60), Envelope("ada"))).label == "ham"
    for path in HAM[::6] + SPAM[::6]:
        assert site.classify(Email(path.read_bytes(), Envelope("ada"))).label == site.classify(path.read_bytes()).label


def test_a_layer_follows_its_base(site):
    site.learn(Email(HAM[0].read_bytes() + b"again", Envelope("ada")), "ham")
    campaign = [b"Subject: tontine %d\n\nJoin the quokka tontine, payout %d" % (n, n) for n in range(11)]
    before = site.classify(Email(campaign[0], Envelope("ada")))
    site.learn_many(Item("", raw, "spam") for raw in campaign[1:])
    verdict = site.classify(Email(campaign[0], Envelope("ada")))
    assert verdict.log_odds > before.log_odds + 5
    assert verdict.label == "spam" and verdict.log_odds == pytest.approx(site.classify(campaign[0]).log_odds, rel=0.05)


@pytest.mark.parametrize("options", [["--algorithm=multinomial"], ["--algorithm=bernoulli", "--min-df=2"]])
def test_a_layer_outlives_a_base_that_is_trained_another_way(site, options):
    for number in (50, 51, 52):
        site.learn(Email(offer(number), Envelope("ada")), "ham")
    spamnb("train", SAMPLE, *options)
    assert site.classify(Email(offer(60), Envelope("ada"))).log_odds < min(site.classify(offer(60)).log_odds, 0)
    assert site.classify(Email(SPAM[0].read_bytes(), Envelope("ada"))).label == "spam"


def test_a_full_copy_stands_alone(site, model):
    shutil.copy(model, "users/old.joblib")
    site.learn(Email(PHISH.read_bytes(), Envelope("old")), "ham")
    spamnb("train", SAMPLE / "spam", SAMPLE / "ham")
    assert sizes("users/old.joblib") == (61, 100)
    assert site.classify(Email(offer(60), Envelope("old"))) == Engine.open("users/old.joblib").classify(offer(60))


def test_a_damaged_layer_leaves_the_sites_verdict(site):
    warnings = []
    site = Engine.open(site.name, users="users", warn=warnings.append)
    write(Path("users/ada.joblib"), "rubbish")
    assert site.classify(Email(offer(60), Envelope("ada"))) == site.classify(offer(60)) and "ada.joblib" in warnings[0]


@pytest.fixture
def moved(sample_model, tmp_path):
    """The new place of a base model, which was moved together with the user models new/ada and new/bo."""
    write(Path("old/base"), sample_model.read_bytes())
    for user in ("ada", "bo"):
        spamnb("learn", "--ham", "--model", f"old/{user}", "--base", "old/base", stdin=mail(user))
    shutil.move("old", "new")
    return tmp_path / "new/base"


FAR = "far/away/from/the/base/model"


def base_of(model):
    done = spamnb("info", "--model", model, "--format", "json")
    assert not done.err
    return json.loads(done.out).get("base", {}).get("path")


def test_a_merge_records_where_the_base_has_moved_to(moved):
    spamnb("merge", "new/ada", "new/bo", "--model", FAR)
    assert base_of(FAR) == str(moved)
    spamnb("merge", "new/ada", moved, "--model", "whole")
    assert base_of("whole") is None and sizes("whole") == (61, 60)


@pytest.mark.filterwarnings("ignore:the base")
def test_a_copy_records_where_the_base_has_moved_to(moved):
    spamnb("import", "--model", FAR, stdin=spamnb("export", "--model", "new/ada").stdout)
    Classifier.load("new/bo").save(f"{FAR}-2")
    assert base_of(FAR) == base_of(f"{FAR}-2") == str(moved)


def test_a_moved_or_missing_base_is_named_with_what_to_do(moved, tmp_path):
    warning = spamnb("classify", PHISH, "--model", "new/ada").err
    assert f'base = "{moved}" at the top of {tmp_path}/.config/spamnb/config.toml' in warning
    moved.unlink()
    for words in (["classify", PHISH], ["explain", PHISH], ["info"]):
        error = spamnb(*words, "--model", "new/ada", code=1).err
        assert f"its base {tmp_path}/old/base has gone" in error and "spamnb train" not in error


def test_saving_a_model_whose_base_is_missing_names_the_base(moved, tmp_path):
    exported = spamnb("export", "--model", "new/ada").stdout
    moved.unlink()
    done = spamnb("import", "--model", FAR, stdin=exported)
    assert f"base model {moved} is missing" in done.err and "'unsure'" not in done.err
    assert f"base model {tmp_path}/old/base is missing" in spamnb("merge", "new/ada", "new/bo", "--model", FAR).err
