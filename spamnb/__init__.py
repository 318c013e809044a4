"""A Naive Bayes spam filter. docs/reference/python.md describes all that this package offers to programs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spamnb.classifier import Classifier
    from spamnb.errors import SpamnbError
    from spamnb.estimators import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
    from spamnb.text_classifier import TextClassifier
    from spamnb.verdict import Evidence, Explanation, Verdict

__version__ = "0.3.0"
__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "Classifier",
    "Evidence",
    "Explanation",
    "GaussianNB",
    "MultinomialNB",
    "SpamnbError",
    "TextClassifier",
    "Verdict",
]

# Loaded on first use, so that a command imports only what it runs.
_HOMES = {
    **dict.fromkeys(("BernoulliNB", "CategoricalNB", "GaussianNB", "MultinomialNB"), "estimators"),
    **dict.fromkeys(("Evidence", "Explanation", "Verdict"), "verdict"),
    "Classifier": "classifier",
    "SpamnbError": "errors",
    "TextClassifier": "text_classifier",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'spamnb' has no attribute {name!r}")
    return getattr(import_module(f"spamnb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
