"""What one lesson costs: on the command line, through spamc, and for each of many users."""

import os
import resource
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import corpus
import psutil
from harness import SPAMNB, Command, compare, medians, parser, require, run, started

from spamnb.engine import Engine

_LESSONS, _USERS = 120, 1_000
# Dovecot's default vsz_limit.
_ADDRESS_SPACE = 256 << 20


def limited(command: Command, message: Path) -> tuple[float, float]:
    """The processor seconds and peak megabytes of a command that runs under Dovecot's limit."""
    limit = ["prlimit", f"--as={_ADDRESS_SPACE}", "time", "--format=%M"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    kilobytes = run([*limit, *command], message).errors.split()[-1]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, int(kilobytes) / 1e3


def wait_for_upkeep(seen: dict[int, float]) -> None:
    """Wait for any background process, and note its processor time."""
    for process in psutil.process_iter(["cmdline"]):
        if "spamnb.engine.training.maintenance" in (process.info["cmdline"] or ()):
            try:
                while process.status() != psutil.STATUS_ZOMBIE:
                    seen[process.pid] = sum(process.cpu_times()[:2])
                    time.sleep(0.01)
            except psutil.NoSuchProcess:
                continue


def on_the_command_line(models: dict[int, Path], unseen: Iterator[Path]) -> None:
    classify: list[float] = []
    learn: dict[int, list[tuple[float, float]]] = {size: [] for size in models}
    upkeep: dict[int, dict[int, float]] = {size: {} for size in models}
    for message in islice(unseen, _LESSONS):
        classify.append(limited([SPAMNB, "classify", "--model", models[min(models)]], message)[0])
        for size, model in models.items():
            learn[size].append(limited([SPAMNB, "learn", f"--{message.parent.name}", "--model", model], message))
            wait_for_upkeep(upkeep[size])
    for size, model in models.items():
        seconds, megabytes = zip(*learn[size], strict=True)
        compare(f"learn, CPU, model of {size:,}", statistics.mean(seconds), "classify", statistics.mean(classify))
        background = f"{1_000 * sum(upkeep[size].values()) / _LESSONS:.0f} ms a lesson in {len(upkeep[size])} runs"
        unfitted = Engine.open(model).admin.metadata().lessons_since_fit
        print(f"  peak memory {max(megabytes):.0f} MB; in the background, {background}; {unfitted} lessons unfitted")


@contextmanager
def serving(model: Path, *flags: str | Path) -> Iterator[tuple[Command, psutil.Process]]:
    socket = model.with_name("socket")
    command = [SPAMNB, "serve", "--socket", socket, "--model", model, "--allow-tell", *flags]
    with started(command, socket.exists) as server:
        yield ["spamc", "-x", "-s", "100000000", "-U", socket], server


def through_spamc(size: int, model: Path, unseen: Iterator[Path]) -> None:
    mail, words = model.with_name("mail"), model.with_name("words")
    for flag, label in (("-n", "ham"), ("-s", "spam")):
        run(["bogofilter", "-C", "-d", words, flag, "-B", mail / label])
    os.sync()
    messages = list(islice(unseen, _LESSONS))
    ours, theirs = iter(messages), iter(messages)
    with serving(model) as (spamc, _):
        jobs = {
            "spamc": lambda: run([*spamc, "-L", "ham"], next(ours)).seconds,
            "bogofilter": lambda: run(["bogofilter", "-C", "-d", words, "-n"], next(theirs)).seconds,
        }
        times = medians(len(messages), jobs)
    compare(f"spamc -L ham, model of {size:,}", times["spamc"], "bogofilter -n", times["bogofilter"])


def for_many_users(model: Path, unseen: Iterator[Path]) -> None:
    (users := model.with_name("users")).mkdir()
    messages, megabytes = list(islice(unseen, _USERS)), []
    with serving(model, "--user-models", users) as (spamc, server):
        for number, message in enumerate(messages):
            run([*spamc, "-u", f"user{number}", "-L", message.parent.name], message)
        for number, message in [*enumerate(reversed(messages))] * 2:
            run([*spamc, "-u", f"user{number}"], message)
            megabytes.append(sum(process.memory_info().rss for process in (server, *server.children())) / 1e6)
    sizes = sorted(path.stat().st_size / 1e3 for path in users.iterdir())
    over = sum(size >= 200 for size in sizes)
    print(f"{len(sizes):,} users with one lesson: median {statistics.median(sizes):.0f} kB, {over} of 200 kB or more")
    fifth = len(megabytes) // 5
    peaks = (f"{max(megabytes[start : start + fifth]):.0f}" for start in range(0, 5 * fifth, fifth))
    print(f"serving each of them twice, the server's peak memory by fifths: {', '.join(peaks)} MB")


def main() -> None:
    options = parser(__doc__, 30_000).parse_args()
    require("spamc", "bogofilter", "prlimit", "time")
    with tempfile.TemporaryDirectory() as folder:
        models = {size: Path(folder, str(size), "model") for size in (options.messages // 10, options.messages)}
        for size, model in models.items():
            corpus.write(options.ham, options.spam, size, model.with_name("mail"))
            run([SPAMNB, "train", model.with_name("mail"), "--model", model])
        later = islice(corpus.grow(options.ham, options.spam, 2 * options.messages), options.messages, None)

        def unseen() -> Iterator[Path]:
            for number, (label, raw) in enumerate(later):
                path = Path(folder, label, str(number))
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(raw)
                yield path

        messages = unseen()
        on_the_command_line(models, messages)
        for size, model in models.items():
            through_spamc(size, model, messages)
        for_many_users(models[min(models)], messages)


if __name__ == "__main__":
    main()
