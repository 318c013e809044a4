"""Processes that take the jobs that may be slow, so that a worker is free for its other clients.

All helpers wait on one queue. A worker sends one end of a new socket pair through the queue. The helper that
receives it reads a job from that socket and writes back the result. Only the server's own processes hold these sockets.
"""

import asyncio
import os
import pickle
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from spamnb.engine import Engine
from spamnb.servers.connection import CHUNK_BYTES
from spamnb.servers.policy import Cause, Refusal, refusal_for
from spamnb.servers.settings import SharedSettings

T = TypeVar("T")

# Far above any message's need, and below the 300 s that Postfix waits for a milter.
_JOB_SECONDS = 120
# When every core is busy, ordinary mail goes first.
_NICENESS = 5
_FULL_QUEUE_SECONDS = 0.05


def work(queue: socket.socket, settings: SharedSettings) -> None:
    """Run jobs until the supervisor and all workers have closed their end of the queue."""
    os.nice(_NICENESS)
    while descriptors := socket.recv_fds(queue, 1, 1)[1]:
        os.set_inheritable(descriptors[0], False)
        # Nothing handles this signal, so a job that hangs ends the helper, which is replaced.
        signal.alarm(_JOB_SECONDS)
        with socket.socket(fileno=descriptors[0]) as worker, suppress(OSError, EOFError, pickle.UnpicklingError):
            _answer(worker, settings.current()[1])
        signal.alarm(0)


def _answer(worker: socket.socket, engine: Engine) -> None:
    with worker.makefile("rb") as stream:
        job, arguments = pickle.load(stream)
    try:
        result = job(engine, *arguments)
    except Exception as error:
        result = refusal_for(error)
    worker.sendall(pickle.dumps(result))


async def ask(queue: socket.socket, job: Callable[..., T], *arguments: Any) -> T:
    """Have a helper run `job(engine, *arguments)`, and return its result. Raises Refusal."""
    loop, reply = asyncio.get_running_loop(), b""
    ours, theirs = socket.socketpair()
    with ours, suppress(ConnectionError):
        with theirs:
            await _enqueue(queue, theirs)
        ours.setblocking(False)
        await loop.sock_sendall(ours, pickle.dumps((job, arguments)))
        while chunk := await loop.sock_recv(ours, CHUNK_BYTES):
            reply += chunk
    if not reply:
        raise Refusal(Cause.FAILED, "the process that was reading the message stopped")
    result: T | Refusal = pickle.loads(reply)
    if isinstance(result, Refusal):
        raise result
    return result


async def _enqueue(queue: socket.socket, end: socket.socket) -> None:
    while True:
        with suppress(BlockingIOError):
            socket.send_fds(queue, [b"j"], [end.fileno()])
            return
        await asyncio.sleep(_FULL_QUEUE_SECONDS)
