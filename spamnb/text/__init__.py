"""Turns messages into features. The four functions here offer programs the steps that the commands run."""

from spamnb.text.folding import normalise
from spamnb.text.tokens import tokenise
from spamnb.text.vocabulary import build_vocabulary, vectorise

__all__ = ["build_vocabulary", "normalise", "tokenise", "vectorise"]
