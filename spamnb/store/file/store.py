"""The store that is one file: tables, and after them a journal of later lessons, which is folded in now and then."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from spamnb.errors import MissingModelError, ModelError, describe
from spamnb.store.file import format2, journal, reading
from spamnb.store.interface import Change, Findings, Snapshot, Store
from spamnb.store.memory import MemoryStore
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model
from spamnb.store.overlay import Delta, Overlay
from spamnb.util import files

# Each process that opens the file reads all of the journal. The longest, some 60 lessons, adds about
# 10 ms to that. A small file is quick to fold, and its journal is kept in proportion.
_LONGEST_JOURNAL_BYTES, _SHORTEST_FOLDED_BYTES = 2 << 20, 1 << 18


class _Overtaken(Exception):
    """The model was replaced while it was being folded."""


class FileStore(Store):
    def __init__(self, path: Path) -> None:
        self.path, self.name, self.location = path, str(path), os.path.abspath(path)
        self._seen: reading.Reading | None = None
        self._reading = threading.Lock()

    def snapshot(self) -> Snapshot:
        return self._current().model

    def apply(self, change: Change) -> bool:
        with self.transaction(change.metadata) as memory:
            return memory.apply(change)

    @contextmanager
    def transaction(self, start: Metadata) -> Iterator[Store]:
        with files.locked(self.path):
            seen = self._current() if self.exists() else None
            before = seen.model if seen else Model(start)
            memory = MemoryStore(before)
            yield memory
            after = memory.snapshot()
            is_appendable = seen and seen.tables and os.access(self.path, os.W_OK)
            if seen and is_appendable and isinstance(after, Overlay) and after.under is before:
                self._append(after.delta, seen.end)
            elif after is not before:
                self._write(after)

    def replace(self, make: Callable[[], Snapshot | None]) -> list[str]:
        from spamnb.store.file import backup

        with files.locked(self.path):
            if (model := make()) is None:
                return []
            backups = backup.back_up(self.path, model, lambda path: FileStore(path).snapshot())
            self._write(model)
        return list(map(str, backups))

    def needs_compaction(self) -> bool:
        seen = self._current()
        # The words of an unlearned message must not stay in the file.
        if isinstance(seen.model, Overlay) and None in seen.model.delta.entries.values():
            return True
        return seen.journal_bytes() > min(max(_SHORTEST_FOLDED_BYTES, seen.end // 3), _LONGEST_JOURNAL_BYTES)

    def compact(self) -> None:
        """Writers wait only while the lessons that came meanwhile are copied over."""
        seen = self._current()
        # The lock is taken last, and so is given up only after the new file has its name.
        folded = files.replacing(self.path, temporary_suffix=".folding.tmp")
        with suppress(_Overtaken), self._saving(), ExitStack() as lock, folded as stream:
            format2.write(seen.model, stream)
            files.sync(stream)
            lock.enter_context(files.locked(self.path))
            now = self._current()
            if now is not seen and (now.tables is None or now.tables is not seen.tables):
                raise _Overtaken
            with open(self.path, "rb") as original:
                original.seek(seen.end)
                stream.write(original.read(now.end - seen.end))

    @contextmanager
    def maintenance_turn(self) -> Iterator[bool]:
        with ExitStack() as turn:
            try:
                turn.enter_context(files.locked(self.path, wait=False, suffix=".maintenance.lock"))
            except BlockingIOError:
                yield False
            else:
                yield True

    def check(self) -> Findings:
        from spamnb.store.file.salvage import salvage

        with self._opening():
            model, findings = salvage(self.path)
        return findings._replace(can_repair=model is not None)

    def repair(self, finish: Callable[[Snapshot], Snapshot]) -> Findings:
        from spamnb.store.file import backup
        from spamnb.store.file.salvage import salvage

        with files.locked(self.path):
            with self._opening():
                model, findings = salvage(self.path)
            if model is None or not findings.damage:
                return findings
            kept = backup.keep_damaged(self.path)
            self._write(finish(model))
        return findings._replace(kept_as=str(kept))

    def full_name(self) -> str:
        return self.location

    def size(self) -> int:
        return self.path.stat().st_size

    def modified(self) -> float:
        return self.path.stat().st_mtime

    def companion(self, suffix: str) -> Path:
        return files.beside(self.path, suffix)

    def _current(self) -> reading.Reading:
        with self._reading, self._opening():
            if self._seen is None or not self._seen.is_current(os.stat(self.path)):
                self._seen = reading.read(self.path, self._seen)
            return self._seen

    def _append(self, delta: Delta, end: int) -> None:
        with self._saving():
            files.append(self.path, journal.encode(delta), end)

    def _write(self, model: Snapshot) -> None:
        with self._saving(), files.replacing(self.path) as stream:
            format2.write(model, stream)

    @contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            remedy = "make one with 'spamnb train HAM SPAM', or name another with --model"
            raise MissingModelError(f"there is no model at {self.path}: {remedy}") from None
        except OSError as error:
            raise ModelError(f"cannot read the model {self.path}: {error.strerror}") from None

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ModelError(f"cannot save the model {self.path}, which is unchanged: {describe(error)}") from None
