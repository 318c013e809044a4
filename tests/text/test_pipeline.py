"""The functions of `spamnb.text` and the commands are one pipeline."""

import itertools
import pstats
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import HAM, ROOT, SAMPLE, SPAM, run, scores, spamnb, write

from spamnb import BernoulliNB, MultinomialNB
from spamnb.text import build_vocabulary, normalise, tokenise, vectorise

ENGLISH = (ROOT / "spamnb/text/english.txt").read_text().split()
FOREIGN = ["Grüße aus KÖLN, 𝐅𝐑𝐄𝐄 café!", "Привет, МИР… 无料です", "ᏣᎳᎩ ꮳꮃꭹ wi\u200bn саsh"]


def bodies(paths):
    return [path.read_text().partition("\n\n")[2].replace("<", " ") for path in paths]


TEXTS = {"ham": bodies(HAM[:25]) + FOREIGN[:2], "spam": bodies(SPAM[:25]) + FOREIGN[2:]}
NEW = bodies(HAM[25:30] + SPAM[25:30]) + FOREIGN


def saved(folder, texts):
    for number, text in enumerate(texts):
        write(Path(folder, f"{number:02}"), text)
    return folder


@pytest.mark.parametrize(
    ("algorithm", "stop_words", "limits"),
    list(
        itertools.product(
            ["multinomial", "bernoulli"],
            [[], ENGLISH],
            [{}, {"min_df": 3}, {"max_features": 333}, {"min_df": 2, "max_features": 97}],
        )
    ),
)
def test_the_functions_give_the_scores_of_the_commands(algorithm, stop_words, limits):
    alpha, prior = (0.5, "uniform") if stop_words else (1, "smoothed" if limits else "empirical")
    options = limits | {"algorithm": algorithm, "features": "words", "alpha": alpha, "prior": prior, "input": "text"}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    flags += ["--stop-words=english"] * bool(stop_words)
    spamnb("train", *(saved(label, texts) for label, texts in TEXTS.items()), *flags, "--model", "m")

    documents = [tokenise(text, stop_words) for texts in TEXTS.values() for text in texts]
    labels = [label for label, texts in TEXTS.items() for _ in texts]
    vocabulary, binary = build_vocabulary(documents, **limits), algorithm == "bernoulli"
    model = (BernoulliNB if binary else MultinomialNB)(alpha, prior=prior)
    model.fit(vectorise(documents, vocabulary, binary=binary), labels)
    new = vectorise([tokenise(normalise(text), stop_words) for text in NEW], vocabulary, binary=binary)
    ham, spam = model.predict_joint_log_proba(new).T
    assert_allclose(scores(saved("new", NEW), "--input=text", "--model", "m"), spam - ham, rtol=1e-9, atol=1e-9)


def test_a_trace_of_train_shows_joblib_and_the_code_of_the_functions():
    def functions(*command):
        run(sys.executable, "-m", "cProfile", "-o", "trace", *command)
        return {(Path(file).stem, name) for file, _, name in pstats.Stats("trace").stats}

    program = "from spamnb.text import *\nwords = [tokenise('Café')]\nvectorise(words, build_vocabulary(words))"
    offered = functions(write(Path("program.py"), program))
    trained = functions("-m", "spamnb", "train", SAMPLE / "ham", SAMPLE / "spam", "--min-df=2", "--model", "m")
    steps = {("folding", "fold"), ("tokens", "tokenise_passages")}
    steps |= {("vocabulary", name) for name in ("of", "most_frequent", "vectors")}
    assert steps <= offered & trained
    assert ("numpy_pickle", "dump") in trained


def test_any_tokens_and_any_number_of_documents():
    long = "x" * 60
    documents = [[f"{long}a", "two words", f"{long}b", f"{long}a"], [], *([["many"]] * 5_000)]
    vocabulary = build_vocabulary(iter(documents))
    assert vocabulary == {"many": 0, "two words": 1, f"{long}a": 2, f"{long}b": 3}
    vectors = vectorise(map(iter, documents), vocabulary)
    assert vectors.toarray().tolist() == [[0, 1, 2, 1], [0] * 4, *[[1, 0, 0, 0]] * 5_000]
    assert (vectors.format, vectors.dtype) == ("csr", np.int64)
    assert vectorise([], vocabulary).shape == (0, 4) and build_vocabulary([]) == {}
    assert vectorise([["a", "b"]], {"a": 1, "b": 1}, binary=True).toarray().tolist() == [[0, 1]]


@pytest.mark.parametrize("stop_words", [np.array(["the", "a"]), {"the", "a", None}, ["a", "the", float("nan")]])
def test_stop_words_are_any_container(stop_words):
    assert tokenise("The cat, a", stop_words) == ["cat"]
