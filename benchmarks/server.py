"""`spamnb serve`: one message through spamc, and many clients while the model is replaced and taught."""

import asyncio
import os
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import corpus
import psutil
from harness import SPAMNB, compare, medians, parser, require, run

from spamnb import Classifier

_MODEL_MESSAGES = 3_000
_CLIENTS = 50
_REQUESTS_A_TELL = 100
_TIMED_MESSAGES = 300
_VERBS = (b"CHECK", b"PROCESS", b"SYMBOLS", b"REPORT", b"HEADERS")


class Load:
    def __init__(self, socket: Path, model: Path, server: psutil.Process, mail: list[tuple[str, bytes]]) -> None:
        self._socket, self._model, self._server = socket, model, server
        self._waiting: Iterator[tuple[int, tuple[str, bytes]]] = enumerate(mail)
        self._is_done = False
        self.outcomes: Counter[str] = Counter()
        self.lessons: list[tuple[str, bytes]] = []
        self.megabytes: list[float] = []

    async def run(self) -> None:
        replacing = asyncio.create_task(self._keep_replacing())
        await asyncio.gather(*(self._client() for _ in range(_CLIENTS)))
        self._is_done = True
        await replacing

    async def _client(self) -> None:
        for number, (label, raw) in self._waiting:
            is_tell = number % _REQUESTS_A_TELL == 0
            verb = b"TELL" if is_tell else _VERBS[number % len(_VERBS)]
            lesson = b"Set: local\r\nMessage-class: %s\r\n" % label.encode() if is_tell else b""
            reply = await self._ask(b"%s SPAMC/1.5\r\n%sContent-length: %d\r\n\r\n%s" % (verb, lesson, len(raw), raw))
            is_sound = reply.startswith(b"SPAMD/1.1 0 EX_OK\r\n" + (b"DidSet" if is_tell else b"Spam: "))
            self.outcomes["answered" if is_sound and b'error; reason="' not in reply else "failed"] += 1
            if is_tell:
                self.lessons.append((label, raw))
            self.megabytes.append(self._server.memory_info().rss / 1e6)

    async def _ask(self, request: bytes) -> bytes:
        try:
            reader, writer = await asyncio.open_unix_connection(self._socket)
            writer.write(request)
            reply = await reader.read()
            writer.close()
        except OSError:
            return b""
        return reply

    async def _keep_replacing(self) -> None:
        while not self._is_done:
            raw = b"Subject: lesson %d\n\nfrom the command line" % self.outcomes["replacements"]
            command = [SPAMNB, "learn", "--ham", "--model", self._model]
            await asyncio.to_thread(subprocess.run, command, input=raw, capture_output=True, check=True)
            self.lessons.append(("ham", raw))
            self.outcomes["replacements"] += 1
            await asyncio.sleep(2)


def one_at_a_time(socket: Path, words: Path, messages: list[Path]) -> None:
    commands = {
        "spamc": ["spamc", "-x", "-s", "100000000", "-U", socket],
        "ping": ["spamc", "-K", "-U", socket],
        "bogofilter": ["bogofilter", "-C", "-d", words, "-p", "-e"],
    }
    jobs = {
        name: lambda command=command, paths=cycle(messages): run(command, next(paths)).seconds  # noqa: B008
        for name, command in commands.items()
    }
    times = medians(len(messages), jobs)
    compare("one message through spamc", times["spamc"], "bogofilter -p", times["bogofilter"])
    compare("", times["spamc"], "spamc -K", times["ping"])


def under_load(socket: Path, model: Path, pid: int, mail: list[tuple[str, bytes]]) -> None:
    load, start = Load(socket, model, psutil.Process(pid), mail), time.perf_counter()
    asyncio.run(load.run())
    seconds, outcomes = time.perf_counter() - start, load.outcomes
    print(f"{_CLIENTS} clients, {seconds:.0f} s: {outcomes['answered']:,} answered, {outcomes['failed']} failed")
    classifier = Classifier.load(model)
    lost = sum(classifier.learn(raw, label) for label, raw in load.lessons)
    print(f"{len(load.lessons)} lessons, {outcomes['replacements']} of them by `spamnb learn`: {lost} lost")
    fifth = len(mail) // 5
    peaks = (f"{max(load.megabytes[start : start + fifth]):.0f}" for start in range(0, 5 * fifth, fifth))
    print(f"the server's peak memory in each fifth of the run: {', '.join(peaks)} MB")


def main() -> None:
    options = parser(__doc__, 20_000).parse_args()
    require("spamc", "bogofilter")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        socket, model, words = work / "socket", work / "model", work / "words"
        corpus.write(options.ham, options.spam, _MODEL_MESSAGES, work / "mail")
        run([SPAMNB, "train", work / "mail", "--model", model])
        for flag, label in (("-n", "ham"), ("-s", "spam")):
            run(["bogofilter", "-C", "-d", words, flag, "-B", work / "mail" / label])
        grown = corpus.grow(options.ham, options.spam, _MODEL_MESSAGES + options.messages)
        unseen = list(islice(grown, _MODEL_MESSAGES, None))
        timed = [work / f"{number}.eml" for number in range(min(_TIMED_MESSAGES, len(unseen)))]
        for path, (_, raw) in zip(timed, unseen, strict=False):
            path.write_bytes(raw)
        command = [SPAMNB, "serve", "--socket", socket, "--model", model, "--allow-tell"]
        with open(os.devnull, "w") as log, subprocess.Popen(command, stderr=log) as server:
            try:
                while server.poll() is None and not socket.exists():
                    time.sleep(0.05)
                one_at_a_time(socket, words, timed)
                under_load(socket, model, server.pid, unseen)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
