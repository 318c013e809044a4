"""A real redis-server, on loopback and on a Unix socket."""

import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from support import program, wait_until

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Redis:
    def __init__(self, folder, flags, password):
        self.folder, self.port, self.socket = folder, free_port(), folder / "redis.sock"
        self.name = f"redis://127.0.0.1:{self.port}/0"
        # A busy test machine must not pass for a Redis that hangs.
        self.url = f"{self.name}?timeout=60"
        self._flags = [*flags, *(("--requirepass", password) if password else ())]
        self.client = redis.Redis(unix_socket_path=str(self.socket), password=password, retry=Retry(NoBackoff(), 0))

    def start(self):
        places = ["--bind", "127.0.0.1", "--port", self.port, "--unixsocket", self.socket, "--dir", self.folder]
        command = [program("redis-server"), *places, "--save", "", *self._flags]
        self.process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, "redis-server did not start"
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


@contextmanager
def running(*flags, password=None):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        server = Redis(Path(folder), flags, password)
        server.start()
        try:
            yield server
        finally:
            server.kill()
