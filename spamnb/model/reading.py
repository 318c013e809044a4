"""A batch of messages to features. One that cannot be read never stops the rest."""

from collections.abc import Sequence

from spamnb.errors import describe
from spamnb.mail.canonical import canonical
from spamnb.mail.message import parse
from spamnb.model.settings import Settings
from spamnb.text.features import Features


def read_batch(messages: Sequence[bytes], settings: Settings, *, raw: bool) -> tuple[Features, dict[int, str]]:
    """The features of the messages that can be read; and by position, why the others cannot."""
    parsed, refusals = [], {}
    for place, message in enumerate(messages):
        try:
            parsed.append(parse(canonical(message) if raw else message))
        except Exception as error:
            refusals[place] = describe(error)
    return Features(parsed, settings.features, settings.stop_words), refusals
