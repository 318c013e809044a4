"""One client's socket, under the limits on time and size that hold for every protocol."""

import asyncio
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from spamnb import limits
from spamnb.servers.counters import Counters
from spamnb.servers.policy import Cause, Policy, Refusal

CHUNK_BYTES = 1 << 16
# This bounds the memory of all open requests together. Messages of ordinary size are accepted even beyond it.
_MOST_BUFFERED_BYTES = 5 * limits.MESSAGE_BYTES
_ALWAYS_TAKEN_BYTES = limits.MB
# A whole message may take this many times --timeout, however steadily its bytes trickle in.
TIMEOUTS_A_MESSAGE = 10
_LINGER_SECONDS = 1


class Connection:
    """A buffered client socket that raises a Refusal when the client is too slow or sends too much."""

    def __init__(self, client: socket.socket, peer: object, policy: Policy, counters: Counters) -> None:
        self._socket, self._policy, self._counters = client, policy, counters
        self._loop = asyncio.get_running_loop()
        self._unread = bytearray()
        self.is_tcp = isinstance(peer, tuple)
        self.client = str(peer[0]) if isinstance(peer, tuple) else "local"
        self.held = 0
        """The bytes received so far of the current message."""
        self.is_idle = False
        self._is_stopping = False

    async def read(self, most: int = CHUNK_BYTES) -> bytes:
        """Read up to `most` bytes. The result is empty at the end of the stream."""
        if not self._unread:
            await self._receive(self._policy.timeout)
        return self._take(most)

    async def read_exactly(self, size: int) -> bytes:
        """Read `size` bytes, and refuse a request that ends sooner."""
        while len(self._unread) < size:
            if not await self._receive(self._policy.timeout):
                raise Refusal(Cause.MALFORMED, "the request was cut short")
        return self._take(size)

    async def read_line(self, longest: int) -> bytes:
        """Read a line with its line break, and refuse one of over `longest` bytes."""
        while (end := self._unread.find(b"\n", 0, longest)) < 0:
            if len(self._unread) >= longest:
                raise Refusal(Cause.MALFORMED, "a header is too long")
            if not await self._receive(self._policy.timeout):
                return self._take(longest)
        return self._take(end + 1)

    async def has_more(self, seconds: float) -> bool:
        """Wait for another request. Return False if the client leaves or stays silent, or the server is stopping."""
        await asyncio.sleep(0)
        self.is_idle = True
        try:
            return bool(self._unread) or (not self._is_stopping and await self._receive(seconds))
        except (Refusal, ConnectionError):
            return False
        finally:
            self.is_idle = False

    def stop(self) -> None:
        """Accept no more requests after the current one."""
        self._is_stopping = True
        if self.is_idle:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RD)

    @asynccontextmanager
    async def within(self, timeouts: int) -> AsyncIterator[None]:
        """Refuse the client if the block takes longer than this many times --timeout."""
        try:
            async with asyncio.timeout(timeouts * self._policy.timeout):
                yield
        except TimeoutError:
            raise _too_slow() from None

    def check_size(self, size: int) -> None:
        """Refuse a message of this size if it is over --max-size."""
        if size > self._policy.max_bytes:
            raise Refusal(Cause.TOO_LARGE, "the message is over --max-size")

    def hold(self, size: int) -> None:
        """Count more bytes of the current message, or refuse it if they would pass a limit."""
        self.check_size(self.held + size)
        if self.held + size > _ALWAYS_TAKEN_BYTES and self._counters.total("bytes") > _MOST_BUFFERED_BYTES:
            raise Refusal(Cause.BUSY, "too many large messages at once")
        self.held += size
        self._counters.add("bytes", size)

    def release(self) -> None:
        """Stop counting the current message against the server's memory limit."""
        self._counters.add("bytes", -self.held)
        self.held = 0

    async def send(self, data: bytes) -> None:
        """Send all of the data, within the time allowed for a message."""
        async with asyncio.timeout(TIMEOUTS_A_MESSAGE * self._policy.timeout):
            await self._loop.sock_sendall(self._socket, data)

    def end_output(self) -> None:
        """Tell the client that nothing more will be sent."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    async def linger(self) -> None:
        """Discard input for a moment. Closing with input unread would reset the connection, and lose the refusal."""
        self.end_output()
        with suppress(OSError, Refusal):
            async with asyncio.timeout(_LINGER_SECONDS):
                while await self.read():
                    pass

    def close(self) -> None:
        """Release the current message, and close the socket."""
        self.release()
        self._socket.close()

    async def _receive(self, seconds: float) -> bool:
        try:
            chunk = self._socket.recv(CHUNK_BYTES)
        except BlockingIOError:
            # A client may hold back its next small write until we acknowledge the last, which Linux delays by 40 ms.
            if self.is_tcp and sys.platform == "linux":
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            try:
                async with asyncio.timeout(seconds):
                    chunk = await self._loop.sock_recv(self._socket, CHUNK_BYTES)
            except TimeoutError:
                raise _too_slow() from None
        self._unread += chunk
        # A client that always has more to send must not keep the loop to itself.
        if len(chunk) > CHUNK_BYTES // 4:
            await asyncio.sleep(0)
        return bool(chunk)

    def _take(self, size: int) -> bytes:
        taken = bytes(self._unread[:size])
        del self._unread[:size]
        return taken


def _too_slow() -> Refusal:
    return Refusal(Cause.SLOW, "the client was too slow for --timeout")
