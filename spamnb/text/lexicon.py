"""A model's lexicon spells out its single words, one on each line, for people to read. Scoring never needs it."""

from spamnb.text import tokens
from spamnb.text.keys import word_keys
from spamnb.util.arrays import Array, locate, one_of_each

_LINES = tokens.alphabet(inside_words="".join(map(chr, range(33, 127))))


def words_by_key(lexicon: bytes) -> tuple[Array, tokens.Spans]:
    """The distinct words and their keys, in the keys' order."""
    words = tokens.tokenise_passages(tokens.whole([lexicon]), _LINES)
    keys = word_keys(words.hashes())
    order = one_of_each(keys)
    return keys[order], words.select(order)


def among(lexicon: bytes, keys: Array, *, present: bool = True) -> bytes:
    """The words whose keys are among these sorted keys; or, unless `present`, the other words."""
    own_keys, words = words_by_key(lexicon)
    return words.select(locate(keys, own_keys)[1] == present).lines()
