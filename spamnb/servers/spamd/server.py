"""Takes connections, within limits, until told to stop."""

import asyncio
import logging
import signal
import socket
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from spamnb import limits
from spamnb.engine.engine import Engine
from spamnb.engine.models import USER_NAME
from spamnb.errors import ModelError
from spamnb.servers.spamd import answers, lessons, listening
from spamnb.servers.spamd.protocol import MOST_HEADERS, PONG, Refusal, Request, Status

log = logging.getLogger(__name__)

_LINE_BYTES = 8_192
_CHUNK_BYTES = 1 << 18
# Below this, scoring takes less time than handing the message to a thread would save.
_QUICK_BYTES = 64_000
_BYTES_IN_HAND = 5 * limits.MESSAGE_BYTES
# A client that drips bytes gets this many idle times in all.
_TIMEOUTS_A_REQUEST = 10
_LINGER_SECONDS = 1


class Policy(NamedTuple):
    allowed: Sequence[listening.Network]
    allow_tell: bool
    max_bytes: int
    timeout: float
    max_connections: int


class Server:
    def __init__(self, engine: Engine, policy: Policy) -> None:
        self.engine, self.policy = engine, policy
        # A thread of its own, so that waiting for a model's lock never delays scoring.
        self.learning_thread = ThreadPoolExecutor(1)
        self.threads = ThreadPoolExecutor(2)
        self.bytes_in_hand = 0
        self._connections: set[asyncio.Task[object] | None] = set()

    async def run(self, listener: socket.socket, where: str) -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        with suppress(ModelError):
            self.engine.classify(b"Content-Type: text/html\n\n<p>This loads the parsers.")
        server = await asyncio.start_server(
            self._connected, sock=listener, limit=_LINE_BYTES, backlog=listening.BACKLOG
        )
        log.info("listening on %s", where)
        await stop.wait()
        server.close()
        # A connection that was just accepted takes a few turns of the loop to get its task.
        await asyncio.sleep(0.05)
        await asyncio.gather(*filter(None, self._connections), return_exceptions=True)
        log.info("stopped")

    async def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        exchange = _Exchange(self, reader, writer)
        if not listening.is_allowed(writer.get_extra_info("peername"), self.policy.allowed):
            await exchange.run(Refusal(Status.EX_NOPERM, "the client is not in --allow"))
        elif len(self._connections) >= self.policy.max_connections:
            await exchange.run(Refusal(Status.EX_TEMPFAIL, "over --max-connections"))
        else:
            self._connections.add(task)
            try:
                await exchange.run(None)
            finally:
                self._connections.discard(task)


class _Exchange:
    """One request and its reply."""

    def __init__(self, server: Server, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._server, self._policy, self._reader, self._writer = server, server.policy, reader, writer
        self._request: Request | None = None
        self._size = 0
        self._started = time.monotonic()

    async def run(self, refusal: Refusal | None) -> None:
        try:
            try:
                if refusal:
                    raise refusal
                reply, outcome = await self._answer()
            except Refusal as error:
                refusal, reply, outcome = error, error.reply(), f"refused: {error}"
            await self._send(reply)
            # The client waits for the end of the stream, and should not wait for the log.
            with suppress(OSError):
                self._writer.write_eof()
            self._log(outcome)
            if refusal:
                await self._linger()
        except Exception as error:
            self._log(f"dropped: {type(error).__name__}")
            self._writer.transport.abort()
        finally:
            self._server.bytes_in_hand -= self._size
            self._writer.close()

    async def _answer(self) -> tuple[bytes, str]:
        try:
            async with asyncio.timeout(self._policy.timeout):
                request = self._request = await self._read_head()
            if request is None or request.verb in ("PING", "SKIP"):
                return PONG if request and request.verb == "PING" else b"", ""
            if request.verb == "TELL" and not self._policy.allow_tell:
                raise Refusal(Status.EX_NOPERM, "TELL needs --allow-tell")
            async with asyncio.timeout(self._policy.timeout * _TIMEOUTS_A_REQUEST):
                raw = await self._read_message(request)
        except TimeoutError:
            raise Refusal(Status.EX_TEMPFAIL, "the client was too slow for --timeout") from None
        except zlib.error:
            raise Refusal(Status.EX_PROTOCOL, "the compressed message is damaged") from None
        engine, loop = self._server.engine, asyncio.get_running_loop()
        if request.verb == "TELL":
            return await loop.run_in_executor(self._server.learning_thread, lessons.tell, engine, request, raw)
        if len(raw) <= _QUICK_BYTES:
            return answers.answer(request, raw, engine)
        return await loop.run_in_executor(self._server.threads, answers.answer, request, raw, engine)

    async def _read_head(self) -> Request | None:
        try:
            if not (first := await self._reader.readline()):
                return None
            request = Request.begin(first)
            if request.verb in ("PING", "SKIP") or request.version <= (1, 0):
                return request
            for _ in range(MOST_HEADERS):
                line = await self._reader.readline()
                if line in (b"\r\n", b"\n"):
                    return request
                request.add_header(line)
        except ValueError:
            raise Refusal(Status.EX_PROTOCOL, "a header is too long") from None
        raise Refusal(Status.EX_PROTOCOL, "too many headers")

    async def _read_message(self, request: Request) -> bytes:
        length, inflater = request.content_length(), request.inflater()
        too_large = Refusal(Status.EX_DATAERR, "the message is over --max-size")
        if (length or 0) > self._policy.max_bytes:
            raise too_large
        left = self._policy.max_bytes + 1 if length is None else length
        pieces = []
        while left:
            async with asyncio.timeout(self._policy.timeout):
                chunk = await self._reader.read(min(left, _CHUNK_BYTES))
            if not chunk:
                break
            left -= len(chunk)
            pieces.append(inflater.decompress(chunk, self._policy.max_bytes + 1 - self._size) if inflater else chunk)
            self._size += len(pieces[-1])
            self._server.bytes_in_hand += len(pieces[-1])
            if self._size > self._policy.max_bytes:
                raise too_large
            if self._server.bytes_in_hand > _BYTES_IN_HAND and self._size > _QUICK_BYTES:
                raise Refusal(Status.EX_TEMPFAIL, "too many large messages at once")
        if (left and length is not None) or (inflater and not inflater.eof):
            raise Refusal(Status.EX_PROTOCOL, "the message was cut short")
        return b"".join(pieces)

    async def _send(self, reply: bytes) -> None:
        # With no buffer allowed, drain waits until the last byte has left.
        self._writer.transport.set_write_buffer_limits(0)
        self._writer.write(reply)
        async with asyncio.timeout(self._policy.timeout * _TIMEOUTS_A_REQUEST):
            await self._writer.drain()

    async def _linger(self) -> None:
        """Closing with input unread would reset the connection, and the client would miss the reply."""
        with suppress(OSError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while await self._reader.read(_CHUNK_BYTES):
                    pass

    def _log(self, outcome: str) -> None:
        if not outcome:
            return
        peer = self._writer.get_extra_info("peername")
        user = self._request.headers.get("user", "") if self._request else ""
        log.info(
            "%s client=%s user=%s bytes=%d ms=%.1f %s",
            self._request.verb if self._request else "-",
            peer[0] if isinstance(peer, tuple) else "local",
            user if USER_NAME.fullmatch(user) else "-",
            self._size,
            1_000 * (time.monotonic() - self._started),
            outcome,
        )
