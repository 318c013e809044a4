"""Messages to features. The four names here are the plain bag-of-words pipeline, a step at a time."""

from spamnb.text.folding import normalise
from spamnb.text.tokens import tokenise
from spamnb.text.vocabulary import build_vocabulary, vectorise

__all__ = ["build_vocabulary", "normalise", "tokenise", "vectorise"]
