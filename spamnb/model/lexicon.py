"""The words behind the keys."""

from spamnb.text.lexicon import among, words_by_key

__all__ = ["among", "words_by_key"]
