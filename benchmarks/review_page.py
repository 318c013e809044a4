"""The time of each page of `spamnb review`, with a full history and a Maildir of unsure and junked mail."""

import os
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from itertools import cycle
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import psutil
from harness import SPAMNB, parser, run

HISTORY_ROWS, HISTORY_SECONDS = 100_000, 85 * 86_400
IDLE_SECONDS = 0.2
_opener = build_opener(ProxyHandler({}))


def fill_maildir(root: Path, paths: list[Path], count: int) -> None:
    for folder in ("INBOX", "Junk"):
        for place in ("cur", "new", "tmp"):
            (root / folder / place).mkdir(parents=True)
    for number, path in zip(range(count), cycle(paths)):
        (root / f"INBOX/new/{number}.host").write_bytes(path.read_bytes() + b"\nNumber %d\n" % number)


def fill_history(path: Path) -> None:
    with closing(sqlite3.connect(path)) as history, history:
        missing = HISTORY_ROWS - history.execute("SELECT count(*) FROM events").fetchone()[0]
        labels, start = cycle(("ham", "ham", "spam", "unsure")), time.time() - HISTORY_SECONDS
        rows = (
            (
                start + HISTORY_SECONDS * n / missing,
                os.urandom(16),
                f"sender{n}@example.org",
                f"Order {n}",
                next(labels),
            )
            for n in range(missing)
        )
        history.executemany(
            "INSERT INTO events (time, digest, sender, subject, label, event, probability, reason, via, user, source) "
            "VALUES (?, ?, ?, ?, ?, 'verdict', 0.5, '', 'maildir', '', '')",
            rows,
        )


def fetch(request: str | Request) -> str:
    with _opener.open(request) as answer:
        return answer.read().decode()


def report(name: str, requests: Sequence[str | Request], server: psutil.Process) -> None:
    """Print the first request's time and the median of the others, by the clock and on the server's processor."""
    times = []
    for request in requests:
        start, used = time.perf_counter(), sum(server.cpu_times()[:4])
        fetch(request)
        times.append((1_000 * (time.perf_counter() - start), 1_000 * (sum(server.cpu_times()[:4]) - used)))
    later = map(statistics.median, zip(*times[1:], strict=True))
    print("{:<22} first {:5.0f} ms ({:4.0f} of work), then {:5.0f} ms ({:4.0f})".format(name, *times[0], *later))


def wait_for_warm_up(server: psutil.Process) -> None:
    """Print how long the server goes on working after it has printed its address."""
    start, used = time.perf_counter(), sum(server.cpu_times()[:4])
    while server.cpu_percent(IDLE_SECONDS):
        pass
    taken, work = time.perf_counter() - start - IDLE_SECONDS, sum(server.cpu_times()[:4]) - used
    print(f"{'warming up':<22} once  {1_000 * taken:5.0f} ms ({1_000 * work:4.0f} of work)")


def time_pages(address: str, server: psutil.Process, requests: int) -> None:
    wait_for_warm_up(server)
    for page in ("", "junked", "junked?page=2", "doubtful", "search?q=order", "search?q=nowhere", "overview"):
        report(f"/{page}", [address + page] * requests, server)
    ids = re.findall(r"/message/(\w+)", fetch(f"{address}junked"))[:requests]
    report("a message", [f"{address}message/{id}" for id in ids], server)
    origin = {"Origin": address.rsplit("/", 2)[0]}
    clicks = [Request(f"{address}label", f"id={id}&label=spam".encode(), origin) for id in ids]
    report("a label and its page", clicks, server)
    ids = re.findall(r"/message/(\w+)", fetch(address))[:requests]
    clicks = [Request(f"{address}label", f"id={id}&label=ham".encode(), origin) for id in ids]
    report("a label in To review", clicks, server)


def main() -> None:
    options = parser(__doc__, 400).parse_args()
    with tempfile.TemporaryDirectory() as work:
        settings = Path(work, "config.toml")
        # With this cut-off, all the ham waits for review.
        settings.write_text('ham_cutoff = 0\n[maildir.home]\npath = "Mail"\n')
        os.environ |= {"SPAMNB_CONFIG": str(settings), "SPAMNB_MODEL": f"{work}/model.joblib"}
        run([SPAMNB, "train", options.ham, options.spam])
        pairs = zip(sorted(options.ham.iterdir()), sorted(options.spam.iterdir()), strict=False)
        fill_maildir(Path(work, "Mail"), [path for pair in pairs for path in pair], options.messages)
        run([SPAMNB, "sweep"])
        fill_history(Path(work, "model.joblib.history.sqlite"))
        with subprocess.Popen([SPAMNB, "review", "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
            try:
                time_pages(server.stdout.readline().strip(), psutil.Process(server.pid), options.rounds + 1)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
