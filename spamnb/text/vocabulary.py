"""Builds a vocabulary, and makes count or binary vectors over it.

`Matrix` and `most_frequent` do the work, on the keys of features. `build_vocabulary` and `vectorise`
offer the same code to programs, for tokens that are strings.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spamnb.text.keys import word_keys
from spamnb.text.tokens import hash_words
from spamnb.util.arrays import Array, Cells, narrowed, run_lengths, run_starts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Importing scipy takes longer than a lesson, so a few messages get dense vectors.
_DENSE_MESSAGES, _DENSE_CELLS = 16, 1_000_000


class Matrix(NamedTuple):
    """A document-term matrix in compressed sparse column form: a row for each message and a column for each key."""

    keys: Array
    """The vocabulary: each column's key, in rising order."""
    column_starts: Array
    """Where each column's entries begin, and where the last one's end."""
    rows: Array
    """The message that each entry belongs to."""
    occurrences: Array
    """How often that message holds the key."""
    messages: int

    @classmethod
    def of(cls, keys: Array, rows: Array, messages: int) -> "Matrix":
        """Build the vocabulary and the matrix from every occurrence of a feature: its key, and its message's row.

        The keys' lowest bits must be zero, enough of them to number the messages. A row is packed into
        those bits, so that one plain sort orders the matrix. Sorting by two arrays would add 20% to `train`.
        """
        row_mask = np.uint64((1 << max(messages - 1, 0).bit_length()) - 1)
        packed = rows.astype(np.uint64)
        packed |= keys
        packed.sort()
        # Narrow types halve what a worker process sends back.
        entries = run_starts(packed)
        occurrences, packed = narrowed(run_lengths(entries, len(packed))), packed[entries]
        rows = narrowed(packed & row_mask)
        packed &= ~row_mask
        columns = run_starts(packed)
        return cls(packed[columns], np.append(columns, len(packed)).astype(np.int32), rows, occurrences, messages)

    def vectors(self, *, binary: bool) -> Any:
        """A vector for each message: how often it holds each key, or whether it does. Sparse, unless they are few."""
        values = np.ones(len(self.rows), np.int64) if binary else self.occurrences.astype(np.int64)
        shape = self.messages, len(self.keys)
        if self.messages > _DENSE_MESSAGES and self.messages * len(self.keys) > _DENSE_CELLS:
            from scipy.sparse import csc_array

            return csc_array((values, self.rows, self.column_starts), shape=shape)
        vectors = np.zeros(shape, np.int64)
        vectors[self.rows, self.columns()] = values
        return vectors

    def cells(self, *, binary: bool) -> Cells:
        """The same vectors in the form that is scored. A message's views share few keys, so most cells are zero."""
        values = np.ones(len(self.rows), np.uint8) if binary else self.occurrences
        return Cells(self.rows.astype(np.intp), self.columns(), values, self.messages)

    def document_frequency(self) -> Array:
        """How many messages hold each key."""
        return np.asarray(self.column_starts[1:] - self.column_starts[:-1])

    def columns(self) -> Array:
        """The column that each entry belongs to."""
        return np.arange(len(self.keys)).repeat(self.document_frequency())

    def first_rows(self, count: int) -> "Matrix":
        """The matrix of the first so many rows, without the columns that only the others hold."""
        if count == self.messages:
            return self
        kept = np.flatnonzero(self.rows < count)
        columns = self.columns()[kept]
        starts = run_starts(columns)
        column_starts = np.append(starts, len(kept)).astype(np.int32)
        return Matrix(self.keys[columns[starts]], column_starts, self.rows[kept], self.occurrences[kept], count)


def most_frequent(document_frequency: Array, min_df: int, max_features: int | None) -> Array:
    """Which columns stay in a vocabulary, given how many documents hold each. A tie goes to the lower key."""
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
    tokens, matrix = _matrix_of(documents)
    kept = np.flatnonzero(most_frequent(matrix.document_frequency(), min_df, max_features))
    return {token: column for column, token in enumerate(sorted(tokens[index] for index in kept))}


def vectorise(
    documents: Iterable[Iterable[str]], vocabulary: Mapping[str, int], *, binary: bool = False
) -> "csr_array":
    """A row for each document: how often it holds each token of the vocabulary, or whether it does."""
    from scipy.sparse import coo_array, csr_array

    tokens, matrix = _matrix_of([token for token in _checked(tokens) if token in vocabulary] for tokens in documents)
    found = coo_array(matrix.vectors(binary=binary))
    columns = np.array([vocabulary[token] for token in tokens], np.intp)[found.col]
    vectors = csr_array((found.data, (found.row, columns)), shape=(matrix.messages, len(vocabulary)))
    # A vocabulary may give several tokens one column.
    return vectors.minimum(1) if binary else vectors


def _matrix_of(documents: Iterable[Iterable[str]]) -> tuple[list[str], Matrix]:
    """Each column's token, and the matrix. The columns are in the order that a model has them in."""
    numbers: dict[str, int] = {}
    numbered = [[numbers.setdefault(token, len(numbers)) for token in _checked(tokens)] for tokens in documents]
    tokens = list(numbers)
    order = word_keys(hash_words(map(str, tokens))).argsort(kind="stable")
    # A token's rank stands in for its key, because two long tokens can have the same key.
    ranks = order.argsort().astype(np.uint64) << np.uint64(32)
    keys = ranks[[number for document in numbered for number in document]]
    rows = np.arange(len(numbered)).repeat([len(document) for document in numbered])
    return [tokens[index] for index in order], Matrix.of(keys, rows, len(numbered))


def _checked(tokens: Iterable[str]) -> Iterable[str]:
    if isinstance(tokens, str):
        raise TypeError("a document is a list of tokens, not a string: pass it through tokenise() first")
    return tokens
