"""A batch of messages with its text tokenised once, for every kind of feature to draw on."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from spamnb.mail import urls
from spamnb.mail.message import Message
from spamnb.text import tokens
from spamnb.text.folding import fold


class Tokens:
    """The tokens of some passages of folded text, less the stop words."""

    def __init__(self, passages: Sequence[str], stop_words: Collection[str], *, punctuation: bool) -> None:
        joined = tokens.whole([passage.encode() for passage in passages])
        if punctuation:
            self.written = tokens.tokenise_passages(joined, tokens.WORDS_AND_MARKS)
        else:
            self.written = tokens.without_symbols(tokens.tokenise_passages(joined, tokens.WORDS))
        self.words = self.written.translated(tokens.LOWER_CASE)
        self.hashes = self.words.hashes()
        if stop_words:
            # numpy 2.0's other way, by a table, overflows on a 64-bit hash.
            kept = ~np.isin(self.hashes, tokens.whole([word.encode() for word in stop_words]).hashes(), kind="sort")
            self.written, self.words = self.written.select(kept), self.words.select(kept)
            self.hashes = self.hashes[kept]
        self.first_bytes = self.words.byte(0)


class Batch:
    """Passages alternate: a message's subject, then its text."""

    def __init__(self, messages: Sequence[Message], stop_words: Collection[str], *, punctuation: bool) -> None:
        self.messages, self.stop_words = messages, stop_words
        folded = [fold(text) for message in messages for text in (message.subject, message.text)]
        self.passages = [text for text, _ in folded]
        self.disguises = [subject[1] | text[1] for subject, text in zip(folded[::2], folded[1::2], strict=True)]
        self.tokens = Tokens(self.passages, stop_words, punctuation=punctuation)
        self.rows = self.tokens.words.passages >> 1
        """The message that each token came from."""

    @cached_property
    def links(self) -> list[urls.Links]:
        return list(map(urls.of_message, self.messages))
