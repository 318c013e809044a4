"""The table of common mail: what it keeps out of Junk, and what it must leave alone."""

import re
import shutil
import sys
import zipfile

import numpy as np
import pytest
from support import PHISH, ROOT, SAMPLE, mail, records, run, scores, spamnb

from spamnb import Classifier, common_mail
from spamnb.text.keys import ATTACHMENTS, GROUPS, HEADERS, LENGTH, SENDER, group_sizes, word_keys
from spamnb.text.tokens import hash_words
from spamnb.verdict import UNLIKE_BOTH

TABLE = ROOT / "spamnb/common_mail" / common_mail.file_name(common_mail.NEWEST_TABLE)
SOURCES = ROOT.parent / "shared/corpora/wanted-sources.tsv"


def table_used(*flags):
    return records("info", *flags)[0]["common_mail_table"]


def verdicts(*words):
    return [record["verdict"] for record in records("classify", *words)]


def test_the_table_is_small_and_holds_only_counts_of_the_text():
    rows = np.load(TABLE)
    assert TABLE.stat().st_size <= 2_000_000 and rows.dtype == np.uint64
    assert not group_sizes(rows[0, GROUPS:])[[HEADERS, ATTACHMENTS, SENDER, LENGTH]].any()


def test_the_script_builds_the_shipped_table_and_its_credits(corpora, tmp_path):
    script = ROOT / "scripts/build_common_mail.py"
    run(sys.executable, script, corpora / "wanted", SOURCES, corpora / "mail/spam-2026", "--output", tmp_path)
    for name in (TABLE.name, "CREDITS.md"):
        assert (tmp_path / name).read_bytes() == TABLE.with_name(name).read_bytes()


def test_the_script_ships_no_feature_that_few_hold(tmp_path):
    def write(path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(mail(text))

    for number, text in enumerate(["receipt invoice", "receipt invoice", "receipt ticket"]):
        for copy in range(6):
            write(tmp_path / f"wanted/{number}/{copy}.eml", text)
    for number in range(5):
        write(tmp_path / f"spam/{number}.eml", "lottery ticket" + " jackpot" * (number > 0))
    (tmp_path / "spam/LICENSE").write_text("A licence.")
    rows = ["source\trepository\tcommit\tlicence\tkind", *(f"{n}\tshop/{n}\tabc\tMIT\treceipts" for n in range(3))]
    (tmp_path / "sources.tsv").write_text("\n".join(rows))
    run(sys.executable, ROOT / "scripts/build_common_mail.py", "wanted", "sources.tsv", "spam", "--output", ".")

    table = common_mail.Table(np.load(TABLE.name))
    words = ["receipt", "invoice", "lottery", "jackpot", "ticket"]
    held = [(table.look_up(word_keys(hash_words([word]))).weighted_count[:, 0] > 0).tolist() for word in words]
    assert held == [[True, False], [False, False], [False, True], [False, False], [False, False]]


def test_a_wheel_has_the_table_and_its_credits(tmp_path):
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "spamnb", tmp_path / "spamnb")
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wheel.read(f"spamnb/common_mail/{TABLE.name}") == TABLE.read_bytes()
        assert b"CC-BY-4.0" in wheel.read("spamnb/common_mail/CREDITS.md")


def test_the_table_is_kept_apart_from_what_was_learned(model):
    def learned(*flags):
        lines = spamnb("export", *flags).out.splitlines()
        (info,) = records("info", *flags)
        return [line for line in lines if not line.startswith("state")], info["ham"], info["spam"], info["features"]

    spamnb("train", SAMPLE / "ham", SAMPLE / "spam", "--no-common-mail", "--model", "plain")
    assert (table_used(), table_used("--model", "plain")) == (1, 0)
    assert learned() == learned("--model", "plain")
    assert scores(PHISH) != scores(PHISH, "--model", "plain")
    spamnb("unlearn", SAMPLE)
    assert learned()[1:] == (0, 0, 0)


def test_leaving_it_out_lasts_through_lessons_exports_and_layers():
    spamnb("train", SAMPLE / "ham", SAMPLE / "spam", "--no-common-mail", "--model", "m")
    spamnb("learn", "--spam", PHISH, "--model", "m")
    spamnb("import", "-", "--model", "copy", stdin=spamnb("export", "--model", "m").stdout)
    spamnb("learn", "--ham", SAMPLE / "wanted.txt", "--model", "copy")
    spamnb("learn", SAMPLE, "--model", "layer", "--base", "copy")
    assert [table_used("--model", name) for name in ("m", "copy", "layer")] == [0, 0, 0]
    assert "common_mail" not in records("explain", PHISH, "--model", "layer")[0]


@pytest.mark.parametrize(
    "flags", [["--algorithm", "multinomial"], ["--algorithm", "bernoulli"], ["--features", "words"]]
)
def test_the_textbook_models_go_without(flags):
    spamnb("train", SAMPLE / "ham", SAMPLE / "spam", *flags, "--model", "m")
    assert table_used("--model", "m") == 0 and "common_mail" not in records("explain", PHISH, "--model", "m")[0]


@pytest.mark.parametrize(("form", "uses_table"), [("{}", False), ("Subject: note\n\n{}", True)])
def test_bare_text_goes_without_but_a_subject_makes_it_mail(form, uses_table):
    ham, spam = ([form.format(f"{text} {n}") for n in range(20)] for text in ("lunch at", "win a prize of"))
    assert (Classifier().train(ham, spam).explain("win lunch").common_mail is not None) == uses_table


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_an_older_model_gains_the_table_with_its_next_lesson(name):
    shutil.copy(ROOT / f"tests/data/{name}.joblib", "m")
    assert table_used("--model", "m") == 0
    spamnb("learn", "--ham", "--model", "m", stdin=mail("See you at lunch."))
    assert table_used("--model", "m") == 1 and records("explain", PHISH, "--model", "m")[0]["common_mail"] != 0


def test_a_large_older_model_gains_it_from_one_lesson_too():
    Classifier().train(*([mail(f"{text} {n}") for n in range(300)] for text in ("lunch", "prize"))).save("new")
    lines = spamnb("export", "--model", "new").out.splitlines(keepends=True)
    old = "".join(line for line in lines if not line.startswith(("state\tcommon_mail", "state\tfit_version")))
    spamnb("import", "-", "--model", "m", stdin=old.encode())
    assert table_used("--model", "m") == 0
    spamnb("learn", "--ham", "--model", "m", stdin=mail("See you at lunch."))
    assert table_used("--model", "m") == 1


def test_a_model_with_a_later_table_is_refused(model):
    export = spamnb("export").out.replace("common_mail_table\t1", "common_mail_table\t2")
    assert "upgrade spamnb" in spamnb("import", "-", "--model", "m", stdin=export.encode(), code=1).err


def test_explain_shows_what_the_table_added(model):
    (record,) = records("explain", PHISH)
    evidence = sum(piece["contribution"] for piece in record["evidence"])
    assert record["baseline"] + record["rest"] + evidence == pytest.approx(record["log_odds"])
    lines = spamnb("explain", PHISH).out.split("\n\n")[1].splitlines()[1:]
    figures = [float(line.split()[0]) for line in lines]
    assert sum(figures[:-1]) == pytest.approx(figures[-1], abs=0.02)
    assert "the table of common mail" in lines[-3] and figures[-3] == pytest.approx(record["common_mail"], abs=1e-3)


@pytest.fixture(scope="module")
def list_reader(corpora, tmp_path_factory):
    """The flags that train on one mailing list and 15 spam, the model that they give, and what `train` said."""
    ham, spam = (sorted((corpora / "list-2020/train" / label).iterdir()) for label in ("ham", "spam"))
    flags = [*(f"--ham={path}" for path in ham[:400]), *(f"--spam={path}" for path in spam[:15])]
    path = tmp_path_factory.mktemp("list") / "model.joblib"
    return flags, path, spamnb("train", *flags, "--model", path).out


def test_receipts_are_not_junked_for_being_unfamiliar(corpora, list_reader):
    flags, path, _ = list_reader
    receipts = corpora / "commercial/train/ham"
    spamnb("train", *flags, "--no-common-mail", "--model", "plain")
    assert verdicts(receipts, "--model", "plain").count("spam") > 50
    judged = records("classify", receipts, "--model", path)
    assert sum(record.get("reason") == UNLIKE_BOTH for record in judged) > 50
    for cutoff in ([], ["--false-positive-rate", "0.01"]):
        assert verdicts(receipts, "--model", path, *cutoff).count("spam") <= 1
    spam = verdicts(corpora / "list-2020/test/spam", "--model", path)
    assert spam.count("spam") > 0.75 * len(spam)


def test_phishing_gets_no_free_pass(corpora, list_reader):
    assert "ham" not in verdicts(
        corpora / "mail/spam-2026", corpora / "commercial/train/spam", "--model", list_reader[1]
    )


def test_what_only_the_tables_wanted_mail_holds_speaks_for_nobody(model):
    phish = mail(
        "パスワードをリセットするには、次のリンクをクリックしてください。アカウントを確認してください。", subject="確認"
    )
    assert records("explain", stdin=phish)[0]["common_mail"] > -0.5


def test_the_users_own_mail_outweighs_the_table(corpora, list_reader):
    newsletters = sorted((corpora / "wanted/haskell").iterdir())
    shutil.copy(list_reader[1], "m")
    assert set(verdicts(*newsletters[3:], "--model", "m")) == {"unsure"}
    spamnb("learn", "--spam", *newsletters[:3], "--model", "m")
    assert set(verdicts(*newsletters[3:], "--model", "m")) == {"spam"}


def test_the_forecast_allows_for_mail_that_was_not_learned(corpora, list_reader):
    _, path, said = list_reader
    spam_share, familiar, unfamiliar = map(
        int, re.search(r"Expect about (\d+)%.* 1 in (\d+) .* 1 in (\d+)\.", said).groups()
    )
    assert familiar == 400 and unfamiliar < 50
    receipts, spam = (
        verdicts(corpora / name, "--model", path) for name in ("commercial/train/ham", "list-2020/test/spam")
    )
    assert receipts.count("spam") / len(receipts) <= 1 / unfamiliar
    assert abs(spam_share / 100 - (1 - spam.count("spam") / len(spam))) < 0.15
    assert "it may be far more" in spamnb("train", SAMPLE, "--no-common-mail", "--model", "plain").out
