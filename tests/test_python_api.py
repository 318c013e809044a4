import email
import email.policy
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from support import HAM, PHISH, ROOT, SAMPLE, SPAM, run, scores, spamnb

from spamnb import Classifier, Evidence, Explanation, TextClassifier, Verdict

MAILS = [path.read_bytes() for path in HAM + SPAM]
IS_SPAM = np.array([False] * len(HAM) + [True] * len(SPAM))
NEW = [PHISH.read_bytes(), "Lunch on Sunday, as agreed?", ""]


@pytest.fixture(scope="module")
def fitted():
    return TextClassifier().fit(MAILS, IS_SPAM)


def test_the_bulk_call_gives_each_messages_verdict(classifier):
    verdicts = classifier.classify_many(iter(MAILS[::9] + NEW))
    assert verdicts == [classifier.classify(message) for message in MAILS[::9] + NEW]
    explanation = classifier.explain(NEW[0])
    assert (type(verdicts[0]), type(explanation), type(explanation.evidence[0])) == (Verdict, Explanation, Evidence)


@pytest.mark.parametrize("mistake", ["text", email.message_from_bytes(MAILS[0]), pd.DataFrame({"text": ["a"]}), [None]])
def test_the_bulk_call_refuses_what_is_no_list_of_messages(classifier, mistake):
    with pytest.raises(TypeError):
        classifier.classify_many(mistake)


@pytest.mark.parametrize("policy", [email.policy.compat32, email.policy.default, email.policy.SMTP])
def test_email_objects_score_as_their_bytes(classifier, policy):
    parsed = [email.message_from_bytes(raw, policy=policy) for raw in MAILS]
    assert classifier.classify_many(parsed) == classifier.classify_many(MAILS)
    text = "From: zoe@example.org\nSubject: Lunch\n\nSunday lunch, près du café?\n"
    assert classifier.classify(email.message_from_string(text, policy=policy)) == classifier.classify(text)


def test_an_email_object_is_the_message_that_was_learned(sample_model):
    assert Classifier.load(sample_model).unlearn(email.message_from_bytes(MAILS[1]))


def test_the_text_classifier_is_the_model_that_train_makes(fitted, sample_model):
    assert_allclose(fitted.decision_function(NEW[:1]), scores(PHISH, "--model", sample_model))
    fitted.save("saved.joblib")
    assert_allclose(fitted.decision_function(NEW[:1]), scores(PHISH, "--model", "saved.joblib"))
    verdict = fitted.explain(NEW[0]).verdict
    assert_allclose(fitted.predict_proba(NEW[:1]), [[1 - verdict.probability, verdict.probability]], atol=1e-12)
    assert (pickle.loads(pickle.dumps(fitted)).predict_proba(NEW) == fitted.predict_proba(NEW)).all()


@pytest.mark.parametrize(
    ("ham", "spam", "told"),
    [(0, 1, None), (-1, 1, None), ("ham", "spam", None), ("ok", "Junk", None), ("no", "YES", None), (1, 0, 0)],
)
def test_any_two_labels(fitted, ham, spam, told):
    model = TextClassifier(spam_label=told).fit(MAILS, pd.Series(np.where(IS_SPAM, spam, ham)))
    assert model.spam_label_ == spam
    assert model.predict(NEW[:2]).tolist() == [spam, ham]
    column = model.classes_.tolist().index(spam)
    assert_allclose(model.predict_proba(NEW)[:, column], fitted.predict_proba(NEW)[:, 1])
    assert_allclose(model.decision_function(NEW) * (1 if column else -1), fitted.decision_function(NEW))


def test_labels_that_do_not_say_which_is_spam_work_but_are_not_saved():
    model = TextClassifier().fit(MAILS, np.where(IS_SPAM, "bad", "fine"))
    assert model.predict(NEW[:2]).tolist() == ["bad", "fine"]
    with pytest.raises(ValueError, match="spam_label"):
        model.save("model.joblib")


@pytest.mark.parametrize("hold", [np.array, iter, lambda texts: pd.Series(texts, index=[7, 3]), pd.DataFrame])
def test_texts_in_any_container(fitted, hold):
    texts = ["Claim your prize now", "Lunch on Sunday?"]
    assert (fitted.decision_function(hold(texts)) == fitted.decision_function(texts)).all()


def test_partial_fits_add_up_to_a_fit(fitted):
    model = clone(fitted)
    with pytest.raises(NotFittedError):
        model.predict(NEW)
    for part in np.array_split(np.arange(len(MAILS)), 4):
        model.partial_fit([MAILS[row] for row in part], IS_SPAM[part], classes=[False, True])
    assert_allclose(model.decision_function(NEW), fitted.decision_function(NEW))


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ("one text", [0, 1], "list"),
        (pd.Series(["a", None]), [0, 1], "row 1 of X"),
        (["a", "b"], pd.Series(["ham", None]), "row 1 of y"),
        (pd.DataFrame({"subject": ["a", "b"], "body": ["c", "d"]}), [0, 1], "one column"),
        (["a", "b", "c"], [0, 1, 2], "binary"),
        (["a", "b", "c"], [0, 1], "3 texts"),
    ],
)
def test_bad_input_is_named(X, y, cause):
    with pytest.raises(ValueError, match=cause):
        TextClassifier().fit(X, y)


def test_objects_pickled_by_release_0_2_0_still_score_and_learn():
    *models, expected = pickle.loads((ROOT / "tests/data/objects-0.2.0.pickle").read_bytes())
    text_classifier, classifier, multinomial, bernoulli = models
    assert_allclose(text_classifier.decision_function(NEW[1:2]), expected[0])
    assert classifier.classify(NEW[1]).log_odds == pytest.approx(expected[1])
    assert_allclose([model.predict_proba([[1, 0, 2]]) for model in (multinomial, bernoulli)], expected[2:])
    assert classifier.spam_cutoff == 0.9 and classifier.learn(NEW[1], "ham")
    assert bernoulli.partial_fit([[0, 0, 5]], [0]).feature_count_.tolist() == [[1, 1, 1], [0, 1, 1]]


def test_a_grid_search_runs_on_several_cores():
    search = GridSearchCV(TextClassifier(), {"features": ["mail", "words"]}, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(MAILS, IS_SPAM).best_score_ > 0.8


def test_each_fold_of_the_sms_messages_ranks_well(corpora):
    paths = sorted((corpora / "sms" / "train").glob("*/*"))
    X, y = [path.read_bytes() for path in paths], [path.parent.name for path in paths]
    assert cross_val_score(TextClassifier(), X, y, scoring="roc_auc", cv=3).min() > 0.98


WITHOUT_EXTRAS = """
import pickle, sys
sys.modules.update(sklearn=None, pandas=None, pyarrow=None)
import spamnb
from spamnb import *
for kind in (MultinomialNB, BernoulliNB, CategoricalNB, GaussianNB, TextClassifier):
    X = ["lunch at noon", "win cash"] if kind is TextClassifier else [[3, 0], [0, 2]]
    try:
        kind().predict(X)
    except ValueError:
        print(pickle.loads(pickle.dumps(kind().fit(X * 2, ["ham", "spam"] * 2))).score(X * 2, ["ham"] * 3 + ["spam"]))
"""


def test_all_works_without_scikit_learn_and_pandas():
    assert run(sys.executable, "-c", WITHOUT_EXTRAS).out == "0.75\n" * 5


@pytest.mark.parametrize("algorithm", ["multinomial", "bernoulli"])
def test_judging_a_message_loads_no_large_library(algorithm, monkeypatch):
    spamnb("train", SAMPLE / "ham", SAMPLE / "spam", "--algorithm", algorithm, "--model", "m")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    lines = spamnb("classify", "--model", "m", stdin=PHISH).err.splitlines()
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert loaded & {"numpy", "sklearn", "scipy", "joblib", "pandas", "pyarrow"} == {"numpy"}
