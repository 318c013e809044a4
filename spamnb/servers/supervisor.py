"""Starts the workers and helpers, replaces any that dies, reloads the settings, and tells systemd how things stand."""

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
from spamnb.servers.service import Service
from spamnb.servers.settings import Settings, SharedSettings
from spamnb.servers.worker import Session, Worker
from spamnb.util.display import printable

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD)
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
        settings: Settings,
        read_settings: Callable[[], Settings],
        listeners: Sequence[Listener],
        sessions: Mapping[str, Session],
        workers: int,
    ) -> None:
        self._settings, self._read_settings = SharedSettings(settings), read_settings
        self._listeners, self._sessions, self._workers = listeners, sessions, workers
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
        """Start the processes, and replace any that dies, until a signal stops the server. SIGHUP reloads."""
        # Signals are taken one at a time in the loop below. A signal with no handler might be discarded instead.
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        for number in _SIGNALS:
            signal.signal(number, lambda *_: None)
        _unite_names(self._settings.current()[0])
        # What is loaded now, the children share, as long as no collection writes to it. A child that is started
        # after the model has gone can still judge with this.
        _warm_up(self._settings.current()[1])
        gc.collect()
        gc.freeze()
        for row in self._rows:
            self._start(row)
        for protocol, _, where in self._listeners:
            log.info("%slistening on %s", "" if protocol == "spamd" else f"{protocol} ", where)
        _notify("READY=1")
        while self._children:
            match signal.sigwait(_SIGNALS):
                case signal.SIGCHLD:
                    self._replace_the_dead()
                case signal.SIGHUP:
                    self._reload()
                case _:
                    self._stop()
        log.info("stopped")

    def _reload(self) -> None:
        try:
            self._settings.publish(self._read_settings())
        except Exception as error:
            log.error("not reloaded, so the old settings stay in force: %s", printable(describe(error)))
        else:
            log.info("reloaded the settings")

    def _stop(self) -> None:
        self._is_stopping = True
        _notify("STOPPING=1")
        for opened in (self._lifeline, self._queue, *(listener.socket for listener in self._listeners)):
            opened.close()

    def _replace_the_dead(self) -> None:
        for process in list(self._children):
            is_dead, status = os.waitpid(process, os.WNOHANG)
            if is_dead:
                self._replace(process, os.waitstatus_to_exitcode(status))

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
        if (process := os.fork()) == 0:
            self._be_child(row)
        self._children[process] = row, time.monotonic()

    def _be_child(self, row: int) -> NoReturn:
        try:
            # The handlers still do nothing: a signal often goes to the whole group, and work in hand must be finished.
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
            self._lifeline.close()
            self._counters.row = row
            _warm_up(self._settings.current()[1])
            if row <= self._workers:
                worker = Worker(Service(self._settings, self._counters, self._queue), self._sessions)
                asyncio.run(worker.run(self._listeners, self._workers_lifeline.fileno()))
            else:
                for opened in (self._queue, *(listener.socket for listener in self._listeners)):
                    opened.close()
                helpers.work(self._helpers_queue, self._settings)
        except BaseException as error:
            log.error("%s", describe(error))
            os._exit(1)
        os._exit(0)


def _warm_up(engine: Engine) -> None:
    with suppress(SpamnbError):
        engine.classify(_FIRST_MESSAGE)


def _unite_names(settings: Settings) -> None:
    try:
        united = settings.unite_names()
    except (SpamnbError, OSError) as error:
        log.error("cannot check for user models that need merging: %s; restart to try again", describe(error))
        return
    for old, new in united:
        log.info("merged the user model %s into that of %s", old, new)


def _notify(state: str) -> None:
    """As sd_notify(3) describes. A leading @ stands for Linux's abstract namespace."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, suppress(OSError):
            systemd.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
