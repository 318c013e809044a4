"""The processor time and memory of `spamnb serve` beside those of rspamd with its Redis, each with one worker.

A task is a folder with {train,test}/{ham,spam}/. Both servers learn its training half, and then check each message of
its test half once, over HTTP. rspamd runs with its rules and its Bayes classifier, but without its network checks:
`unshare` gives it no network at all.
"""

import argparse
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil
from harness import SPAMNB, compare, require, run, started

from spamnb.items import LABELS

_MOST_MESSAGES = 1_000
# The servers take turns with this many messages, so that a slow spell of the machine hits both.
_MESSAGES_A_TURN = 25
_WARM_UP_MESSAGES = 20
_OFFLINE_PLUGINS = ("forged_recipients", "maillist", "mime_types", "phishing")
_STOCK_SETTINGS = ("actions", "composites", "groups", "metrics", "statistic", "modules.d/chartable", "modules.d/regexp")
_SETTINGS = """
lua = "$RULESDIR/rspamd.lua";
options {
    .include "$CONFDIR/options.inc"
    .include(priority=5) "$RUNDIR/offline.inc"
}
logging { type = "file"; filename = "$RUNDIR/log"; level = "info"; }
redis { servers = "$RUNDIR/redis"; timeout = 1min; }
worker "normal" { count = 1; bind_socket = "$RUNDIR/check"; }
worker "controller" { count = 1; bind_socket = "$RUNDIR/learn"; }
forged_recipients {}
maillist {}
mime_types { file = "$CONFDIR/maps.d/mime_types.inc"; }
phishing { openphish_enabled = false; phishtank_enabled = false; }
"""
_OFFLINE_OPTIONS = 'filters = "chartable,regexp"; explicit_modules = []; dns { nameserver = "127.0.0.1"; }\n'


def post(address: Path, target: str, message: Path) -> bytes:
    raw = message.read_bytes()
    # Without Learn-Type, rspamd would skip the messages that it already gets right.
    fields = f"Host: localhost\r\nConnection: close\r\nLearn-Type: bulk\r\nContent-Length: {len(raw)}"
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(address))
        client.sendall(f"POST {target} HTTP/1.1\r\n{fields}\r\n\r\n".encode() + raw)
        return b"".join(iter(lambda: client.recv(1 << 16), b""))


@contextmanager
def rspamd(work: Path, training: Path) -> Iterator[list[psutil.Process]]:
    includes = "".join(f'.include "$CONFDIR/{name}.conf"\n' for name in _STOCK_SETTINGS)
    plugins = "".join(f'path = "$PLUGINSDIR/{name}.lua"; ' for name in _OFFLINE_PLUGINS)
    (work / "rspamd.conf").write_text(f"{includes}{_SETTINGS}modules {{ {plugins}}}\n")
    (work / "offline.inc").write_text(_OFFLINE_OPTIONS)
    (work / "local.d").mkdir()
    (work / "local.d/classifier-bayes.conf").write_text("min_learns = 1;\n")
    (work / "log").touch()
    folders = [f"--var={name}={work}" for name in ("DBDIR", "LOCAL_CONFDIR", "LOGDIR", "RUNDIR")]
    command = ["unshare", "--map-root-user", "--net", "rspamd", "--no-fork", "--insecure", "-c", work / "rspamd.conf"]
    redis = ["redis-server", "--port", "0", "--unixsocket", work / "redis", "--save", "", "--dir", work]
    with (
        started(redis, (work / "redis").exists) as store,
        # rspamd is slower until it has compiled its patterns.
        started([*command, *folders], lambda: b"hyperscan database of" in (work / "log").read_bytes()) as server,
    ):
        for label in LABELS:
            for message in sorted((training / label).iterdir()):
                post(work / "learn", f"/learn{label}", message)
        yield [server, store]


def family(servers: Sequence[psutil.Process]) -> list[psutil.Process]:
    return [process for server in servers for process in (server, *server.children(recursive=True))]


def processor_seconds(servers: Sequence[psutil.Process]) -> float:
    # This is the number of a process's own clock on Linux. psutil counts only in hundredths of a second.
    return sum(time.clock_gettime(~process.pid << 3 | 2) for process in family(servers))


def measure(task: Path, work: Path) -> None:
    run([SPAMNB, "train", task / "train", "--model", work / "model"])
    serve = [SPAMNB, "serve", "--http", work / "http", "--workers", "1", "--model", work / "model"]
    with rspamd(work, task / "train") as theirs, started(serve, (work / "http").exists) as ours:
        servers = {"spamnb": ([ours], work / "http", "/classify"), "rspamd": (theirs, work / "check", "/checkv2")}

        def cost(name: str, messages: Sequence[Path]) -> float:
            processes, address, target = servers[name]
            before = processor_seconds(processes)
            replies = [post(address, target, message) for message in messages]
            assert all(reply.startswith(b"HTTP/1.1 200") for reply in replies), f"{name} refused a message"
            assert name == "spamnb" or any(b"BAYES_" in reply for reply in replies), "rspamd has learned nothing"
            return processor_seconds(processes) - before

        for name in servers:
            cost(name, sorted(task.glob("train/*/*"), key=lambda path: path.name)[:_WARM_UP_MESSAGES])
        messages = sorted(task.glob("test/*/*"), key=lambda path: path.name)[:_MOST_MESSAGES]
        seconds = dict.fromkeys(servers, 0.0)
        for start in range(0, len(messages), _MESSAGES_A_TURN):
            for name in servers:
                seconds[name] += cost(name, messages[start : start + _MESSAGES_A_TURN]) / len(messages)
        compare(f"{task.name}: processor time a message", seconds["spamnb"], "rspamd", seconds["rspamd"])
        for name, (processes, _, _) in servers.items():
            megabytes = sum(process.memory_full_info().pss for process in family(processes)) / 1e6
            print(f"{task.name}: {name} holds {megabytes:.0f} MB, with shared pages counted once")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", type=Path, metavar="TASK")
    tasks = parser.parse_args().tasks
    require("rspamd", "redis-server", "unshare")
    for task in tasks:
        with tempfile.TemporaryDirectory() as work:
            measure(task, Path(work))


if __name__ == "__main__":
    main()
