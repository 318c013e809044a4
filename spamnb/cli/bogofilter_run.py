"""spamnb-bogofilter: bogofilter's output and exit codes, over spamnb's engine."""

import io
import os
import sys
import syslog
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import IO, TYPE_CHECKING, NamedTuple

from spamnb import __version__, limits
from spamnb.cli.filter import pass_through
from spamnb.cli.shared.base import ERROR_EXIT, EXIT_CODES, warn
from spamnb.cli.shared.common import CutoffFlags, open_engine
from spamnb.config import Config
from spamnb.errors import LimitError, SourceError, describe
from spamnb.items import Item, Label, Skip
from spamnb.mail.email import Email
from spamnb.mail.stamp import stamp
from spamnb.sources import mbox, reader, stored
from spamnb.sources.request import STDIN, Source, TableOptions
from spamnb.sources.streams import CHUNK_BYTES, open_standard_input, read_message, resumed
from spamnb.util.display import printable
from spamnb.verdict import TEST_SPAM, Verdict

if TYPE_CHECKING:
    from spamnb.engine import Engine

_HEADER = "X-Bogosity"


class Flags(NamedTuple):
    """The values of bogofilter's command-line flags."""

    learns: Label | None
    unlearns: Label | None
    update: bool
    passthrough: bool
    ham_true: bool
    terse: bool
    fixed: int
    verbosity: int
    input_file: str | None
    is_mbox: bool
    reads_names: bool
    takes_names: bool
    names: Sequence[str]
    folder: str | None
    cutoffs: CutoffFlags
    use_syslog: bool
    no_config_file: bool


class Run:
    """One run of spamnb-bogofilter."""

    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._registers = bool(flags.learns or flags.unlearns)
        self._has_failed = False
        self._last_code = 0

    def exit_code(self) -> int:
        """Judge or learn the messages as the flags ask, and return the exit code that bogofilter would."""
        flags = self._flags
        if flags.reads_names or flags.takes_names:
            self._process(self._named_messages())
        else:
            with open(flags.input_file, "rb") if flags.input_file else open_standard_input() as stream:
                if flags.passthrough:
                    self._pass_through(stream)
                else:
                    self._process(self._messages(STDIN, stream))
        if self._has_failed:
            return ERROR_EXIT
        return 0 if flags.ham_true else self._last_code

    @cached_property
    def _engine(self) -> "Engine":
        flags = self._flags
        model = os.path.join(flags.folder, "spamnb.joblib") if flags.folder else None
        config = Config(reads_file=not flags.no_config_file)
        if not self._registers:
            return open_engine(model, flags.cutoffs, config=config)
        from spamnb.cli.learn import open_for_lessons

        return open_for_lessons(model, flags.cutoffs, config=config)

    def _named_messages(self) -> Iterator[Item]:
        for name in self._flags.names if self._flags.takes_names else _names_on_standard_input():
            if os.path.isdir(name):
                for item in reader.read([Source(name, self._flags.learns)], TableOptions(input="mail"), labelled=False):
                    if isinstance(item, Item):
                        yield item
                    elif item.is_error:
                        self._fail(item)
                continue
            try:
                with open(name, "rb") as stream:
                    yield from self._messages(name, stream)
            except (OSError, LimitError, SourceError) as error:
                self._fail(Skip(name, getattr(error, "strerror", None) or str(error)))

    def _messages(self, name: str, stream: IO[bytes]) -> Iterator[Item]:
        stream = resumed(*stored.unpacked(stream))
        head = stream.read(CHUNK_BYTES)
        # As in bogofilter, an mbox is learned a message at a time even without -M.
        if not ((self._flags.is_mbox or self._registers) and mbox.is_mbox(head)):
            yield Item(name, read_message(head, stream))
            return
        for raw in mbox.split(head, stream):
            if raw is None:
                self._fail(Skip(name, limits.MESSAGE_TOO_LARGE))
            else:
                yield Item(name, raw)

    def _process(self, messages: Iterable[Item]) -> None:
        if self._registers:
            self._register(messages)
            return
        flags = self._flags
        for name, raw, _ in messages:
            try:
                verdict = self._judge(raw)
            except LimitError as error:
                self._fail(Skip(name, str(error)))
                continue
            if flags.fixed or flags.terse or flags.verbosity:
                is_named = (flags.reads_names or flags.takes_names) and (flags.fixed or flags.verbosity)
                self._reply(name if is_named else None, self._line(verdict))

    def _pass_through(self, stream: IO[bytes]) -> None:
        def edit(raw: bytes) -> bytes:
            if self._registers:
                self._register(self._messages(STDIN, io.BytesIO(raw)))
                return raw
            return stamp(raw, [(_HEADER, _header_value(self._judge(raw)))], last=True)

        head = stream.read(CHUNK_BYTES)
        streams: Iterable[IO[bytes]] = [resumed(head, stream)]
        if self._flags.is_mbox and not self._registers and mbox.is_mbox(head):
            streams = (io.BytesIO(raw or b"") for raw in mbox.split(head, stream, most_bytes=sys.maxsize))
        for message in streams:
            if failure := pass_through(message, edit, lambda raw: stamp(raw, [], remove=[_HEADER])):
                self._fail(Skip(STDIN, describe(failure)))

    def _judge(self, raw: bytes) -> Verdict:
        verdict = self._engine.classify(raw)
        self._last_code = EXIT_CODES[verdict.label]
        self._syslog(f"{_HEADER}: {_header_value(verdict)}")
        if self._flags.update and verdict.label != "unsure" and verdict.reason != TEST_SPAM:
            # The filter's own verdict overrules no label.
            item = Item(STDIN, raw, "spam" if verdict.label == "spam" else "ham")
            self._engine.learn_many([item], origin="automatic", only_new=True)
        return verdict

    def _register(self, messages: Iterable[Item]) -> None:
        if not self._flags.learns:
            messages = (item for item in messages if self._label_of(item) == self._flags.unlearns)
        report = self._engine.learn_many(item._replace(label=self._flags.learns) for item in messages)
        for skip in report.skipped:
            if skip.is_error:
                self._fail(skip)
        read = report.read.total()
        summary = f"# {report.features} words, {read} {'message' if read == 1 else 'messages'}"
        self._syslog(summary)
        if self._flags.verbosity:
            print(summary, file=sys.stderr)

    def _label_of(self, item: Item) -> Label | None:
        entry = self._engine.learned_as([Email(item.raw).digest])
        return entry.label if entry else None

    def _line(self, verdict: Verdict) -> str:
        letter, probability = verdict.label[0].upper(), verdict.probability
        if self._flags.fixed:
            return f"{letter} {probability:g}" if self._flags.fixed == 1 else f"{probability:.16f}"
        return f"{letter} {probability:f}" if self._flags.terse else f"{_HEADER}: {_header_value(verdict)}"

    def _reply(self, name: str | None, line: str) -> None:
        # Claws Mail takes one read() for one whole reply, and compares the name with its own.
        shown = b"" if name is None else os.fsencode(printable(name) if os.isatty(1) else name) + b" "
        sys.stdout.buffer.write(shown + line.encode() + b"\n")
        sys.stdout.buffer.flush()

    def _fail(self, skip: Skip) -> None:
        self._has_failed = True
        warn(skip.reason if skip.source == STDIN else f"{skip.source}: {skip.reason}")
        if self._flags.reads_names and self._flags.fixed and not self._registers:
            # Claws Mail would wait for ever for a reply.
            self._reply(skip.source, self._line(Verdict("unsure", 0.5, 0.0)))

    def _syslog(self, text: str) -> None:
        if self._flags.use_syslog:
            syslog.openlog("spamnb-bogofilter", syslog.LOG_PID, syslog.LOG_MAIL)
            syslog.syslog(text)


def _names_on_standard_input() -> Iterator[str]:
    with open_standard_input() as lines:
        yield from (os.fsdecode(line.rstrip(b"\r\n")) for line in lines if line.strip())


def _header_value(verdict: Verdict) -> str:
    # KMail takes "spam" as a word, anywhere in the header, for a spam verdict: so the version is only a number.
    return f"{verdict.label.title()}, tests=bogofilter, spamicity={verdict.probability:f}, version={__version__}"
