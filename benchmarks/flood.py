"""How long ordinary mail waits for `spamnb serve` while another client sends costly mail without pause."""

import shutil
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import server_clients as clients
from harness import SAMPLE, SPAMNB, run
from hostile import attached, word_file
from server import serving
from small_hostile import CASES

_COSTLY = ("bombs and odd text", "zipped pages", "international link texts", "distinct mixed words", "PDF bombs")
_SECONDS = 10


def flood(work: Path, messages: list[bytes], is_over: threading.Event) -> None:
    for raw in cycle(messages):
        assert clients.spamd(work, raw), "a costly message got no verdict"
        if is_over.is_set():
            return


def waits(work: Path, messages: list[bytes]) -> list[float]:
    found, end = [], time.monotonic() + _SECONDS
    for raw in cycle(messages):
        start = time.monotonic()
        if start > end:
            break
        assert clients.milter(work, raw), "an ordinary message got no verdict"
        found.append(time.monotonic() - start)
    return found


def main() -> None:
    costly, small = [CASES[name]() for name in _COSTLY], (SAMPLE / "mail.txt").read_bytes()
    # The last two are judged by a helper, as costly mail is.
    ordinary = [small, small + b"and so on\n" * 10_000, attached(word_file([b"<t>The minutes</t>"]))]
    for workers, connections in ((1, 1), (1, 8), (2, 1), (2, 8)):
        work, is_over = Path(tempfile.mkdtemp()), threading.Event()
        run([SPAMNB, "train", SAMPLE, "--model", work / "model"])
        with serving(work, "--workers", str(workers)), ThreadPoolExecutor(connections) as pool:
            floods = [pool.submit(flood, work, costly, is_over) for _ in range(connections)]
            try:
                found = waits(work, ordinary)
            finally:
                is_over.set()
            for sender in floods:
                sender.result()
        shutil.rmtree(work)
        print(
            f"{workers} workers, {connections} costly connections: of {len(found)} verdicts, the median took "
            f"{statistics.median(found):.3f} s, the longest {max(found):.2f} s"
        )


if __name__ == "__main__":
    main()
