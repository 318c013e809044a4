"""A batch of messages with its text tokenised once, for every kind of feature to draw on."""

from collections.abc import Collection, Sequence
from functools import cached_property

from spamnb.mail import urls
from spamnb.mail.message import Message
from spamnb.text.folding import fold
from spamnb.text.tokens import Tokens


class Batch:
    """Some messages, normalised and tokenised. Each message gives two passages: its subject, then its text."""

    def __init__(self, messages: Sequence[Message], stop_words: Collection[str], *, punctuation: bool) -> None:
        self.messages, self.stop_words = messages, stop_words
        # All the views of a message repeat its subject.
        subjects = {subject: fold(subject) for subject in {message.subject for message in messages}}
        folded = [one for message in messages for one in (subjects[message.subject], fold(message.text))]
        self.passages = [text for text, _ in folded]
        self.disguises = [subject[1] | text[1] for subject, text in zip(folded[::2], folded[1::2], strict=True)]
        self.tokens = Tokens(self.passages, stop_words, punctuation=punctuation)
        self.rows = self.tokens.words.passages >> 1
        """The message that each token came from."""

    @cached_property
    def links(self) -> list[urls.Links]:
        """The web addresses in each message."""
        return list(map(urls.of_message, self.messages))
