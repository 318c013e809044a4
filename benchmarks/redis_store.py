"""A model in Redis against the same in a file: a message through the server, a lesson, and the memory."""

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from socket import AF_UNIX, create_server, socket

import corpus
import redis
from harness import SPAMNB, compare, medians, parser, require, run, started

from spamnb.engine import Engine
from spamnb.items import Item

_SMALL_MESSAGES = 3_000
_TIMED_MESSAGES, _TIMED_LESSONS = 500, 100
Mail = list[tuple[str, bytes]]


def timing(mail: Mail, act: Callable[[str, bytes], object]) -> Callable[[], float]:
    """Each call times the next message."""
    waiting = iter(mail)

    def timed() -> float:
        label, raw = next(waiting)
        start = time.perf_counter()
        act(label, raw)
        return time.perf_counter() - start

    return timed


def checking(path: Path) -> Callable[[str, bytes], None]:
    def check(_: str, raw: bytes) -> None:
        with socket(AF_UNIX) as client:
            client.connect(str(path))
            client.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(raw), raw))
            assert b"\r\nSpam: " in client.makefile("rb").read()

    return check


def learning(model: str) -> Callable[[str, bytes], None]:
    engine = Engine.open(model)

    def learn(label: str, raw: bytes) -> None:
        # Calibration is another process's work.
        assert engine.learn_many([Item("", raw, label)], maintain=False).changes()

    return learn


def cost(client: redis.Redis) -> tuple[float, int]:
    """Redis's processor time and traffic so far."""
    info = client.info()
    return info["used_cpu_sys"] + info["used_cpu_user"], info["total_net_input_bytes"] + info["total_net_output_bytes"]


def judge(work: Path, models: dict[str, str], client: redis.Redis, mail: Mail, size: int) -> None:
    with ExitStack() as servers:
        for name, model in models.items():
            command = [SPAMNB, "serve", "--socket", work / f"{name}.sock", "--model", model]
            servers.enter_context(started(command, (work / f"{name}.sock").exists))
            checking(work / f"{name}.sock")(*mail[0])
        before = cost(client)
        times = medians(len(mail), {name: timing(mail, checking(work / f"{name}.sock")) for name in models})
        seconds, traffic = ((now - then) / len(mail) for now, then in zip(cost(client), before, strict=True))
    compare(f"a message, model of {size:,}", times["redis"], "the file", times["file"])
    print(f"  of Redis it takes {1_000 * seconds:.2f} ms of processor time and {traffic / 1_000:.0f} kB of traffic")


def main() -> None:
    options = parser(__doc__, 30_000).parse_args()
    require("redis-server")
    with create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        work, lessons = Path(folder), {}
        places = ["--bind", "127.0.0.1", "--port", str(port), "--unixsocket", work / "r.sock", "--dir", work]
        saving = ["--save", "", "--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0"]
        stack.enter_context(started(["redis-server", *places, *saving], (work / "r.sock").exists))
        client = redis.Redis("127.0.0.1", port)
        grown = corpus.grow(options.ham, options.spam, options.messages + _TIMED_MESSAGES)
        unseen = list(islice(grown, options.messages, None))
        for db, size in enumerate((min(_SMALL_MESSAGES, options.messages // 2), options.messages)):
            models = {"file": str(work / f"{size}.joblib"), "redis": f"redis://127.0.0.1:{port}/{db}?timeout=30"}
            corpus.write(options.ham, options.spam, size, work / str(size))
            run([SPAMNB, "train", work / str(size), "--model", models["file"]])
            before, start = client.info()["used_memory"], time.perf_counter()
            Engine.open(models["redis"])._store.admin.replace(Engine.open(models["file"])._store.snapshot)
            seconds, used = time.perf_counter() - start, client.info()["used_memory"] - before
            features = Engine.open(models["redis"])._store.snapshot().totals.vocabulary.sum()
            print(
                f"{features:,} features: {used / 1e6:.0f} MB, {used / features:.0f} bytes each, sent in {seconds:.0f} s"
            )
            judge(work, models, client, unseen, size)
            lessons |= {(name, size): timing(unseen, learning(model)) for name, model in models.items()}
        before = cost(client)
        times = medians(_TIMED_LESSONS, lessons)
        small_file, small, _, large = times.values()
        compare("a lesson in the small model", small, "the file", small_file)
        compare("a lesson in the large model", large, "the small", small)
        print(
            f"  of Redis it takes {1_000 * (cost(client)[0] - before[0]) / 2 / _TIMED_LESSONS:.1f} ms of processor time"
        )


if __name__ == "__main__":
    main()
