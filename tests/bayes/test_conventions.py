"""The estimators as scikit-learn sees them."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context, datasets, naive_bayes
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from support import HAM, ROOT, SPAM, run

import spamnb

NAMES = ["MultinomialNB", "BernoulliNB", "CategoricalNB", "GaussianNB"]
X, Y = datasets.load_digits(return_X_y=True)
WEIGHTS = np.random.default_rng(0).uniform(0, 0.01, len(Y))


@pytest.mark.parametrize("name", NAMES)
def test_every_check_of_scikit_learn_passes(name, monkeypatch):
    # One check is skipped unless this is set before scipy loads.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    program = (
        "import spamnb; from sklearn.utils.estimator_checks import check_estimator\n"
        f"for result in check_estimator(spamnb.{name}(), on_fail=None):\n"
        "    print(result['status'], result['check_name'], repr(result['exception']))"
    )
    results = run(sys.executable, "-c", program).out.splitlines()
    faults = [result for result in results if not result.startswith("passed ")]
    if name == "CategoricalNB" and sklearn.__version__.startswith(("1.6.", "1.7.0")):
        # Until 1.7.1 this check subtracts a float from its own integers, before it calls any categorical estimator.
        assert faults.pop().startswith("failed check_positive_only_tag_during_fit UFuncTypeError")
    assert faults == []
    assert len(results) > 50


def test_negative_numbers_are_no_categories():
    with pytest.raises(ValueError, match="Negative values in data"):
        spamnb.CategoricalNB().fit([[-1], [1]], [0, 1])


def test_a_grid_search_over_a_pipeline_agrees_with_scikit_learn():
    texts, labels = [path.read_text(errors="replace") for path in HAM + SPAM], [0] * len(HAM) + [1] * len(SPAM)
    ours, theirs = (
        GridSearchCV(
            make_pipeline(CountVectorizer(), module.MultinomialNB()),
            {"multinomialnb__alpha": [0.01, 1, 100]},
            scoring="neg_log_loss",
            cv=3,
        ).fit(texts, labels)
        for module in (spamnb, naive_bayes)
    )
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], rtol=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_sample_weights_and_fitted_attributes_match_scikit_learn(name):
    ours, theirs = (getattr(module, name)().fit(X, Y, sample_weight=WEIGHTS) for module in (spamnb, naive_bayes))
    # scikit-learn leaves the weights out of the variance that it smooths by.
    tolerance = 1e-2 if name == "GaussianNB" else 1e-9
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=tolerance)
    assert ours.score(X, Y, WEIGHTS) == pytest.approx(theirs.score(X, Y, WEIGHTS))
    own = {"GaussianNB": ["theta_", "var_"], "CategoricalNB": []}.get(name, ["feature_count_", "feature_log_prob_"])
    for attribute in ["class_count_", *own]:
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), atol=1e-8)
    in_parts = getattr(spamnb, name)()
    for part in np.array_split(np.arange(len(Y)), 3):
        in_parts.partial_fit(X[part], Y[part], range(10), WEIGHTS[part])
    assert_allclose(in_parts.predict_proba(X), ours.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize("name", NAMES[:2])
def test_a_sparse_matrix_with_cells_in_pieces_is_read_whole_and_left_as_it_was(name):
    rows = sparse.csr_matrix(([1, 1, 1, 3, 0], [2, 0, 2, 1, 0], [0, 3, 5]))
    found, wanted = (getattr(spamnb, name)().fit(X, [0, 1]).predict_proba(X) for X in (rows, rows.toarray()))
    assert_allclose(found, wanted)
    assert rows.indices.tolist() == [2, 0, 2, 1, 0]


def test_weights_can_be_routed():
    with config_context(enable_metadata_routing=True):
        ours, theirs = (
            module.MultinomialNB().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
            for module in (spamnb, naive_bayes)
        )
        found, wanted = (
            cross_validate(m, X, Y, params={"sample_weight": WEIGHTS})["test_score"] for m in (ours, theirs)
        )
    assert_allclose(found, wanted)


@pytest.mark.parametrize("name", NAMES)
def test_columns_in_another_order_are_refused_even_after_pickling(name):
    table = pd.DataFrame({"links": [0, 3, 1, 4], "words": [5, 1, 6, 0]})
    model = getattr(spamnb, name)()
    with pytest.raises(NotFittedError):
        model.predict(table)
    model = pickle.loads(pickle.dumps(model.fit(table, list("hshs"))))
    assert model.feature_names_in_.tolist() == ["links", "words"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[["words", "links"]])


@pytest.mark.parametrize(
    ("options", "weights", "cause"),
    [
        ({"alpha": 0}, None, "alpha"),
        ({"alpha": "1"}, None, "alpha"),
        ({"prior": "x"}, None, "prior"),
        ({}, [-1], "neg"),
    ],
)
def test_a_fit_that_fails_changes_nothing(options, weights, cause):
    model = spamnb.MultinomialNB().fit(X, Y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=cause):
        model.set_params(**options).fit([[1, 2]], [0], weights)
    assert (model.set_params(alpha=1, prior="empirical").predict_proba(X) == before).all()


def test_estimators_that_the_first_release_pickled_still_predict():
    pickled = pickle.loads((ROOT / "tests/data/estimators-0.1.0.pickle").read_bytes())
    for name, model in zip(NAMES, pickled, strict=True):
        fresh = getattr(spamnb, name)().fit([[1, 0], [0, 2], [1, 1]], [0, 1, 1])
        assert_allclose(model.predict_joint_log_proba([[1, 1]]), fresh.predict_joint_log_proba([[1, 1]]))


def test_fractions_are_no_categories():
    with pytest.warns(UserWarning, match="rounds the fractions"):
        spamnb.CategoricalNB().fit([[0.5], [1]], [0, 1])
