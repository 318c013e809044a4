"""spamnb and bogofilter in turn on the same mail, as whole processes."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import corpus
from harness import SAMPLE, SPAMNB, Command, Measured, compare, medians, parser, require, run

_QUICK_ROUNDS = 7
_MESSAGE = SAMPLE / "mail.txt"
_NEWSLETTER = min(SAMPLE.glob("ham/*newsletter*"))
_KOREAN_NEWSLETTER = min(SAMPLE.glob("ham/*ko-newsletter*"))


class Mail:
    """One size of run: its messages, and both filters' models."""

    def __init__(self, ham: Path, spam: Path, messages: int, folder: Path) -> None:
        self.messages, self.folder, self.model = messages, folder, folder / "model.joblib"
        paths = corpus.write(ham, spam, messages, folder)
        for name, listed in (*paths.items(), ("all", paths["ham"] + paths["spam"])):
            (folder / f"{name}.list").write_text("".join(f"{path}\n" for path in listed))

    def spamnb(self, *words: str | Path) -> Command:
        return [SPAMNB, *words, "--model", self.model]

    def train(self, memory: bool = False) -> Measured:
        self.model.unlink(missing_ok=True)
        return run(self.spamnb("train", self.folder / "ham", self.folder / "spam"), memory=memory)

    def classify(self, memory: bool = False) -> Measured:
        return run(self.spamnb("classify", self.folder / "ham", self.folder / "spam"), memory=memory)

    def bogofilter(self, flag: str, listing: str, memory: bool = False) -> Measured:
        command = ["bogofilter", "-C", "-d", self.folder / "words", flag, "-b"]
        return run(command, self.folder / f"{listing}.list", ok=(0, 1, 2), memory=memory)

    def train_bogofilter(self, memory: bool = False) -> Measured:
        shutil.rmtree(self.folder / "words", ignore_errors=True)
        ham, spam = self.bogofilter("-n", "ham", memory), self.bogofilter("-s", "spam", memory)
        return Measured(ham.seconds + spam.seconds, max(ham.megabytes, spam.megabytes))

    def describe(self) -> str:
        facts = json.loads(subprocess.check_output(self.spamnb("info", "--format", "json")))
        messages, megabytes = facts["ham"] + facts["spam"], facts["bytes"] / 1e6
        return f"{messages:,} distinct messages, {facts['features']:,} features, {megabytes:.0f} MB"


def timed(command: Command, stdin: Path | None = None) -> Callable[[], float]:
    return lambda: run(command, stdin).seconds


def in_bulk(small: Mail, large: Mail, rounds: int) -> None:
    times = medians(
        rounds,
        {
            "train": lambda: large.train().seconds,
            "bogofilter train": lambda: large.train_bogofilter().seconds,
            "small train": lambda: small.train().seconds,
            "classify": lambda: large.classify().seconds,
            "bogofilter classify": lambda: large.bogofilter("-T", "all").seconds,
            "small classify": lambda: small.classify().seconds,
        },
    )
    print(f"large model: {large.describe()}\nsmall model: {small.describe()}")
    for work in ("train", "classify"):
        compare(f"{work}, {large.messages:,} messages", times[work], "bogofilter", times[f"bogofilter {work}"])
        compare(f"{work}, ten times the messages", times[work], f"{small.messages:,} messages", times[f"small {work}"])
    for work, ours, theirs in (
        ("train", large.train(True), large.train_bogofilter(True)),
        ("classify", large.classify(True), large.bogofilter("-T", "all", True)),
    ):
        print(f"peak memory of {work}, all processes: {ours.megabytes:.0f} MB (bogofilter: {theirs.megabytes:.0f} MB)")


def one_message(small: Mail, large: Mail, rounds: int) -> None:
    times = medians(
        rounds * _QUICK_ROUNDS,
        {
            "click": timed([sys.executable, "-c", "import click"]),
            "help": timed([SPAMNB, "--help"]),
            "numpy": timed([sys.executable, "-c", "import click, numpy"]),
            "small": timed(small.spamnb("filter", "--on-error", "defer"), _MESSAGE),
            "html": timed(small.spamnb("filter", "--on-error", "defer"), _NEWSLETTER),
            "korean": timed(small.spamnb("filter", "--on-error", "defer"), _KOREAN_NEWSLETTER),
            "large": timed(large.spamnb("filter", "--on-error", "defer"), _MESSAGE),
        },
    )
    compare("--help", times["help"], "import click", times["click"])
    compare("cold filter, small model", times["small"], "import click, numpy", times["numpy"])
    compare("the same, an HTML newsletter", times["html"], "import click, numpy", times["numpy"])
    compare("the same, one in Korean", times["korean"], "import click, numpy", times["numpy"])
    compare("cold filter, large model", times["large"], "import click, numpy", times["numpy"])


def main() -> None:
    options = parser(__doc__, 30_000).parse_args()
    require("bogofilter")
    with tempfile.TemporaryDirectory() as work:
        small = Mail(options.ham, options.spam, options.messages // 10, Path(work, "small"))
        large = Mail(options.ham, options.spam, options.messages, Path(work, "large"))
        in_bulk(small, large, options.rounds)
        one_message(small, large, options.rounds)


if __name__ == "__main__":
    main()
