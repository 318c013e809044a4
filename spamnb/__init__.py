"""A Naive Bayes spam filter. docs/python.md describes all that this package offers to programs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spamnb.bayes.bernoulli import BernoulliNB
    from spamnb.bayes.categorical import CategoricalNB
    from spamnb.bayes.gaussian import GaussianNB
    from spamnb.bayes.multinomial import MultinomialNB
    from spamnb.classifier import Classifier
    from spamnb.errors import SpamnbError

__version__ = "0.1.0"
__all__ = ["BernoulliNB", "CategoricalNB", "Classifier", "GaussianNB", "MultinomialNB", "SpamnbError"]

# Loaded on first use, so that a command imports only what it runs.
_HOMES = {
    "BernoulliNB": "bayes.bernoulli",
    "CategoricalNB": "bayes.categorical",
    "Classifier": "classifier",
    "GaussianNB": "bayes.gaussian",
    "MultinomialNB": "bayes.multinomial",
    "SpamnbError": "errors",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'spamnb' has no attribute {name!r}")
    return getattr(import_module(f"spamnb.{_HOMES[name]}"), name)
