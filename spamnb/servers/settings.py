"""The settings that a running server can change, and how they reach all its processes."""

import gc
import mmap
import pickle
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from spamnb.engine import Engine
from spamnb.errors import SpamnbError
from spamnb.items import user_name
from spamnb.servers.policy import Policy

# Room for lists of over a million entries. The system provides only the pages that are used.
_MOST_BYTES = 64 << 20
_NUMBER_BYTES = 8


class Settings(NamedTuple):
    """All that a reload may change. It must be possible to pickle."""

    policy: Policy
    open_engine: Callable[[], Engine]
    has_users: bool

    def unite_names(self) -> list[tuple[str, str]]:
        """Merge the users' models that lie under names which these settings would not look up."""
        name_of = partial(user_name, local_part=self.policy.local_part_users)
        return self.open_engine().site.unite_names(name_of) if self.has_users else []


class SharedSettings:
    """Settings in shared memory. The supervisor publishes them, and the others look for new ones at each request.

    So a reload restarts no process and closes no connection, and no process reads a settings file that is half edited.
    """

    def __init__(self, first: Settings) -> None:
        self._memory = mmap.mmap(-1, _NUMBER_BYTES + 2 * _MOST_BYTES)
        self._seen = self._memory[:_NUMBER_BYTES], first, first.open_engine()
        self._seen[2].keep_in_use()

    def current(self) -> tuple[Settings, Engine]:
        """Return the newest settings, and this process's engine for them."""
        while (number := self._memory[:_NUMBER_BYTES]) != self._seen[0]:
            start = _start_of(number) + _NUMBER_BYTES
            pickled = self._memory[start : start + int.from_bytes(self._memory[start - _NUMBER_BYTES : start])]
            if number == self._memory[:_NUMBER_BYTES]:
                settings: Settings = pickle.loads(pickled)
                (engine := settings.open_engine()).keep_in_use(self._seen[2])
                self._seen = number, settings, engine
                # The old engine has reference cycles, and open files.
                gc.collect()
        return self._seen[1:]

    def publish(self, settings: Settings) -> None:
        """Make these the settings of every process."""
        pickled = pickle.dumps(settings)
        if _NUMBER_BYTES + len(pickled) > _MOST_BYTES:
            raise SpamnbError("the lists are too long to reload: restart the server")
        number = (int.from_bytes(self._memory[:_NUMBER_BYTES]) + 1).to_bytes(_NUMBER_BYTES)
        self._memory.seek(_start_of(number))
        self._memory.write(len(pickled).to_bytes(_NUMBER_BYTES) + pickled)
        self._memory[:_NUMBER_BYTES] = number


def _start_of(number: bytes) -> int:
    """The two halves of the memory take turns, so that the settings in use are never written over."""
    return _NUMBER_BYTES + int.from_bytes(number) % 2 * _MOST_BYTES
