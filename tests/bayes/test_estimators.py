import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import datasets, naive_bayes

import spamnb
from spamnb import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

ROWS = [[int(bit) for bit in row] for row in "0110 1111 1110 0100 0001 0110 0111 1010 1011 0110".split()]
CLASSES = [0] * 4 + [1] * 6
NAMES = ["MultinomialNB", "BernoulliNB", "CategoricalNB", "GaussianNB"]


@pytest.mark.parametrize(
    ("kind", "probabilities", "joint"),
    [
        (MultinomialNB, [0.55131629, 0.44868371], [-3.48635519, -3.69234566]),
        (BernoulliNB, [0.72480181, 0.27519819], [-3.29583687, -4.2642436]),
    ],
)
def test_textbook_example(kind, probabilities, joint):
    model = kind(alpha=1).fit(ROWS, CLASSES)
    assert_allclose(model.predict_proba([[1, 1, 0, 0]]), [probabilities], atol=1e-8, rtol=0)
    assert_allclose(model.predict_joint_log_proba([[1, 1, 0, 0]]), [joint], atol=1e-8, rtol=0)


def assert_agree(ours, theirs, X, y):
    for method in ("predict_proba", "predict_log_proba", "predict_joint_log_proba"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9, rtol=1e-12)
    best, second = np.sort(theirs.predict_joint_log_proba(X))[:, :-3:-1].T
    clear = best - second > 1e-9
    assert (ours.predict(X) == theirs.predict(X))[clear].all()
    assert not clear.all() or ours.score(X, y) == theirs.score(X, y)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seed", range(15))
def test_random_data_matches_scikit_learn(name, seed):
    chance = np.random.default_rng(seed)
    shape = 60, chance.integers(1, 12)
    X = chance.normal(3, 2, shape) if name == "GaussianNB" else chance.integers(0, 5, shape)
    y = chance.choice(list("abcde")[: chance.integers(2, 6)], len(X))
    options = {} if name == "GaussianNB" else {"alpha": chance.uniform(0.01, 3)}
    theirs = getattr(naive_bayes, name)(**options).fit(X, y)
    assert_agree(getattr(spamnb, name)(**options).fit(X, y), theirs, X, y)

    in_parts = getattr(spamnb, name)(**options)
    for part in np.array_split(np.argsort(y), 7):
        in_parts.partial_fit(X[part], y[part], classes=np.unique(y))
    assert_agree(in_parts, theirs, X, y)

    if name in NAMES[:2]:
        assert_agree(getattr(spamnb, name)(**options).fit(sparse.csr_matrix(X), y), theirs, sparse.csc_array(X), y)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_digits])
def test_iris_and_digits_match_scikit_learn(name, load):
    X, y = load(return_X_y=True)
    X = X.round() if name == "CategoricalNB" else X
    assert_agree(getattr(spamnb, name)().fit(X, y), getattr(naive_bayes, name)().fit(X, y), X, y)


@pytest.mark.parametrize("name", NAMES[:3])
@pytest.mark.parametrize(("prior", "expected"), [("smoothed", [4.2 / 10.4, 6.2 / 10.4]), ("uniform", [0.5, 0.5])])
def test_priors(name, prior, expected):
    theirs = getattr(naive_bayes, name)(alpha=0.2, class_prior=expected).fit(ROWS, CLASSES)
    assert_agree(getattr(spamnb, name)(alpha=0.2, prior=prior).fit(ROWS, CLASSES), theirs, ROWS, CLASSES)


def test_gaussian_survives_no_variance():
    assert GaussianNB().fit([[1, 0], [1, 0], [1, 5], [1, 5]], [0, 0, 1, 1]).predict([[2, 4]]).tolist() == [1]
    assert_allclose(GaussianNB().fit([[1]] * 4, [0, 1, 1, 1]).predict_proba([[2]]), [[0.25, 0.75]])


def test_an_unseen_category_has_a_count_of_zero():
    joint = CategoricalNB().fit([[0], [1], [1]], [0, 1, 1]).predict_joint_log_proba([[7]])
    assert_allclose(np.exp(joint), [[1 / 3 * 1 / 3, 2 / 3 * 1 / 4]])


def test_long_documents_do_not_underflow():
    probabilities = MultinomialNB().fit(ROWS, CLASSES).predict_log_proba([[10**6, 10**6, 0, 0]])
    assert np.isfinite(probabilities).all()


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [([[1, 0]], [0], "2 features"), ([[-1] * 4], [0], "negative"), ([[np.nan] * 4], [0], "NaN"), ([[1] * 4], [9], "9")],
)
def test_bad_input_is_named_and_changes_nothing(X, y, cause):
    model = MultinomialNB().fit(ROWS, CLASSES)
    before = model.predict_proba(ROWS)
    with pytest.raises(ValueError, match=cause):
        model.partial_fit(X, y)
    assert (model.predict_proba(ROWS) == before).all()


@pytest.mark.parametrize("kind", [MultinomialNB, BernoulliNB, CategoricalNB, GaussianNB])
def test_partial_fit_refuses_other_classes(kind):
    with pytest.raises(ValueError, match="classes differ"):
        kind().partial_fit([[1], [2]], [0, 1], [0, 1]).partial_fit([[1]], [0], [0, 2])
