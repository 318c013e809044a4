"""One of the processes that take connections, within limits, until told to stop."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any

from spamnb.servers.connection import Connection
from spamnb.servers.listening import Listener, is_allowed
from spamnb.servers.policy import Cause, Refusal
from spamnb.servers.service import Service

Session = Callable[[Service, Connection, Refusal | None], Coroutine[Any, Any, None]]
"""Serves one client in one protocol, or turns the client away if it is given a refusal."""

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5


class Worker:
    """Accepts connections on the listeners, and runs a session for each."""

    def __init__(self, service: Service, sessions: Mapping[str, Session]) -> None:
        self._service, self._sessions = service, sessions
        self._active: dict[Connection, asyncio.Task[None]] = {}
        self._stop = asyncio.Event()

    async def run(self, listeners: Sequence[Listener], lifeline: int) -> None:
        """Serve until SIGTERM arrives, or the supervisor closes its end of the `lifeline` socket."""
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, self._stop.set)
        loop.add_reader(lifeline, self._stop.set)
        for listener in listeners:
            listener.socket.setblocking(False)
            self._watch(listener)
        await self._stop.wait()
        loop.remove_reader(lifeline)
        for listener in listeners:
            loop.remove_reader(listener.socket)
            listener.socket.close()
        for connection in self._active:
            connection.stop()
        await asyncio.gather(*self._active.values())
        self._service.writer.shutdown()

    def _watch(self, listener: Listener) -> None:
        if not self._stop.is_set():
            asyncio.get_running_loop().add_reader(listener.socket, self._accept, listener)

    def _accept(self, listener: Listener) -> None:
        """Accept one connection only, so that a busy worker leaves the others to an idle one."""
        loop, policy, counters = asyncio.get_running_loop(), self._service.policy, self._service.counters
        try:
            client, peer = listener.socket.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError as error:
            log.error("cannot take a connection: %s", error.strerror)
            loop.remove_reader(listener.socket)
            loop.call_later(_PAUSE_SECONDS, self._watch, listener)
            return
        client.setblocking(False)
        if isinstance(peer, tuple):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        refusal = None
        if not is_allowed(peer, policy.allowed):
            refusal = Refusal(Cause.FORBIDDEN, "the client is not in --allow")
        elif counters.total("connections") >= policy.max_connections:
            refusal = Refusal(Cause.BUSY, "over --max-connections")
        else:
            counters.add("connections")
        connection = Connection(client, peer, policy, counters)
        self._active[connection] = loop.create_task(self._talk(listener.protocol, connection, refusal))

    async def _talk(self, protocol: str, connection: Connection, refusal: Refusal | None) -> None:
        try:
            await self._sessions[protocol](self._service, connection, refusal)
        except Exception as error:
            log.info("%s client=%s dropped: %s", protocol, connection.client, type(error).__name__)
            self._service.counters.add(("errors", protocol, Cause.FAILED))
        finally:
            if refusal is None:
                self._service.counters.add("connections", -1)
            connection.close()
            del self._active[connection]
