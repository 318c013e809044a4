"""spamnb learn and spamnb unlearn"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli import common, options
from spamnb.cli.base import Command
from spamnb.display import counted
from spamnb.errors import MissingModelError, SourceError
from spamnb.items import LABELS, Item, Label, Skip
from spamnb.sources.request import STDIN, Source

if TYPE_CHECKING:
    from spamnb.model.teaching import Report


@click.command(
    "learn",
    cls=Command,
    epilog="""
    spamnb learn --spam missed.eml
    spamnb learn --ham < wrongly-junked.eml
    spamnb learn --spam ~/Maildir/.Junk
    """,
)
@click.argument("paths", nargs=-1, type=options.ANY_PATH, metavar="[PATH]...")
@click.option("--spam", is_flag=True, help="The messages are spam.")
@click.option("--ham", is_flag=True, help="The messages are ham.")
@options.model
@options.table
def learn_command(paths: Sequence[str], spam: bool, ham: bool, model: str | None, table: dict[str, Any]) -> None:
    """Add messages to the model, or correct their label.

    A message that is learned already changes nothing, and one with the other label is moved. With
    no PATH, standard input is one message. Starts a model if there is none.
    """
    if spam == ham:
        raise click.UsageError("say what the messages are, with either --spam or --ham.")
    label: Label = "spam" if spam else "ham"
    sources = common.sources_or_stdin(paths, label)
    path = common.model_path(model)
    report = _teach(path, _read(sources, table, labelled=True))
    moved = report.moved[label]
    parts = [f"Learned {counted(report.learned[label], 'new message')} as {label}"]
    parts += [f"moved {moved:,} from {LABELS[label == 'ham']} to {label}"] * bool(moved)
    parts += [f"{report.repeated:,} already learned as {label}"] * bool(report.repeated)
    _conclude(report, parts, path)


@click.command(
    "unlearn",
    cls=Command,
    epilog="""
    spamnb unlearn private.eml
    spamnb unlearn < private.eml
    """,
)
@click.argument("paths", nargs=-1, type=options.ANY_PATH, metavar="[PATH]...")
@options.model
@options.table
def unlearn_command(paths: Sequence[str], model: str | None, table: dict[str, Any]) -> None:
    """Take messages out of the model, as if never learned.

    A message that is not in the model changes nothing. With no PATH, standard input is one message.
    """
    path = common.model_path(model)
    if not path.exists():
        raise MissingModelError(f"there is no model at {path}, so nothing to unlearn: name another with --model")
    report = _teach(path, _read(common.sources_or_stdin(paths), table, labelled=False))
    parts = [f"Unlearned {counted(report.unlearned, 'message')}"]
    parts += [f"{report.unknown:,} not in the model (never learned), so left alone"] * bool(report.unknown)
    _conclude(report, parts, path)


def _read(sources: list[Source], table: dict[str, Any], *, labelled: bool) -> Iterable[Item | Skip]:
    common.require_existing(sources)
    items = common.read(sources, table, labelled=labelled)
    # A slow pipe must not keep other writers waiting for the lock.
    return list(items) if sources[0].path == STDIN else common.with_progress(items)


def _teach(path: Path, items: Iterable[Item | Skip]) -> "Report":
    from spamnb.classifier import Classifier
    from spamnb.parallel import keep_freed_memory

    # The save can then reuse the memory of the counts that it replaces.
    keep_freed_memory()
    with Classifier.edit(path) as classifier:
        return classifier.teach(items, jobs=None)


def _conclude(report: "Report", parts: list[str], path: Path) -> None:
    errors = common.tell_skipped(report)
    if not (errors or report.changes() or report.repeated or report.unknown):
        raise SourceError("found no message to read, so the model is unchanged")
    common.say(f"{'; '.join(parts)} ({'saved to' if report.changes() else 'no change to'} {path})")
    if errors:
        click.get_current_context().exit(1)
