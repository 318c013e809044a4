"""The store that is one file. docs/model.md describes its format, and how that may change."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spamnb import files
from spamnb.errors import MissingModelError, ModelError, describe
from spamnb.store import format1
from spamnb.store.interface import Change, Snapshot, Store
from spamnb.store.memory import MemoryStore
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model


class FileStore(Store):
    def __init__(self, path: Path) -> None:
        self.path, self.name, self.location = path, str(path), os.path.abspath(path)
        self._seen: tuple[object, Snapshot] | None = None
        self._reading = threading.Lock()

    def snapshot(self) -> Snapshot:
        with self._reading:
            try:
                identity = files.identity(self.path)
                if self._seen is None or self._seen[0] != identity:
                    with open(self.path, "rb") as stream:
                        self._seen = identity, format1.read(self.path, stream, newest=1)
            except FileNotFoundError:
                remedy = "make one with 'spamnb train HAM SPAM', or name another with --model"
                raise MissingModelError(f"there is no model at {self.path}: {remedy}") from None
            except OSError as error:
                raise ModelError(f"cannot read the model {self.path}: {error.strerror}") from None
            return self._seen[1]

    def apply(self, change: Change) -> bool:
        with self.transaction(change.metadata) as memory:
            return memory.apply(change)

    @contextmanager
    def transaction(self, start: Metadata) -> Iterator[Store]:
        with files.locked(self.path):
            before = self.snapshot() if self.exists() else Model(start)
            memory = MemoryStore(before)
            yield memory
            if memory.snapshot() is not before:
                self._write(memory.snapshot())

    def replace(self, make: Callable[[], Snapshot | None]) -> list[str]:
        from spamnb.store import backup

        with files.locked(self.path):
            if (model := make()) is None:
                return []
            backups = backup.back_up(self.path, model, lambda path: FileStore(path).snapshot())
            self._write(model)
        return list(map(str, backups))

    def full_name(self) -> str:
        return self.location

    def size(self) -> int:
        return self.path.stat().st_size

    def companion(self, suffix: str) -> Path:
        return files.beside(self.path, suffix)

    def _write(self, model: Snapshot) -> None:
        try:
            with files.replacing(self.path) as stream:
                format1.write(model, stream)
        except OSError as error:
            raise ModelError(f"cannot save the model {self.path}, which is unchanged: {describe(error)}") from None
        self._seen = files.identity(self.path), model
