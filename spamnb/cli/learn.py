"""spamnb learn and spamnb unlearn"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli import common, options
from spamnb.cli.base import Command
from spamnb.display import counted
from spamnb.errors import MissingModelError, SourceError
from spamnb.items import LABELS, Item, Label, Skip
from spamnb.sources.request import Source

if TYPE_CHECKING:
    from spamnb.engine.report import Report


@click.command(
    "learn",
    cls=Command,
    epilog="""
    spamnb learn --spam missed.eml
    spamnb learn --ham < wrongly-junked.eml
    spamnb learn --only-new --spam ~/Maildir/.Junk
    """,
)
@click.argument("paths", nargs=-1, type=options.ANY_PATH, metavar="[PATH]...")
@click.option("--spam", is_flag=True, help="The messages are spam.")
@click.option("--ham", is_flag=True, help="The messages are ham.")
@click.option("--only-new", is_flag=True, help="Leave alone any message that is learned already, whatever its label.")
@options.model
@options.table
def learn_command(
    paths: Sequence[str], spam: bool, ham: bool, only_new: bool, model: str | None, table: dict[str, Any]
) -> None:
    """Add messages to the model, or correct their label.

    A message that is learned already changes nothing, and one with the other label is moved. With
    no PATH, standard input is one message. Starts a model if there is none.
    """
    if spam == ham:
        raise click.UsageError("say what the messages are, with either --spam or --ham.")
    label: Label = "spam" if spam else "ham"
    sources = common.sources_or_stdin(paths, label)
    engine = common.open_engine(model)
    report = engine.learn_many(_read(sources, table, labelled=True), only_new=only_new, jobs=None)
    moved = report.moved[label]
    parts = [f"Learned {counted(report.learned[label], 'new message')} as {label}"]
    parts += [f"moved {moved:,} from {LABELS[label == 'ham']} to {label}"] * bool(moved)
    parts += [f"{report.repeated:,} already learned as {label}"] * bool(report.repeated)
    parts += [f"{report.kept:,} left as {LABELS[label == 'ham']}"] * bool(report.kept)
    _conclude(report, parts, engine.store.name)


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
    engine = common.open_engine(model)
    if not engine.store.exists():
        name = engine.store.name
        raise MissingModelError(f"there is no model at {name}, so nothing to unlearn: name another with --model")
    report = engine.learn_many(_read(common.sources_or_stdin(paths), table, labelled=False), jobs=None)
    parts = [f"Unlearned {counted(report.unlearned, 'message')}"]
    parts += [f"{report.unknown:,} not in the model (never learned), so left alone"] * bool(report.unknown)
    _conclude(report, parts, engine.store.name)


def _read(sources: list[Source], table: dict[str, Any], *, labelled: bool) -> Iterable[Item | Skip]:
    common.require_existing(sources)
    return common.with_progress(common.read(sources, table, labelled=labelled))


def _conclude(report: "Report", parts: list[str], name: str) -> None:
    errors = common.tell_skipped(report)
    if not (errors or report.changes() or report.repeated or report.kept or report.unknown):
        raise SourceError("found no message to read, so the model is unchanged")
    common.say(f"{'; '.join(parts)} ({'saved to' if report.changes() else 'no change to'} {name})")
    if errors:
        click.get_current_context().exit(1)
