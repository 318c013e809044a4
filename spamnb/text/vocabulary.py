"""Which features count, and documents as sparse vectors over them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from spamnb.arrays import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def frequent(documents: Array, min_df: int, max_features: int | None) -> Array:
    """Which features are kept, given how many documents hold each. A tie goes to the earlier one."""
    kept: Array = documents >= min_df
    if max_features is not None and max_features < len(documents):
        least = np.partition(documents, -max_features)[-max_features]
        chosen = documents > least
        chosen[np.flatnonzero(documents == least)[: max_features - np.count_nonzero(chosen)]] = True
        kept &= chosen
    return kept


def build_vocabulary(
    documents: Iterable[Iterable[str]], *, min_df: int = 1, max_features: int | None = None
) -> dict[str, int]:
    """Column numbers, in alphabetical order, for the tokens that enough documents hold."""
    if max_features is not None and max_features < 1:
        raise ValueError("max_features must be at least 1")
    holding = Counter(token for tokens in documents for token in set(_checked(tokens)))
    tokens = sorted(holding)
    kept = frequent(np.array([holding[token] for token in tokens]), min_df, max_features)
    return {tokens[index]: column for column, index in enumerate(np.flatnonzero(kept))}


def vectorise(
    documents: Iterable[Iterable[str]], vocabulary: Mapping[str, int], *, binary: bool = False
) -> "csr_array":
    """One row a document: how often it holds each token of the vocabulary, or whether it does."""
    from scipy.sparse import csr_array

    columns: list[int] = []
    row_ends = [0]
    for tokens in documents:
        columns += [vocabulary[token] for token in _checked(tokens) if token in vocabulary]
        row_ends.append(len(columns))
    entries = np.ones(len(columns), np.int64), np.array(columns, np.intp), row_ends
    matrix = csr_array(entries, shape=(len(row_ends) - 1, len(vocabulary)))
    matrix.sum_duplicates()
    return matrix.sign() if binary else matrix


def _checked(tokens: Iterable[str]) -> Iterable[str]:
    if isinstance(tokens, str):
        raise TypeError("a document is a list of tokens, not a string: pass it through tokenise() first")
    return tokens
