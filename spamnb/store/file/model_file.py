"""Reads and writes one model file."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spamnb.errors import MissingModelError, ModelError, describe
from spamnb.store.file import journal, reading
from spamnb.store.interface import Snapshot
from spamnb.store.overlay import Delta
from spamnb.util import files


class ModelFile:
    """A model file, with what was last read from it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen: reading.Reading | None = None
        self._reading = threading.Lock()

    def folder(self) -> Path:
        """Return the folder that holds the file, through any symlink."""
        return files.beside(self.path, "").parent

    def current(self) -> reading.Reading:
        """Return the file's present state, reading only what has changed."""
        with self._reading, self.opening():
            if self._seen is None or not self._seen.is_current(os.stat(self.path)):
                self._seen = reading.read(self.path, self._seen)
            return self._seen

    def last_read(self) -> Snapshot | None:
        """Return the model as it was when the file could last be read."""
        return self._seen.model if self._seen else None

    def append(self, delta: Delta, end: int) -> None:
        """Add one record to the journal, which ends at `end`."""
        with self.saving():
            files.append(self.path, journal.encode(delta), end)

    def write(self, model: Snapshot) -> None:
        """Replace the file with this model."""
        # Imported here because joblib would add about 40% to the time of `spamnb filter` or of a lesson.
        from spamnb.store.file import writing

        with self.saving(), files.replacing(self.path) as stream:
            writing.write(model, stream, self.folder())

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Turn the system's errors in reading into ModelError."""
        try:
            yield
        except FileNotFoundError:
            remedy = (
                "make one with 'spamnb train HAM SPAM' or 'spamnb setup', or name another with --model. "
                "If you had a model there, put it back or restore a backup instead"
            )
            raise MissingModelError(f"there is no model at {self.path}: {remedy}") from None
        except OSError as error:
            raise ModelError(f"cannot read the model {self.path}: {error.strerror}") from None

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Turn the system's errors in writing into ModelError."""
        try:
            yield
        except OSError as error:
            raise ModelError(f"cannot save the model {self.path}, which is unchanged: {describe(error)}") from None
