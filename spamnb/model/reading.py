"""A batch of messages to features. One that cannot be read never stops the rest."""

from collections.abc import Sequence

from spamnb.mail.canonical import canonical
from spamnb.model.settings import Settings
from spamnb.text.extractor import NEWEST_VERSION, Extractor
from spamnb.text.features import Features


def read_batch(messages: Sequence[bytes], settings: Settings, *, raw: bool) -> tuple[Features, dict[int, str]]:
    extractor = Extractor(NEWEST_VERSION, settings.features, settings.stop_words)
    return extractor.extract(list(map(canonical, messages)) if raw else messages)
