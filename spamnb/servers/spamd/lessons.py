"""TELL. Lessons that arrive during one save share the next, and none is acknowledged before it is on disk."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from spamnb.classifier import Classifier
from spamnb.errors import describe
from spamnb.items import LABELS, Item, Label
from spamnb.mail.canonical import canonical, digest
from spamnb.model import file
from spamnb.servers.spamd.protocol import Refusal, Request, Status

_Outcome = bool | Refusal


def label_in(request: Request) -> Label | None:
    """What to learn the message as; None to unlearn it."""
    sets, removes = ("local" in request.headers.get(name, "").lower() for name in ("set", "remove"))
    if sets == removes:
        raise Refusal(Status.EX_PROTOCOL, "TELL needs either 'Set: local' or 'Remove: local'")
    label = next((label for label in LABELS if label == request.headers.get("message-class", "").lower()), None)
    if sets and label is None:
        raise Refusal(Status.EX_PROTOCOL, "TELL needs a Message-class of spam or ham")
    return label if sets else None


class Teacher:
    def __init__(self, site: Path) -> None:
        self._site = site
        self._waiting: dict[Path, list[tuple[Item, asyncio.Future[_Outcome]]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        # A thread of its own, so that waiting for a model's lock never delays scoring.
        self._thread = ThreadPoolExecutor(1)

    async def tell(self, path: Path, raw: bytes, label: Label | None) -> bool:
        """Whether the lesson changed the model."""
        if path not in self._waiting:
            self._waiting[path] = []
            task = asyncio.create_task(self._work_off(path))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        future = asyncio.get_running_loop().create_future()
        self._waiting[path].append((Item("", raw, label), future))
        outcome: _Outcome = await future
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    async def _work_off(self, path: Path) -> None:
        while waiting := self._waiting[path]:
            self._waiting[path] = []
            items = [item for item, _ in waiting]
            try:
                outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, self._save, path, items)
            except Exception as error:
                outcomes = [Refusal(Status.EX_IOERR, describe(error)) for _ in items]
            for (_, future), outcome in zip(waiting, outcomes, strict=True):
                if not future.cancelled():
                    future.set_result(outcome)
        del self._waiting[path]

    def _save(self, path: Path, items: list[Item]) -> list[_Outcome]:
        digests = [digest(canonical(item.raw)) for item in items]
        # Of several lessons about one message, the last stands.
        lessons = {key: item._replace(source=key.hex()) for key, item in zip(digests, items, strict=True)}
        with Classifier.edit(path) as classifier:
            # A user's first lesson corrects the model that has judged their mail so far.
            if not path.exists() and self._site.exists():
                classifier.model = file.load(self._site)
            labels: dict[bytes, Label | None] = dict(classifier.model.ledger.labels())
            refusals = {skip.source: skip.reason for skip in classifier.teach(lessons.values()).skipped}
        outcomes: list[_Outcome] = []
        for key, item in zip(digests, items, strict=True):
            is_refused = key.hex() in refusals
            outcomes.append(
                Refusal(Status.EX_DATAERR, "it cannot be learned") if is_refused else labels.get(key) != item.label
            )
            labels[key] = item.label
        return outcomes
