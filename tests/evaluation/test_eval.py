import json
import shutil
from email.utils import formatdate
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sklearn
from support import HAM, ROOT, SAMPLE, SPAM, code_blocks, mail, records, spamnb, write

from spamnb.engine import Classified
from spamnb.evaluation import corpus_index, metrics, splits
from spamnb.items import Item
from spamnb.verdict import Cutoffs


def evaluated(*words, **options):
    return records("eval", *words, **options)[0]


def test_it_is_stratified_repeatable_and_leaves_the_model(model):
    before = model.read_bytes()
    figures = evaluated("--split", "0.25", "--seed", "1")
    assert [scores["support"] for scores in figures["classes"].values()] == [15, 15]
    assert figures == evaluated(SAMPLE, "--split", "0.25", "--seed", "1") != evaluated("--split", "0.25")
    assert model.read_bytes() == before


def test_the_guide_shows_real_output():
    (block,) = code_blocks("docs/guides/evaluation.md", "Run a first test")
    command, output = block.split("\n", 1)
    assert spamnb(*command.split()[2:], cwd=ROOT).out.startswith(output)


def test_with_no_model_it_uses_ham_and_spam_here():
    assert evaluated(cwd=SAMPLE)["tested"] == 24
    assert "no ./ham and ./spam" in spamnb("eval", code=1).err


def test_nothing_of_the_test_part_is_learned(tmp_path):
    write(tmp_path / "a.csv", "".join(f"{'ham' if n % 2 else 'spam'},only{n}\n" for n in range(100)))
    figures = evaluated("a.csv", "--features=words", "--folds=4", "--compare")
    assert figures["tested"] == 100
    assert [each["verdicts"]["unsure"]["count"] for each in figures["comparison"].values()] == [100] * 3


def test_copies_stay_on_one_side_and_dates_are_the_servers():
    def copy(label, n, k):
        headers = f"Received: by mx{k}; {formatdate(n * 86_400)}\nDate: {formatdate(10**9 - n * 86_400)}\n"
        return Item(f"{label} {n} {k}", mail(f"{label}{' ' * (k + 1)}text {n}", f"for {k}", headers=headers), label)

    cases = corpus_index.build(
        [copy(label, n, k) for label in ("ham", "spam") for n in range(20) for k in range(3)], 1
    ).cases
    by_date = splits.by_date(cases, 0.2)
    assert {int(case.source.split()[1]) for case in by_date} == {16, 17, 18, 19}
    for test in (by_date, splits.at_random(cases, 0.2, 0), *splits.in_folds(cases, 5, 0)):
        assert len(test) == 24 == 3 * len({case.source[:-2] for case in test})


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_match_scikit_learn(seed):
    chance = np.random.default_rng(seed)
    is_spam = chance.random(900) < 0.3
    log_odds = (chance.normal(size=900) * 2 + 5 * is_spam - 3).round(1)
    judged = [
        Classified("", "spam" if y else "ham", Cutoffs().judge(z)) for y, z in zip(is_spam, log_odds, strict=True)
    ]
    figures = metrics.measure(judged, 0.01)
    ours = [list(scores.values()) for scores in figures["classes"].values()]
    theirs = sklearn.precision_recall_fscore_support(is_spam, log_odds > 0, average=None)
    assert np.transpose(ours) == pytest.approx(np.array(theirs))
    assert figures["accuracy"] == pytest.approx(sklearn.accuracy_score(is_spam, log_odds > 0))
    low, high = figures["ranking"]["one_minus_roca_percent_interval"]
    wrong = 100 * (1 - sklearn.roc_auc_score(is_spam, log_odds))
    assert figures["ranking"]["one_minus_roca_percent"] == pytest.approx(wrong) and low < wrong < high
    cutoffs = Cutoffs(0, figures["wanted"]["spam_cutoff"])
    called = np.array([cutoffs.judge(z).label == "spam" for z in log_odds])
    assert called[~is_spam].mean() <= 0.01
    assert 1 - called[is_spam].mean() == pytest.approx(figures["wanted"]["spam_missed"]["rate"])


def test_no_mistakes_is_not_certainty():
    assert metrics.rate(0, 12)["interval"] == pytest.approx([0, 0.2425], abs=1e-4)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.addresses, self.tags, self.text = [], set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_names_a_mislabelled_message(tmp_path):
    shutil.copytree(SAMPLE, "mail")
    name = "mail/ham/<script>alert(1)&amp;.eml"
    Path("mail/spam", SPAM[0].name).rename(name)
    assert name in spamnb("eval", "mail", "--folds", "5", "--report", "r.html").out
    page = Page(Path("r.html").read_text())
    assert name in page.text and "script" not in page.tags
    assert [address[:19] for address in page.addresses] == ["data:image/svg+xml;"] * 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([HAM[0], SAMPLE / "spam"], "at least 2 different ham"),
        ([SAMPLE, "--split", "1"], "--split"),
        ([SAMPLE, "--folds", "3", "--by-date"], "cannot be combined"),
        ([SAMPLE, "--report", "model.joblib"], ".html"),
    ],
)
def test_what_cannot_be_done_is_named(words, cause):
    done = spamnb("eval", *words, code=None)
    assert done.returncode and cause in done.err


def test_a_header_that_leaks_the_label_is_named(tmp_path):
    for label, paths in (("ham", HAM[:15]), ("spam", SPAM[:15])):
        for path in paths:
            write(tmp_path / label / path.name, f"X-Acme: {label}\n".encode() + path.read_bytes())
    done = spamnb("eval", "--format", "json")
    assert "The header X-Acme alone" in done.err and json.loads(done.out)["tested"] == 6
    assert spamnb("eval", "--features", "words").err == spamnb("eval", cwd=SAMPLE).err == ""


def test_junk_inside_the_inbox_is_not_called_skipped(tmp_path):
    shutil.copytree(SAMPLE / "ham", tmp_path / "Mail")
    shutil.copytree(SAMPLE / "spam", tmp_path / "Mail/.Junk")
    done = spamnb("eval", "Mail", "Mail/.Junk")
    figures = spamnb("eval", SAMPLE / "ham", SAMPLE / "spam").out.partition("Worst mistakes")[0]
    assert "Skipped" not in done.err and done.out.startswith(figures)
