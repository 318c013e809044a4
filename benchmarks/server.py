"""`spamnb serve`: one message through spamc, a second worker's gain, and many clients on all three protocols."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import corpus
import psutil
import server_clients as clients
from harness import SPAMNB, compare, medians, parser, require, run

from spamnb import Classifier

Mail = list[tuple[str, bytes]]
_PARTS = ("spamc", "workers", "load")
_MODEL_MESSAGES = 3_000
_CLIENTS = 50
_REQUESTS_A_LESSON = 100
_TIMED_MESSAGES = 300
_THROUGHPUT_MESSAGES = 1_500
# Enough to keep two workers busy.
_THROUGHPUT_CLIENTS = 8
_SECONDS_BETWEEN_COMMANDS = 2


@contextmanager
def serving(work: Path, *flags: str) -> Iterator[psutil.Process]:
    listeners = ["--milter", work / "milter", "--http", work / "http", "--socket", work / "spamd"]
    command = [SPAMNB, "serve", *listeners, "--model", work / "model", "--allow-tell", *flags]
    with open(os.devnull, "w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            while server.poll() is None and not clients.spamd(work, b"Are you there?"):
                time.sleep(0.05)
            yield psutil.Process(server.pid)
        finally:
            server.terminate()


def one_at_a_time(work: Path, mail: Mail) -> None:
    for flag, label in (("-n", "ham"), ("-s", "spam")):
        run(["bogofilter", "-C", "-d", work / "words", flag, "-B", work / "mail" / label])
    paths = [work / f"{number}.eml" for number in range(len(mail))]
    for path, (_, raw) in zip(paths, mail, strict=True):
        path.write_bytes(raw)
    commands = {
        "spamc": ["spamc", "-x", "-s", "100000000", "-U", work / "spamd"],
        "ping": ["spamc", "-K", "-U", work / "spamd"],
        "bogofilter": ["bogofilter", "-C", "-d", work / "words", "-p", "-e"],
    }
    jobs = {
        name: lambda command=command, paths=cycle(paths): run(command, next(paths)).seconds  # noqa: B008
        for name, command in commands.items()
    }
    with serving(work):
        times = medians(len(paths), jobs)
    compare("one message through spamc", times["spamc"], "bogofilter -p", times["bogofilter"])
    compare("a ping through spamc", times["ping"], "bogofilter -p", times["bogofilter"])
    print(f"the ratio is the ping's + {(times['spamc'] - times['ping']) / times['bogofilter']:.2f}")


def second_worker(work: Path, mail: Mail, rounds: int) -> None:
    messages, ask = [raw for _, raw in mail], partial(clients.spamd, work)
    rates: dict[int, list[float]] = {1: [], 2: []}
    cores: dict[int, list[float]] = {1: [], 2: []}
    for workers in [1, 2] * rounds:
        with serving(work, "--workers", str(workers)) as server, ThreadPoolExecutor(_THROUGHPUT_CLIENTS) as pool:
            assert all(pool.map(ask, messages[: len(messages) // 5]))
            start, used = time.perf_counter(), _processor_seconds(server)
            assert all(pool.map(ask, messages))
            seconds = time.perf_counter() - start
            rates[workers].append(len(messages) / seconds)
            cores[workers].append((_processor_seconds(server) - used) / seconds)
    gains = [_gain_without_a_server(work / "model", messages[: len(messages) // 2]) for _ in range(rounds)]
    one, two = map(statistics.median, rates.values())
    busy = " and ".join(f"{statistics.median(shares):.2f}" for shares in cores.values())
    print(f"one worker: {one:.0f} messages a second; two: {two:.0f}, or {two / one:.2f} x")
    print(f"the server had {busy} of {psutil.cpu_count()} cores, which it shares with the clients")
    print(f"with no server, two processes judge {statistics.median(gains):.2f} x as much as one: the machine's limit")


def _gain_without_a_server(model: Path, messages: list[bytes]) -> float:
    with ProcessPoolExecutor(2) as pool:
        alone = pool.submit(_rate, model, messages).result()
        return sum(pool.map(_rate, [model] * 2, [messages] * 2)) / alone


def _rate(model: Path, messages: list[bytes]) -> float:
    classifier = Classifier.load(model)
    for raw in messages[: len(messages) // 5]:
        classifier.classify(raw)
    start = time.perf_counter()
    for raw in messages:
        classifier.classify(raw)
    return len(messages) / (time.perf_counter() - start)


def under_load(work: Path, mail: Mail) -> None:
    def ask(number: int) -> bool:
        label, raw = mail[number]
        if number % _REQUESTS_A_LESSON:
            return (clients.milter, clients.http, clients.spamd)[number % 3](work, raw)
        lessons.append((label, raw))
        return (clients.http if number // _REQUESTS_A_LESSON % 2 else clients.spamd)(work, raw, label)

    lessons: Mail = []
    megabytes, start = [], time.perf_counter()
    with serving(work) as server, ThreadPoolExecutor(_CLIENTS) as pool:
        requests = [pool.submit(ask, number) for number in range(len(mail))]
        while not megabytes or not requests[-1].done():
            raw = b"Subject: lesson %d\n\nfrom the command line" % len(megabytes)
            command = [SPAMNB, "learn", "--ham", "--model", work / "model"]
            subprocess.run(command, input=raw, capture_output=True, check=True)
            lessons.append(("ham", raw))
            time.sleep(_SECONDS_BETWEEN_COMMANDS)
            megabytes.append(_megabytes(server))
        failed = sum(not request.result() for request in requests)
    print(f"{_CLIENTS} clients, {len(mail):,} messages in {time.perf_counter() - start:.0f} s: {failed} failed")
    classifier = Classifier.load(work / "model")
    lost = sum(classifier.learn(raw, label) for label, raw in lessons)
    print(f"{len(lessons)} lessons, {len(megabytes)} of them by `spamnb learn`: {lost} lost")
    fifths = (megabytes[n * len(megabytes) // 5 : (n + 1) * len(megabytes) // 5] for n in range(5))
    print(f"the server's peak memory in each fifth of the run: {', '.join(f'{max(f):.0f}' for f in fifths if f)} MB")


def _processor_seconds(server: psutil.Process) -> float:
    return sum(sum(child.cpu_times()[:2]) for child in server.children())


def _megabytes(server: psutil.Process) -> float:
    """Of its workers and helpers, with each page that they share counted once."""
    total = 0
    for process in (server, *server.children()):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


def main() -> None:
    arguments = parser(__doc__, 20_000)
    arguments.add_argument("--only", choices=_PARTS)
    options = arguments.parse_args()
    parts = [options.only] if options.only else _PARTS
    require("spamc", "bogofilter")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        corpus.write(options.ham, options.spam, _MODEL_MESSAGES, work / "mail")
        run([SPAMNB, "train", work / "mail", "--model", work / "model"])
        grown = corpus.grow(options.ham, options.spam, _MODEL_MESSAGES + options.messages)
        unseen = list(islice(grown, _MODEL_MESSAGES, None))
        if "spamc" in parts:
            one_at_a_time(work, unseen[:_TIMED_MESSAGES])
        if "workers" in parts:
            second_worker(work, unseen[:_THROUGHPUT_MESSAGES], options.rounds)
        if "load" in parts:
            under_load(work, unseen)


if __name__ == "__main__":
    main()
