"""What the benchmarks share: timing whole processes, their options, and their table."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SAMPLE = Path(__file__).resolve().parent.parent / "sample_corpus"
SPAMNB = str(Path(sys.executable).with_name("spamnb"))
Command = Sequence[str | Path]


class Measured(NamedTuple):
    seconds: float
    megabytes: float = 0.0
    errors: str = ""


def parser(description: str | None, messages: int) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("ham", nargs="?", type=Path, default=SAMPLE / "ham")
    options.add_argument("spam", nargs="?", type=Path, default=SAMPLE / "spam")
    options.add_argument("--messages", type=int, default=messages, help="default: %(default)s")
    options.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    return options


def require(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"this benchmark needs {' and '.join(missing)} on PATH")


def run(command: Command, stdin: Path | None = None, *, ok: Sequence[int] = (0,), memory: bool = False) -> Measured:
    """Run to the end. Watching the memory takes time, so a timed run does not."""
    with open(stdin or os.devnull, "rb") as source:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        peak, done = [0.0], threading.Event()
        if memory:
            threading.Thread(target=_watch_memory, args=(process.pid, peak, done), daemon=True).start()
        errors = process.communicate()[1].decode(errors="replace")
        seconds = time.perf_counter() - start
        done.set()
    if process.returncode not in ok:
        sys.exit(f"{command[0]} exited {process.returncode}: {errors[-500:]}")
    return Measured(seconds, peak[0], errors)


@contextmanager
def started(command: Command, is_ready: Callable[[], object]) -> Iterator[psutil.Process]:
    """A server, for as long as the block lasts."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_ready():
                time.sleep(0.05)
            yield psutil.Process(server.pid)
        finally:
            server.terminate()


def medians(rounds: int, jobs: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """Each job's median time. The jobs take turns, so that a slow spell of the machine hits them all."""
    times = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]
    return {name: statistics.median(turn[name] for turn in times) for name in jobs}


def compare(work: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{work:<38}{_duration(ours):>10}   {ours / theirs:5.2f} x {peer} ({_duration(theirs)})", flush=True)


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1_000 * seconds:.{2 if seconds < 0.01 else 0}f} ms"


def _watch_memory(pid: int, peak: list[float], done: threading.Event) -> None:
    """The resident memory of a process and all its children together."""
    while not done.wait(0.005):
        with suppress(psutil.Error):
            parent = psutil.Process(pid)
            size = sum(process.memory_info().rss for process in (parent, *parent.children(recursive=True)))
            peak[0] = max(peak[0], size / 1e6)
