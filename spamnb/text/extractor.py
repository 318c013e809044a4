"""Messages to features, for the feature version that a model holds."""

from collections.abc import Sequence
from typing import NamedTuple

from spamnb.errors import describe
from spamnb.mail.message import parse
from spamnb.text.features import Features

# Raised whenever a message would give other keys than before. See docs/formats.md.
NEWEST_VERSION = 2


class Extractor(NamedTuple):
    version: int
    features: str
    """'mail' or 'words'."""
    stop_words: tuple[str, ...] = ()

    def extract(self, messages: Sequence[bytes]) -> tuple[Features, dict[int, str]]:
        """The features of those canonical messages that can be read; and by position, why the others cannot."""
        parsed, refusals = [], {}
        for place, message in enumerate(messages):
            try:
                parsed.append(parse(message, attachments=self.version > 1 and self.features == "mail"))
            except Exception as error:
                refusals[place] = describe(error)
        return Features(parsed, self.features, self.stop_words, self.version), refusals
