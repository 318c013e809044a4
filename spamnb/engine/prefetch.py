"""What judging a message will ask of a model, so that a store across a network can fetch it all at once."""

from spamnb.mail.canonical import canonical, digest
from spamnb.store.interface import Prefetch
from spamnb.text.extractor import Features


def for_message(raw: bytes, features: Features) -> Prefetch:
    return Prefetch(lambda: features.matrix().keys, lambda: [digest(canonical(raw))], lambda: _correspondents(raw))


def _correspondents(raw: bytes) -> list[bytes]:
    # Most verdicts never need to import it.
    from spamnb.engine.correspondents import digests_asked

    return digests_asked(raw)
