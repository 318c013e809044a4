"""`spamnb serve --user-models`: a verdict for a user who has a layer, beside another installed spamnb."""

import random
import socket
import tempfile
from contextlib import AbstractContextManager, ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path

import corpus
import psutil
from harness import SPAMNB, compare, parser, run, started

_MODEL_MESSAGES = 3_000
_LESSONS = 20
# A server keeps the layers of the few open, and has to open those of the many again for each verdict.
_FEW_USERS, _MANY_USERS = 10, 1_000
_BURST_MESSAGES = 25


class Site:
    """One release's model, with the same lessons in a layer for each user."""

    def __init__(self, program: str, folder: Path, training: Path, lessons: list[tuple[str, bytes]]) -> None:
        self._program, self._socket = program, folder / "spamd"
        self._model, self._users = folder / "model", folder / "users"
        self._users.mkdir(parents=True)
        run([program, "train", training, "--model", self._model])
        layer = folder / "layer.joblib"
        for label, raw in lessons:
            (folder / "lesson").write_bytes(raw)
            run([program, "learn", f"--{label}", "--model", layer, "--base", self._model], folder / "lesson")
        for user in range(_MANY_USERS):
            (self._users / f"user{user}.joblib").hardlink_to(layer)

    def serving(self) -> AbstractContextManager[psutil.Process]:
        options = ["--socket", self._socket, "--model", self._model, "--user-models", self._users, "--workers", "1"]
        return started([self._program, "serve", *options], lambda: self.check(0, b"Are you there?"))

    def check(self, user: int, raw: bytes) -> bool:
        """Whether the server gave a verdict."""
        head = f"CHECK SPAMC/1.5\r\nUser: user{user}\r\nContent-length: {len(raw)}\r\n\r\n"
        with suppress(OSError), socket.socket(socket.AF_UNIX) as client:
            client.connect(str(self._socket))
            client.sendall(head.encode() + raw)
            return b"\r\nSpam: " in b"".join(iter(lambda: client.recv(1 << 16), b""))
        return False


def measure(ours: Site, peer: Site, mail: list[bytes], users: int, rounds: int) -> tuple[list[float], list[float]]:
    """Each server's processor time a verdict, and its megabytes at the end.

    The two take turns in short bursts, so that a slow spell of the machine hits them both.
    """
    with ExitStack() as stack:
        servers = [stack.enter_context(site.serving()) for site in (ours, peer)]
        turns = cycle(range(users))

        def judge_all() -> None:
            for start in range(0, len(mail), _BURST_MESSAGES):
                burst = list(zip(mail[start : start + _BURST_MESSAGES], turns, strict=False))
                for site in (ours, peer):
                    assert all(site.check(user, raw) for raw, user in burst)

        # The first round only warms them up.
        judge_all()
        before = list(map(_seconds, servers))
        for _ in range(rounds):
            judge_all()
        spent = [_seconds(server) - start for server, start in zip(servers, before, strict=True)]
        return [seconds / (rounds * len(mail)) for seconds in spent], list(map(_megabytes, servers))


def _seconds(server: psutil.Process) -> float:
    """The user and system time of all its processes, with those that have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children(recursive=True)))


def _megabytes(server: psutil.Process) -> float:
    """Of all its processes, with each page that they share counted once."""
    return sum(process.memory_full_info().pss for process in (server, *server.children(recursive=True))) / 1e6


def main() -> None:
    arguments = parser(__doc__, 1_000)
    arguments.add_argument("--peer", required=True, metavar="SPAMNB", help="the path of the other spamnb")
    arguments.add_argument("--judge", type=Path, metavar="FOLDER", help="default: more mail like HAM and SPAM")
    options = arguments.parse_args()
    grown = corpus.grow(options.ham, options.spam, _MODEL_MESSAGES + _LESSONS + options.messages)
    unseen = list(islice(grown, _MODEL_MESSAGES, None))
    lessons, mail = unseen[:_LESSONS], [raw for _, raw in unseen[_LESSONS:]]
    if options.judge:
        paths = sorted(path for path in options.judge.rglob("*") if path.is_file())
        mail = [path.read_bytes() for path in random.Random(0).sample(paths, min(options.messages, len(paths)))]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        corpus.write(options.ham, options.spam, _MODEL_MESSAGES, work / "mail")
        ours = Site(SPAMNB, work / "ours", work / "mail", lessons)
        peer = Site(options.peer, work / "peer", work / "mail", lessons)
        for users in (_FEW_USERS, _MANY_USERS):
            seconds, megabytes = measure(ours, peer, mail, users, options.rounds)
            compare(f"CPU time a verdict, {users:,} users", seconds[0], "the peer", seconds[1])
            verdicts = (options.rounds + 1) * len(mail)
            print(f"memory after {verdicts:,} verdicts: {megabytes[0]:.0f} MB; the peer's: {megabytes[1]:.0f} MB")


if __name__ == "__main__":
    main()
