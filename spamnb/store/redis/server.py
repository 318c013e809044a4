"""Talks to one Redis database: batches of commands, checked transactions and locks, all with spamnb's errors."""

import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from spamnb.errors import ModelError, SpamnbError, UnreachableError, how_to_install
from spamnb.store.redis.address import Address

try:
    import hiredis
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry
except ImportError:
    raise SpamnbError(f"a model in Redis needs redis-py: {how_to_install('redis')}") from None

Command = tuple[bytes | str | int, ...]

# How long a writer that died keeps the others waiting. One that lives renews its lock.
_LEASE_SECONDS, _RENEWAL_SECONDS = 5, 1
# About the time that one lesson holds the lock.
_POLL_SECONDS = 0.01
# The timeout is for each piece that is sent.
_SENT_BYTES = 1 << 20

# Temporary errors. redis-py takes the code off those that it has a class for.
_NO_WRITES = re.compile(r"\b(?:READONLY|NOREPLICAS|OOM|MISCONF)\b")
_NO_WRITES_ERRORS = (redis.exceptions.ReadOnlyError, redis.exceptions.OutOfMemoryError)
_BUSY = re.compile(r"\b(?:BUSY|LOADING|MASTERDOWN|TRYAGAIN|CLUSTERDOWN)\b")
_BUSY_ERRORS = (redis.exceptions.ClusterDownError, redis.exceptions.TryAgainError)

_logins: dict[str, Address] = {}


class WritesRefusedError(UnreachableError, ModelError):
    """Redis refuses writes for now: it is full, a replica, short of replicas, or cannot save."""


class Server:
    """A client of one Redis database. Threads may share it, and it survives a fork."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._failure, self._next_try = "", 0.0

    def ask(self, commands: Sequence[Command]) -> list[Any]:
        """In one round trip. Other clients' commands may come between these."""
        with self._connection() as connection:
            return _exchange(connection, commands)

    def commit(self, expected: Mapping[str, bytes | None], commands: Sequence[Command]) -> bool:
        """Run the commands as one step; or none of them, if a key has not its expected value."""
        with self._connection() as connection:
            watching: list[Command] = [("WATCH", *expected), ("MGET", *expected)]
            if expected and _exchange(connection, watching)[1] != list(expected.values()):
                _exchange(connection, [("UNWATCH",)])
                return False
            replies = _exchange(connection, [("MULTI",), *commands, ("EXEC",)])[-1]
            for reply in replies or ():
                if isinstance(reply, redis.RedisError):
                    raise reply
            return replies is not None

    def info(self) -> dict[str, Any]:
        """Return the server's reply to INFO."""
        with self._talking():
            return dict(self._client.info())

    @contextmanager
    def locked(self, key: str, *, wait: bool = True) -> Iterator[bool]:
        """Only so that writers take turns: a lease can run out, so `commit` is what keeps a model sound."""
        lock = self._client.lock(key, _LEASE_SECONDS, _POLL_SECONDS, blocking=wait, thread_local=False)
        with self._talking():
            is_ours = lock.acquire()
        if not is_ours:
            yield False
            return
        is_over = threading.Event()

        def renew() -> None:
            while not is_over.wait(_RENEWAL_SECONDS):
                with suppress(redis.RedisError):
                    lock.reacquire()

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield True
        finally:
            is_over.set()
            with suppress(SpamnbError), self._talking():
                lock.release()

    @cached_property
    def _client(self) -> Any:
        address, files = self._address, dict(self._address.tls_files)
        return redis.Redis(
            address.host,
            address.port,
            address.db,
            unix_socket_path=address.host if address.scheme == "redis+unix" else None,
            username=address.user or None,
            password=address.find_password(),
            ssl=address.scheme == "rediss",
            ssl_check_hostname=True,
            ssl_ca_certs=files.get("ca_file"),
            ssl_certfile=files.get("cert_file"),
            ssl_keyfile=files.get("key_file"),
            socket_timeout=address.timeout,
            socket_connect_timeout=address.timeout,
            # Mail must not wait for a second try.
            retry=Retry(NoBackoff(), 0),
            protocol=2,
        )

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        with self._talking():
            pool = self._client.connection_pool
            connection = pool.get_connection()
            try:
                yield connection
            except BaseException:
                # Replies may be left unread.
                connection.disconnect()
                raise
            finally:
                pool.release(connection)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        name, start = self._address.server(), time.monotonic()
        if start < self._next_try:
            raise UnreachableError(self._failure)
        try:
            yield
        except redis.AuthenticationError:
            raise ModelError(
                f"{name} refuses the login: give its password in $SPAMNB_REDIS_PASSWORD, or with ?password_file=PATH"
            ) from None
        except (redis.ConnectionError, redis.TimeoutError, redis.InvalidResponse, OSError) as error:
            self._failure = f"cannot reach Redis at {name}: {str(error).rstrip('.')}"
            # A server that hangs would else cost each waiting message a timeout of its own.
            now = time.monotonic()
            self._next_try = now + min(now - start, self._address.timeout)
            raise UnreachableError(self._failure) from None
        except redis.RedisError as error:
            said = str(error).rstrip(".")
            if isinstance(error, _NO_WRITES_ERRORS) or _NO_WRITES.search(said):
                # After a failover, the host's name leads a new connection to the new primary.
                self._client.connection_pool.disconnect(inuse_connections=False)
                raise WritesRefusedError(f"Redis at {name} refuses writes for now: {said}") from None
            if isinstance(error, _BUSY_ERRORS) or _BUSY.search(said):
                raise UnreachableError(f"Redis at {name} is not available for now: {said}") from None
            raise ModelError(f"Redis at {name} refuses: {said}") from None


def _exchange(connection: Any, commands: Sequence[Command]) -> list[Any]:
    # A pipeline of redis-py handles each argument in Python, which takes as long as the rest of a verdict.
    pack: Any = hiredis.pack_command
    packed = b"".join(map(pack, commands))
    connection.send_packed_command([packed[at : at + _SENT_BYTES] for at in range(0, len(packed), _SENT_BYTES)])
    return [connection.read_response() for _ in commands]


def with_login(address: Address) -> Address:
    """A layer stores no password for its base, so the base uses that of the last URL for the same database."""
    account = replace(address, prefix="").location()
    if address.password or address.password_file:
        _logins[account] = address
    return replace(_logins.get(account, address), prefix=address.prefix)


def server_for(address: Address) -> Server:
    """The models in one database share its connections."""
    return _shared(replace(address, prefix=""))


_shared = cache(Server)
