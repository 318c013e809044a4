"""Every kind of store, for the suite that they all must pass. Each yields a function that opens one empty store."""

from contextlib import contextmanager

import redis_server

from spamnb.store.locations import open_store
from spamnb.store.memory import MemoryStore


@contextmanager
def _memory(request):
    store = MemoryStore()
    yield lambda: store


@contextmanager
def _file(request):
    yield lambda: open_store(request.getfixturevalue("tmp_path") / "store.joblib")


@contextmanager
def _redis(request):
    with redis_server.running() as server:
        yield lambda: open_store(server.url)


KINDS = {"memory": _memory, "file": _file, "redis": _redis}
