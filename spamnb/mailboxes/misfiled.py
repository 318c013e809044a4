"""Finds the clear mistakes among a mailbox's labels, by cross-validation."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from spamnb import limits
from spamnb.engine import Classified, Engine, choose
from spamnb.items import Item, Label
from spamnb.mail.addresses import addresses
from spamnb.mail.email import Email
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.mailbox import INBOX
from spamnb.verdict import Cutoffs, Verdict

T = TypeVar("T")

_FOLDS = 5
# A model with fewer in a class is too weak to contradict a folder. Ten spam leave this many outside any fold.
_FEWEST_A_CLASS = 7
# How sure a model must be; benchmarks/misfiled.py measures the result. Spam slips into the inbox by itself, while
# mail in another folder was put there by its owner or the owner's rules, and so needs more evidence.
CLEARLY_HAM, CLEARLY_SPAM, _CLEARLY_SPAM_THOUGH_FILED = 0.01, 0.99, 0.999
_IN_MEMORY_BYTES = 32 * limits.MB


class Progress(Protocol):
    """Yields the things, and may show how far it has got."""

    def __call__(self, things: Iterable[T], doing: str, total: int, /) -> Iterator[T]: ...


class Misfiled(NamedTuple):
    """A message that is not learned with its folder's label, because it looks like the other."""

    source: str
    subject: str
    label: Label
    """The label that its folder gives it."""

    @classmethod
    def of(cls, lesson: Lesson) -> "Misfiled":
        """Describe a lesson that is left out."""
        return cls(lesson.mail.source, Email(lesson.mail.raw).header_text(b"subject"), lesson.label)


class _Held(NamedTuple):
    """A lesson without its message's bytes, and where those lie in the file."""

    lesson: Lesson
    sender: str
    start: int
    size: int


class Candidates:
    """Holds lessons until they are checked. Beyond 32 MB, their mail is kept in a temporary file in `folder`."""

    def __init__(self, folder: Path | None) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder) if folder else None)  # noqa: SIM115
        self._held: dict[bytes, _Held] = {}
        self._end = 0

    def __len__(self) -> int:
        return len(self._held)

    def close(self) -> None:
        """Give back the file's space."""
        self._file.close()

    def add(self, lesson: Lesson) -> None:
        """Hold a lesson, in place of any for the same message."""
        mail = lesson.mail
        sender = ",".join(addresses(Email(mail.raw).headers, b"from"))
        self._file.seek(self._end)
        self._file.write(mail.raw)
        self._held[mail.digest] = _Held(lesson._replace(mail=mail._replace(raw=b"")), sender, self._end, len(mail.raw))
        self._end += len(mail.raw)

    def drop(self, digest: bytes) -> None:
        """Forget any lesson that is held for a message."""
        self._held.pop(digest, None)

    def held(self, digest: bytes) -> Lesson | None:
        """Return the lesson that is held for a message, without the message's bytes."""
        return self._held[digest].lesson if digest in self._held else None

    def lessons(self) -> Iterator[Lesson]:
        """Yield each lesson whole."""
        for held in self._held.values():
            yield held.lesson._replace(mail=held.lesson.mail._replace(raw=self._raw(held)))

    def misfiled(self, engine: Engine, progress: Progress) -> set[bytes]:
        """Return the digests of the clear mistakes. Each message is judged by a model that has learned the others."""
        if not self._held:
            return set()
        whole, found = _scratch_engine(engine), set()
        everything = self._items(self._held, lambda lesson: lesson.label)
        whole.learn_many(progress(everything, "Comparing the folders", len(self)), origin="training", jobs=None)
        judged = (verdict for fold in self._folds() for verdict in self._judged_without(fold, whole))
        kept_senders = {held.sender for held in self._held.values() if held.lesson.label == "ham" and held.sender}
        for digest, verdict in progress(judged, "Looking for misfiled mail", len(self)):
            held = self._held[digest]
            if _contradicts(verdict, held.lesson, is_sender_kept=held.sender in kept_senders):
                found.add(digest)
        return found

    def _judged_without(self, fold: list[bytes], whole: Engine) -> Iterator[tuple[bytes, Verdict]]:
        rest = whole.in_memory_copy()
        rest.learn_many(self._items(fold, lambda _: None), jobs=None, maintain=False)
        if min(rest.admin.sizes()) >= _FEWEST_A_CLASS or not rest.reason_to_abstain():
            for result in rest.classify_many(self._items(fold, lambda _: None), jobs=None):
                if isinstance(result, Classified):
                    yield bytes.fromhex(result.source), result.verdict

    def _folds(self) -> list[list[bytes]]:
        """Divide the messages, so that any doubt favours ham.

        One sender's mail in Junk shares a fold, or else three junked issues of a newsletter would support each other.
        Ham is dealt out in turn, so that the issues which were kept do support each other.
        """
        ham: list[bytes] = []
        by_sender: defaultdict[str, list[bytes]] = defaultdict(list)
        for digest, held in self._held.items():
            (ham if held.lesson.label == "ham" else by_sender[held.sender]).append(digest)
        folds: list[list[bytes]] = [[] for _ in range(_FOLDS)]
        most = max((len(self) - len(ham)) // _FOLDS, 1)
        for spam in by_sender.values():
            for start in range(0, len(spam), most):
                min(folds, key=len).extend(spam[start : start + most])
        for number, fold in enumerate(folds):
            fold.extend(ham[number::_FOLDS])
        return [fold for fold in folds if fold]

    def _items(self, digests: Iterable[bytes], label_of: Callable[[Lesson], Label | None]) -> Iterator[Item]:
        for digest in digests:
            yield Item(digest.hex(), self._raw(self._held[digest]), label_of(self._held[digest].lesson))

    def _raw(self, held: _Held) -> bytes:
        self._file.seek(held.start)
        return self._file.read(held.size)


def _scratch_engine(engine: Engine) -> Engine:
    """Return a copy of the model to experiment on. A textbook model is too sure of itself, so that gives a new one."""
    if engine.admin.exists() or engine.admin.has_base():
        copy = engine.in_memory_copy()
        if copy.admin.metadata().algorithm().needs_calibration:
            return copy
    return Engine.in_memory(choose())


def _contradicts(verdict: Verdict, lesson: Lesson, *, is_sender_kept: bool) -> bool:
    if lesson.label == "spam":
        # Any verdict of ham will do against another filter's opinion, or if the owner keeps this sender's other mail.
        is_doubtful = lesson.origin == "automatic" or is_sender_kept
        return verdict.probability <= (Cutoffs().ham if is_doubtful else CLEARLY_HAM)
    least = CLEARLY_SPAM if lesson.mail.folder == INBOX else _CLEARLY_SPAM_THOUGH_FILED
    return verdict.probability >= least and verdict.label != "ham"
