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
    def get(self, table: str, key: bytes) -> bytes | None:
        """Return one record, or None if there is none."""

    @abstractmethod
    def write(self, changes: Changes) -> None:
        """Make all the changes or none. The caller holds the lock."""
