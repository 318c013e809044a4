"""The store that is one file: tables, and after them a journal of later lessons, which compaction merges in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spamnb.errors import LostModelError
from spamnb.store.file.model_file import ModelFile
from spamnb.store.interface import Change, Snapshot, Store, StoreAdmin
from spamnb.store.memory import MemoryStore
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model
from spamnb.store.overlay import Overlay
from spamnb.util import files


class FileStore(Store):
    """A model that is kept in one file."""

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.location = path, str(path), os.path.abspath(path)
        self._file = ModelFile(path)

    @property
    def admin(self) -> StoreAdmin:
        """The calls that look after the model as a whole."""
        # Imported here so that `spamnb filter` starts without it.
        from spamnb.store.file.admin import FileAdmin

        return FileAdmin(self, self._file)

    def snapshot(self) -> Snapshot:
        """Return the model as it is now. Raises MissingModelError."""
        return self._file.current().model

    def last_read(self) -> Snapshot | None:
        """Return the last sound snapshot. It stays readable after the file is deleted or replaced."""
        return self._file.last_read()

    def apply(self, change: Change) -> bool:
        """Make the change whole, or return False if it no longer fits the model."""
        with self.transaction(change.metadata) as memory:
            return memory.apply(change)

    @contextmanager
    def transaction(self, start: Metadata) -> Iterator[Store]:
        """Yield a store whose changes are all saved together, or after an error not at all."""
        with files.locked(self.path):
            seen = self._file.current() if self.exists() else None
            if seen is None and self.last_read():
                raise LostModelError(self.name)
            before = seen.model if seen else Model(start)
            memory = MemoryStore(before)
            yield memory
            after = memory.snapshot()
            is_appendable = seen and seen.tables and os.access(self.path, os.W_OK)
            if seen and is_appendable and isinstance(after, Overlay) and after.under is before:
                self._file.append(after.delta, seen.end)
            elif after is not before:
                self._file.write(after)

    def companion(self, suffix: str) -> Path:
        """Return the path of a file that goes with this model."""
        return files.beside(self.path, suffix)
