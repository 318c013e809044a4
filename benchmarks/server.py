"""`spamnb serve`: one message through spamc, a second worker's gain, and many clients on all three protocols."""

import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import corpus
import psutil
import server_clients as clients
from harness import SPAMNB, compare, medians, parser, require, run, started

from spamnb import Classifier

Mail = list[tuple[str, bytes]]
_PARTS = ("spamc", "workers", "load")
_MODEL_MESSAGES = 3_000
_CLIENTS = 50
_REQUESTS_A_LESSON = 100
_TIMED_MESSAGES = 300
_THROUGHPUT_MESSAGES = 1_500
_BURST_MESSAGES = 300
# Enough to keep two workers busy.
_THROUGHPUT_CLIENTS = 8
_SECONDS_BETWEEN_COMMANDS = 2


def serving(work: Path, *flags: str) -> AbstractContextManager[psutil.Process]:
    listeners = ["--milter", work / "milter", "--http", work / "http", "--socket", work / "spamd"]
    command = [SPAMNB, "serve", *listeners, "--model", work / "model", "--allow-tell", *flags]
    return started(command, lambda: clients.spamd(work, b"Are you there?"))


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
    """The four take turns in short bursts, so that a slow spell of the machine hits them all."""
    messages, seconds = [raw for _, raw in mail], Counter[str]()
    with ExitStack() as stack:
        processes = stack.enter_context(ProcessPoolExecutor(2))
        judge = partial(_judge, work / "model")
        list(processes.map(judge, [messages[:_BURST_MESSAGES]] * 2))
        threads = stack.enter_context(ThreadPoolExecutor(_THROUGHPUT_CLIENTS))
        for workers in "12":
            (work / workers).mkdir()
            (work / workers / "model").symlink_to(work / "model")
            stack.enter_context(serving(work / workers, "--workers", workers))
        ways = {
            "one worker": lambda burst: threads.map(partial(clients.spamd, work / "1"), burst),
            "two workers": lambda burst: threads.map(partial(clients.spamd, work / "2"), burst),
            "one process": lambda burst: processes.map(judge, [burst]),
            "two processes": lambda burst: processes.map(judge, [burst[::2], burst[1::2]]),
        }
        bursts = [messages[start : start + _BURST_MESSAGES] for start in range(0, len(messages), _BURST_MESSAGES)]
        for turn, burst in enumerate([bursts[0], *bursts * rounds]):
            for name, way in ways.items():
                start = time.perf_counter()
                assert all(way(burst))
                # The first turn only warms them up.
                seconds[name] += (time.perf_counter() - start) * (turn > 0)
    one, two, alone, both = (rounds * len(messages) / seconds[name] for name in ways)
    print(f"one worker: {one:.0f} messages a second; two: {two:.0f}, or {two / one:.2f} x")
    print(f"with no server or clients, two processes judge {both / alone:.2f} x as much as one")


def _judge(model: Path, messages: list[bytes]) -> bool:
    return all(map(_loaded(model).classify, messages))


_loaded = cache(Classifier.load)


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
