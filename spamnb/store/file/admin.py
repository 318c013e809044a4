"""Replaces, compacts, checks and repairs a model file."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from spamnb.store.file import backup
from spamnb.store.file.model_file import ModelFile
from spamnb.store.file.salvage import salvage
from spamnb.store.interface import Findings, Snapshot, Store, StoreAdmin
from spamnb.store.overlay import Overlay
from spamnb.store.records import Records
from spamnb.util import files

# Each process that opens the file reads all of the journal. The longest, some 60 lessons, adds about
# 10 ms to that. A small file is quick to compact, and its journal is kept in proportion.
_LONGEST_JOURNAL_BYTES, _SHORTEST_COMPACTED_BYTES = 2 << 20, 1 << 18


class _Overtaken(Exception):
    """The model was replaced while it was being compacted."""


class FileAdmin(StoreAdmin):
    """Looks after a model that is kept in a file."""

    def __init__(self, store: Store, file: ModelFile) -> None:
        super().__init__(store)
        self._file, self.path = file, file.path

    def replace(self, make: Callable[[], Snapshot | None]) -> list[str]:
        """Store the model that `make` returns, if any, and return the names of the backups made."""
        with files.locked(self.path):
            if (model := make()) is None:
                return []
            backups = backup.back_up(self.path, model, lambda path: ModelFile(path).current().model)
            self._file.write(model)
        return list(map(str, backups))

    def records(self, name: str) -> Records:
        """Return the records of this name that go with the model."""
        # Imported here because every lesson asks `needs_compaction`, and must not pay for SQLite.
        from spamnb.store.file.records import FileRecords

        return FileRecords(self._store.companion(f".{name}.sqlite"), self.path)

    def needs_compaction(self) -> bool:
        """Return whether appended lessons are due to be merged into the tables."""
        seen = self._file.current()
        # The words of an unlearned message must not stay in the file.
        if isinstance(seen.model, Overlay) and None in seen.model.delta.entries.values():
            return True
        return seen.journal_bytes() > min(max(_SHORTEST_COMPACTED_BYTES, seen.end // 3), _LONGEST_JOURNAL_BYTES)

    def compact(self) -> None:
        """Merge the journal into the tables. Writers wait only while updates made in the meantime are copied over."""
        # Imported here because every lesson asks `needs_compaction`, and must not pay for joblib.
        from spamnb.store.file import writing

        seen = self._file.current()
        # The lock is taken last, and so is given up only after the new file has its name.
        new_file = files.replacing(self.path, temporary_suffix=".folding.tmp")
        with suppress(_Overtaken), self._file.saving(), ExitStack() as lock, new_file as stream:
            writing.write(seen.model, stream, self._file.folder())
            files.sync(stream)
            lock.enter_context(files.locked(self.path))
            now = self._file.current()
            if now is not seen and (now.tables is None or now.tables is not seen.tables):
                raise _Overtaken
            with open(self.path, "rb") as original:
                original.seek(seen.end)
                stream.write(original.read(now.end - seen.end))

    @contextmanager
    def try_lock(self) -> Iterator[bool]:
        """Try for the maintenance lock without waiting, and yield whether it was taken."""
        with ExitStack() as turn:
            try:
                turn.enter_context(files.locked(self.path, wait=False, suffix=".maintenance.lock"))
            except BlockingIOError:
                yield False
            else:
                yield True

    def check(self) -> Findings:
        """Read the whole model, and report any damage."""
        with self._file.opening():
            model, findings = salvage(self.path)
        return findings._replace(can_repair=model is not None)

    def repair(self, finish: Callable[[Snapshot], Snapshot]) -> Findings:
        """Keep a damaged model aside, and store `finish` of what is whole."""
        with files.locked(self.path):
            with self._file.opening():
                model, findings = salvage(self.path)
            if model is None or not findings.damage:
                return findings
            kept = backup.keep_damaged(self.path)
            self._file.write(finish(model))
        return findings._replace(kept_as=str(kept))

    def full_name(self) -> str:
        """Return a name for the model that is the same from any folder."""
        return self._store.location

    def size(self) -> int:
        """Return the model's size in bytes."""
        return self.path.stat().st_size

    def modified(self) -> float:
        """Return the Unix time of the last change."""
        return self.path.stat().st_mtime
