"""Starts the workers and helpers, replaces any that dies, and tells systemd how things stand."""

import asyncio
import gc
import logging
import os
import signal
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from spamnb.engine import Engine
from spamnb.errors import SpamnbError, describe, how_to_install
from spamnb.servers import helpers
from spamnb.servers.counters import Counters
from spamnb.servers.listening import Listener
from spamnb.servers.policy import Policy
from spamnb.servers.service import Service
from spamnb.servers.worker import Session, Worker

log = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# A process that dies as it starts must not be started again in a tight loop.
_SHORTEST_LIFE_SECONDS = 0.5
# Judging this loads the parsers, so that no client waits for that, and no time limit cuts an import short.
_FIRST_MESSAGE = (
    "From: a@example.org\nTo: b@example.org\nContent-Type: text/html; charset=utf-8\n\n"
    "<style>p {color: red}</style><p>Lаtin with one Cyrillic letter, and https://example.org/%41"
).encode()


def load_session(protocol: str) -> Session:
    """The function that talks to a client in this protocol."""
    try:
        session: Session = import_module(f"spamnb.servers.{protocol}.session").talk
    except ModuleNotFoundError as error:
        raise SpamnbError(f"--{protocol} needs {error.name}: run {how_to_install('server')}") from None
    return session


class Supervisor:
    """Starts and watches the workers and helpers.

    Each child has a row of the counters: the workers from 1, and the helpers after them.
    """

    def __init__(
        self,
        open_engine: Callable[[], Engine],
        policy: Policy,
        listeners: Sequence[Listener],
        sessions: Mapping[str, Session],
        workers: int,
    ) -> None:
        self._open_engine, self._policy, self._listeners, self._sessions = open_engine, policy, listeners, sessions
        self._workers = workers
        # With one more helper than workers, one stays free while every worker has a costly message.
        helper_count = workers + 1
        self._rows = range(1, 1 + workers + helper_count)
        self._counters = Counters(self._rows.stop)
        self._children: dict[int, tuple[int, float]] = {}
        self._queue, self._helpers_queue = socket.socketpair()
        self._queue.setblocking(False)
        # The workers stop when our end closes, as it does even if we are killed.
        self._lifeline, self._workers_lifeline = socket.socketpair()
        self._is_stopping = False

    def run(self) -> None:
        """Start the processes, and replace any that dies, until a signal stops the server."""
        # What is loaded now, the children share, as long as no collection writes to it.
        _warm_up(self._open_engine())
        gc.collect()
        gc.freeze()
        for row in self._rows:
            self._start(row)
        for number in _STOP_SIGNALS:
            signal.signal(number, self._stop)
        for protocol, _, where in self._listeners:
            log.info("%slistening on %s", "" if protocol == "spamd" else f"{protocol} ", where)
        _notify("READY=1")
        while self._children:
            process, status = os.wait()
            if process in self._children:
                self._replace(process, os.waitstatus_to_exitcode(status))
        log.info("stopped")

    def _stop(self, *_: object) -> None:
        self._is_stopping = True
        _notify("STOPPING=1")
        for opened in (self._lifeline, self._queue, *(listener.socket for listener in self._listeners)):
            opened.close()

    def _replace(self, process: int, exit_code: int) -> None:
        row, started = self._children.pop(process)
        self._counters.release(row)
        if self._is_stopping:
            return
        how = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
        log.error("process %d ended (%s): starting another", process, how)
        self._counters.add("restarts")
        time.sleep(max(started + _SHORTEST_LIFE_SECONDS - time.monotonic(), 0))
        self._start(row)

    def _start(self, row: int) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        if not self._is_stopping:
            if (process := os.fork()) == 0:
                self._be_child(row)
            self._children[process] = row, time.monotonic()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)

    def _be_child(self, row: int) -> NoReturn:
        try:
            # A stop signal often goes to the whole group, and the work in hand must still be finished.
            for number in _STOP_SIGNALS:
                signal.signal(number, lambda *_: None)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
            self._lifeline.close()
            self._counters.row = row
            engine = _warm_up(self._open_engine())
            if row <= self._workers:
                worker = Worker(Service(engine, self._policy, self._counters, self._queue), self._sessions)
                asyncio.run(worker.run(self._listeners, self._workers_lifeline.fileno()))
            else:
                for opened in (self._queue, *(listener.socket for listener in self._listeners)):
                    opened.close()
                helpers.work(self._helpers_queue, engine)
        except BaseException as error:
            log.error("%s", describe(error))
            os._exit(1)
        os._exit(0)


def _warm_up(engine: Engine) -> Engine:
    with suppress(SpamnbError):
        engine.classify(_FIRST_MESSAGE)
    return engine


def _notify(state: str) -> None:
    """As sd_notify(3) describes. A leading @ stands for Linux's abstract namespace."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, suppress(OSError):
            systemd.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
