"""Which of Redis's own settings could lose training."""

from contextlib import suppress

from spamnb.errors import ModelError
from spamnb.store.redis.server import Server


def warnings(server: Server) -> list[str]:
    try:
        info = server.info()
    except ModelError:
        return ["Redis does not tell whether it evicts keys, or keeps them on disk"]
    found = []
    # The volatile policies evict only keys that expire, as none of a model's tables does.
    if info.get("maxmemory") and str(policy := info.get("maxmemory_policy")).startswith("allkeys"):
        found.append(f"Redis may evict the model when its memory is full ({policy}): set maxmemory-policy noeviction")
    if not info.get("aof_enabled"):
        return [
            *found,
            "a crash of Redis loses all lessons since its last snapshot, if it takes any: set appendonly yes",
        ]
    # Hosted services often forbid CONFIG.
    with suppress(ModelError):
        if b"always" not in server.ask([("CONFIG", "GET", "appendfsync")])[0]:
            found.append("a crash of Redis's machine loses the latest lessons: set appendfsync always")
    return found
