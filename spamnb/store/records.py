"""Small records that are kept with a model, and shared by every process and host that uses it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager

Changes = Mapping[tuple[str, bytes], bytes | None]
"""The new value of each table and key. None deletes the record."""


class Records(ABC):
    """Named tables, each of which maps bytes to bytes."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[object]:
        """Be the only writer."""

    @abstractmethod
    def table(self, name: str) -> dict[bytes, bytes]:
        """Return all the records of a table."""

    @abstractmethod
    def version(self) -> object:
        """Return a value that differs after each write, or None if nothing was ever written. It costs little."""

    @abstractmethod
    def write(self, changes: Changes) -> None:
        """Make all the changes or none. The caller holds the lock."""
