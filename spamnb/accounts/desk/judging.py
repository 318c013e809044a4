"""Judges the messages of a list again after each lesson, without reading them again."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from spamnb.engine import Classified, Engine
from spamnb.items import Item, Skip, size_of
from spamnb.util.parallel import batched
from spamnb.verdict import Verdict

# Each label brings one more message into a long list, and so makes a batch of one. Those are merged now and then.
_MOST_SINGLES = 8


class _Batch(NamedTuple):
    """Messages whose features were extracted together."""

    digests: set[bytes]
    classify: Callable[[], Iterator[Classified | Skip]]


class Judge:
    """Keeps the features and the verdicts of the messages that it was last asked about. Threads may share it."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock = engine, threading.Lock()
        self._batches: list[_Batch] = []
        self._version: object = None
        self._verdicts: dict[bytes, Verdict] = {}

    def verdicts(self, messages: Mapping[bytes, bytes]) -> dict[bytes, Verdict]:
        """Return the verdict on each message that can be read, by digest."""
        with self._lock:
            version = self._engine.admin.version()
            known = self._verdicts if version == self._version else {}
            self._batches = self._batches_for(messages)
            for batch in self._batches:
                if not batch.digests <= known.keys():
                    results = (one for one in batch.classify() if isinstance(one, Classified))
                    known |= {bytes.fromhex(one.source): one.verdict for one in results}
            self._version, self._verdicts = version, known
            return {digest: known[digest] for digest in messages if digest in known}

    def _batches_for(self, messages: Mapping[bytes, bytes]) -> list[_Batch]:
        # A batch that has mostly left the list is not worth scoring.
        kept = [batch for batch in self._batches if 2 * len(batch.digests & messages.keys()) >= len(batch.digests)]
        is_growing = any(all(digest not in batch.digests for batch in kept) for digest in messages)
        if is_growing and sum(len(batch.digests) == 1 for batch in kept) > _MOST_SINGLES:
            kept = [batch for batch in kept if len(batch.digests) > 1]
        held = {digest for batch in kept for digest in batch.digests}
        new: list[Item | Skip] = [Item(digest.hex(), raw) for digest, raw in messages.items() if digest not in held]
        for items in batched(new, size_of):
            kept.append(_Batch({bytes.fromhex(item.source) for item in items}, self._engine.classifier(items)))
        return kept
