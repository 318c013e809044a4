"""Which features count, and documents as sparse vectors over them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from spamnb.util.arrays import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def frequent(document_frequency: Array, min_df: int, max_features: int | None) -> Array:
    """Which features are kept, given how many documents hold each. A tie goes to the earlier one."""
    kept: Array = document_frequency >= min_df
    if max_features is not None and max_features < len(document_frequency):
        least = np.partition(document_frequency, -max_features)[-max_features]
        chosen = document_frequency > least
        chosen[np.flatnonzero(document_frequency == least)[: max_features - np.count_nonzero(chosen)]] = True
        kept &= chosen
    return kept


def build_vocabulary(
    documents: Iterable[Iterable[str]], *, min_df: int = 1, max_features: int | None = None
) -> dict[str, int]:
    """Column numbers, in alphabetical order, for the tokens that enough documents hold."""
    if max_features is not None and max_features < 1:
        raise ValueError("max_features must be at least 1")
    frequency = Counter(token for tokens in documents for token in set(_checked(tokens)))
    tokens = sorted(frequency)
    kept = frequent(np.array([frequency[token] for token in tokens]), min_df, max_features)
    return {tokens[index]: column for column, index in enumerate(np.flatnonzero(kept))}


def vectorise(
    documents: Iterable[Iterable[str]], vocabulary: Mapping[str, int], *, binary: bool = False
) -> "csr_array":
    """One row a document: how often it holds each token of the vocabulary, or whether it does."""
    columns: list[int] = []
    counts: list[int] = []
    document_ends = [0]
    for tokens in documents:
        found = Counter(sorted(vocabulary[token] for token in _checked(tokens) if token in vocabulary))
        columns += found.keys()
        counts += found.values()
        document_ends.append(len(columns))
    entries = np.array(counts, np.int64), np.array(columns, np.intp), np.array(document_ends)
    vectors: csr_array = sparse_vectors(*entries, len(vocabulary), binary=binary).T
    return vectors


def sparse_vectors(counts: Array, indices: Array, starts: Array, height: int, *, binary: bool) -> Any:
    """A `scipy.sparse.csc_array` of counts, or of ones, with no cell given twice.

    Tokens as text and hashed tokens both end here.
    """
    from scipy.sparse import csc_array

    values = np.ones(len(counts), np.int64) if binary else counts.astype(np.int64)
    return csc_array((values, indices, starts), shape=(height, len(starts) - 1))


def columns_of(vectors: Any, columns: slice) -> Any:
    """`vectors[:, columns]`, of dense vectors or `sparse_vectors`. scipy's own slicing looks at every entry twice."""
    if isinstance(vectors, np.ndarray):
        return vectors[:, columns]
    starts = vectors.indptr[columns.start : columns.stop + 1]
    entries = slice(starts[0], starts[-1])
    shape = vectors.shape[0], len(starts) - 1
    return type(vectors)((vectors.data[entries], vectors.indices[entries], starts - starts[0]), shape=shape)


def _checked(tokens: Iterable[str]) -> Iterable[str]:
    if isinstance(tokens, str):
        raise TypeError("a document is a list of tokens, not a string: pass it through tokenise() first")
    return tokens
