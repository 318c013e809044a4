"""Steps that several commands share: opening the model, reading the given mail, and reporting what happened."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

import click

from spamnb.cli.shared.base import warn
from spamnb.errors import SourceError
from spamnb.items import Item, Label, Skip
from spamnb.sources.request import STDIN, Source, TableOptions
from spamnb.util.display import bar, counted, printable

if TYPE_CHECKING:
    from spamnb.config import Config
    from spamnb.engine import Engine, Report, Saved

T = TypeVar("T")
CutoffFlags = tuple[float | None, ...]
"""The ham cut-off, the spam cut-off and perhaps the false-positive rate; None where no flag gave one."""
LabelledPaths = tuple[Sequence[str], Sequence[str], Sequence[str]]
"""The arguments, then each --ham, then each --spam."""

_PROGRESS_SECONDS = 0.25
_BAR_WIDTH = 24
_MOST_LISTED = 50


def open_engine(model: str | None, cutoffs: CutoffFlags | None = None, **options: Any) -> "Engine":
    """The engine that the flags, the environment and the settings file name. The options are `engine_opener`'s."""
    return engine_opener(model, cutoffs, **options)()


def engine_opener(
    model: str | None,
    cutoffs: CutoffFlags | None = None,
    *,
    config: "Config | None" = None,
    keeps_history: bool = False,
    **options: Any,
) -> Callable[[], "Engine"]:
    """Read the settings, and return what opens an engine with them.

    Only verdicts need `cutoffs`. With `keeps_history`, the engine keeps one. Other options go to `Engine.open`.
    """
    from spamnb.config import Config
    from spamnb.engine import Engine
    from spamnb.history import HistorySettings

    config = config or Config()
    context = click.get_current_context(silent=True)
    chosen: dict[str, Any] = {"warn": lambda text: warn(f"warning: {text}")}
    if cutoffs is not None:
        chosen |= {"cutoffs": config.cutoffs(*cutoffs), "lists": config.lists()}
    if keeps_history:
        chosen["history"] = HistorySettings(config.history_days(), is_chosen=config.sets("history_days"))
    base = config.base_path(context.meta.get("base") if context else None)
    return partial(Engine.open, config.model_path(model), base=base, **chosen | options)


def mention_other_models(model: str | None) -> None:
    """If no model was named, say which saved accounts the default one leaves out."""
    from spamnb.config import Config, is_url

    config = Config()
    accounts = {} if model else config.accounts("imap") | config.accounts("maildir")
    for name, settings in accounts.items():
        if (own := config.model_path(None, settings)) != config.model_path(None):
            # A URL may hold a password.
            shown = "URL" if is_url(own) else own
            warn(f"The account '{name}' has a model of its own. To see it, give --model {shown}")


def tell_saved(saved: "Saved") -> None:
    """Print where a model was saved, which backups were kept, and any warnings about it."""
    ham, spam = saved.sizes
    say(f"Saved the model of {ham:,} ham and {spam:,} spam to {saved.name}")
    kinds = "The model it replaces", "An older backup, which has different training,"
    for backup, what in zip(saved.backups, kinds, strict=False):
        say(f"{what} is kept as {backup}")
    if saved.dropped and saved.backups:
        later = f" ({saved.dropped_lessons:,} added after its first training)" if saved.dropped_lessons else ""
        warn(
            f"warning: the new model drops {counted(saved.dropped, 'message')} that the old model had learned{later}. "
            f"To keep that training, restore {saved.backups[0]} and add the new mail with 'spamnb learn --only-new'"
        )
    for loss in saved.losses:
        warn(f"warning: {loss}")
    for line in saved.outlook:
        say(line)
    if saved.reason_to_abstain:
        warn(f"warning: every verdict will be 'unsure' for now: {saved.reason_to_abstain}")


def say(text: str) -> None:
    """Print a line with its control characters escaped."""
    print(printable(text))


def sources_or_stdin(paths: Sequence[str], label: Label | None = None) -> list[Source]:
    """Return the paths as sources, or standard input if there are none."""
    if not paths and os.isatty(0):
        warn("reading one message from the terminal; end it with Ctrl-D")
    return [Source(path, label) for path in paths or [STDIN]]


def labelled_sources(labelled: LabelledPaths) -> list[Source]:
    """Turn the arguments, --ham and --spam into sources, and refuse a combination that makes no sense."""
    paths, ham, spam = labelled
    if len(paths) > 2 or (paths and (ham or spam)):
        raise click.UsageError(
            "give two paths (ham, then spam), or one labelled folder or table. "
            "For more paths, put --ham or --spam before each of them."
        )
    if len(paths) == 2:
        paths, ham, spam = (), paths[:1], paths[1:]
    sources = [*map(Source, paths), *(Source(path, "ham") for path in ham), *(Source(path, "spam") for path in spam)]
    require_existing(sources)
    if both := set(map(os.path.realpath, ham)) & set(map(os.path.realpath, spam)):
        raise click.UsageError(f"{min(both)} is given as both ham and spam.")
    _warn_if_swapped(sources)
    return sources


def require_existing(sources: Iterable[Source]) -> None:
    """Raise SourceError if a source's path does not exist."""
    for source in sources:
        if source.path != STDIN and not os.path.exists(source.path):
            raise SourceError(f"{source.path} does not exist: check the path")


def _warn_if_swapped(sources: Iterable[Source]) -> None:
    from spamnb.sources.names import suggested_label

    for path, label in sources:
        suggested = suggested_label(os.path.basename(os.path.abspath(path)))
        if label and suggested not in (None, label):
            warn(f"warning: {path} is given as {label}, but its name suggests {suggested}. Are the paths swapped?")


def read(sources: Sequence[Source], table: dict[str, Any], *, labelled: bool) -> Iterator[Item | Skip]:
    """Read the messages of the sources, with the table options from the command line."""
    from spamnb.sources import reader

    return reader.read(sources, TableOptions(**table), labelled=labelled, warn=warn)


def read_given(
    paths: Sequence[str], listing: str | None, table: dict[str, Any], label: Label | None = None, *, labelled: bool
) -> Iterator[Item | Skip] | None:
    """Read the messages from the paths, from the files that `listing` names, or else from standard input.

    Return None if only an empty listing was given, as from a search that found nothing.
    """
    if listing is None:
        return read(sources_or_stdin(paths, label), table, labelled=labelled)
    from spamnb.sources.pipes import listed

    if listing == STDIN and STDIN in paths:
        raise click.UsageError("standard input cannot be both a message and the list for --files-from.")
    sources, skips = listed(listing, label)
    if not (paths or sources or skips):
        return None
    return chain(skips, read([*(Source(path, label) for path in paths), *sources], table, labelled=labelled))


def with_progress(things: Iterable[T], doing: str = "Reading", total: int = 0) -> Iterator[T]:
    """Yield the things, and show a running count on a terminal if they take long. With their `total`, show a bar."""
    if not os.isatty(2):
        yield from things
        return
    due = 0 if total else time.monotonic() + _PROGRESS_SECONDS
    try:
        for number, thing in enumerate(things, 1):
            if time.monotonic() > due:
                due = time.monotonic() + _PROGRESS_SECONDS
                print(f"\x1b[K{_progress(doing, number, total)}", end="\r", file=sys.stderr, flush=True)
            yield thing
    finally:
        print("\x1b[K", end="", file=sys.stderr, flush=True)


def _progress(doing: str, number: int, total: int) -> str:
    if not total:
        return f"{printable(doing)}: {counted(number, 'message')}"
    return f"[{bar(min(number / total, 1), _BAR_WIDTH, '#')}] {number:,} of {total:,}  {printable(doing)[:30]}"


class SkipLog:
    """Prints each unreadable message at once, and counts those that were left out on purpose."""

    def __init__(self) -> None:
        self.errors = 0
        self._left_out: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, skip: Skip) -> None:
        """Print the skip if it is an error, and count it."""
        if skip.is_error:
            self.errors += 1
            warn(f"{skip.source}: {skip.reason}")
        else:
            self._left_out[skip.reason] += 1
            self._examples.setdefault(skip.reason, skip.source)

    def summary(self) -> list[str]:
        """Return a line for each reason that messages were skipped."""
        lines = [
            f"Skipped {number:,}: {reason} ({self._examples[reason]}{', ...' if number > 1 else ''})"
            for reason, number in self._left_out.items()
        ]
        if self.errors:
            lines.append(f"Skipped {self.errors:,}: could not be read (see above)")
        return lines


def tell_skipped(report: "Report") -> int:
    """Print the messages that were skipped or had both labels. Returns the number that could not be read."""
    log = SkipLog()
    for skip in sorted(report.skipped, key=lambda skip: not skip.is_error):
        log.add(skip)
    for line in log.summary():
        say(line)
    for ham, spam in report.both_labels[:_MOST_LISTED]:
        warn(f"warning: the same message was given with both labels, and is learned as ham: {ham} and {spam}")
    if report.both_labels:
        say(f"Found {counted(len(report.both_labels), 'message')} with both labels (ham and spam), and chose ham")
    return log.errors
