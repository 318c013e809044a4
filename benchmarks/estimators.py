"""Time the estimators against scikit-learn's on one sparse matrix, and compare their probabilities."""

import argparse
import time
from functools import partial

import harness
import numpy as np
from scipy import sparse
from sklearn import naive_bayes

import spamnb

# About what CountVectorizer makes of short mails.
WORDS, WORDS_A_ROW = 50_000, 100


def word_counts(rows: int, classes: int) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Words drawn by Zipf's law, with some of each row's shifted by its class."""
    chance = np.random.default_rng(0)
    y = chance.integers(classes, size=rows)
    row = np.repeat(np.arange(rows), WORDS_A_ROW)
    word = (chance.zipf(1.1, len(row)) + y[row] * (chance.random(len(row)) < 0.05)) % WORDS
    return sparse.csr_matrix((np.ones(len(row), np.int64), (row, word)), (rows, WORDS)), y


def seconds(call, *arguments) -> float:
    """Of processor time: both libraries work on one core, and other programs then matter less."""
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="default: %(default)s")
    parser.add_argument("--classes", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=9, help="default: %(default)s")
    options = parser.parse_args()
    X, y = word_counts(options.rows, options.classes)
    for name in ("MultinomialNB", "BernoulliNB"):
        models = {"ours": getattr(spamnb, name)(), "theirs": getattr(naive_bayes, name)()}
        for method, arguments in (("fit", (X, y)), ("predict", (X,)), ("predict_proba", (X,))):
            jobs = {who: partial(seconds, getattr(model, method), *arguments) for who, model in models.items()}
            times = harness.medians(options.rounds, jobs)
            harness.compare(f"{name}.{method}", times["ours"], "scikit-learn", times["theirs"])
        difference = np.abs(models["ours"].predict_proba(X) - models["theirs"].predict_proba(X)).max()
        print(f"{name}: the probabilities differ by at most {difference:.0e}")


if __name__ == "__main__":
    main()
