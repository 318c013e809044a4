"""spamnb learn and spamnb unlearn"""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli.shared import common, options, site
from spamnb.cli.shared.base import Command, warn
from spamnb.errors import MissingModelError, SourceError, SpamnbError
from spamnb.items import LABELS, Envelope, Item, Label, Skip
from spamnb.sources.request import UNLABELLED, Source
from spamnb.util.display import counted

if TYPE_CHECKING:
    from spamnb.engine import Engine, Report

_OTHER = {"ham": "spam", "spam": "ham"}
_MOST_NAMED = 3
_SAY_WHICH = (
    "say what the messages are, with either --spam or --ham. "
    "Or give a table with labels, or a folder that contains ham/ and spam/."
)


@click.command(
    "learn",
    cls=Command,
    epilog="""
    spamnb learn --spam missed.eml
    spamnb learn --ham < wrongly-junked.eml
    spamnb learn --ham --id 3fa9c1d2
    spamnb learn --only-new --spam ~/Maildir/.Junk
    spamnb learn --spam --forwarded --user ada@example.org < report.eml
    spamnb learn labelled.csv
    find Junk -type f -print0 | spamnb learn --spam --files-from -
    """,
)
@click.argument("paths", nargs=-1, type=options.ANY_PATH, metavar="[PATH]...")
@click.option("--spam", is_flag=True, help="The messages are spam.")
@click.option("--ham", is_flag=True, help="The messages are ham (wanted mail).")
@click.option(
    "--id",
    "ids",
    multiple=True,
    metavar="ID",
    help="Learn the message that has this ID in 'spamnb history', and move it to the right folder of its account. "
    "Unsure mail is then classified again, and may be moved too. Repeatable.",
)
@click.option("--only-new", is_flag=True, help="Skip messages that were already learned, even with the other label.")
@click.option(
    "--forwarded",
    is_flag=True,
    help="Learn the messages that were forwarded as attachments, not the mail that carries them. "
    "Exit with 65 if a mail has no attached message that can be read.",
)
@click.option("--history", is_flag=True, help="Record this training for 'spamnb history' and 'spamnb stats'.")
@options.files_from
@options.model
@options.user
@options.table
def learn_command(
    paths: Sequence[str],
    spam: bool,
    ham: bool,
    ids: Sequence[str],
    only_new: bool,
    forwarded: bool,
    history: bool,
    files_from: str | None,
    model: str | None,
    user: str | None,
    table: dict[str, Any],
) -> None:
    """Add messages to the model, or correct a mistake.

    Say what the messages are with --spam or --ham. Without either flag, PATH must be a table with
    labels, or a folder that contains ham/ and spam/. With no PATH, it reads one message from standard
    input. If there is no model yet, it starts one.

    Each message is learned only once. If it was learned with the other label, the label is
    corrected. From then on, that message always gets the label that you gave it.

    If you learn a message as ham after spamnb classified it as spam or unsure, later mail from its
    sender is protected too. 'spamnb allow' lists these rescued senders.
    """
    if (spam and ham) or (not (spam or ham or paths or files_from) and os.isatty(0)):
        raise click.UsageError(_SAY_WHICH)
    label: Label | None = "spam" if spam else "ham" if ham else None
    if ids:
        if paths or files_from or only_new or forwarded or user is not None or label is None:
            raise click.UsageError(
                "--id takes either --spam or --ham, and no PATH, --files-from, --only-new, --forwarded or --user."
            )
        _learn_by_id(ids, label, model)
        return
    from spamnb.sources import reports

    user, of_site = site.for_user(user)
    engine = open_for_lessons(model, (), **{"keeps_history": history} | of_site)
    if (items := _read(paths, files_from, table, label, labelled=True)) is None:
        return
    items = reports.attached_messages(items) if forwarded else reports.warning_of_reports(items, warn)
    report = engine.learn_many(items, envelope=Envelope(user, via="learn"), only_new=only_new, jobs=None)
    if label is None and not report.read and all(skip.reason == UNLABELLED for skip in report.skipped):
        raise click.UsageError(_SAY_WHICH)
    _conclude(report, _learned(report, label), engine.admin.name(user), os.EX_DATAERR if forwarded else 1)


@click.command(
    "unlearn",
    cls=Command,
    epilog="""
    spamnb unlearn private.eml
    spamnb unlearn < private.eml
    """,
)
@click.argument("paths", nargs=-1, type=options.ANY_PATH, metavar="[PATH]...")
@options.files_from
@click.option("--forwarded", is_flag=True, help="Unlearn the messages that were forwarded as attachments.")
@options.model
@options.user
@options.table
def unlearn_command(
    paths: Sequence[str],
    files_from: str | None,
    forwarded: bool,
    model: str | None,
    user: str | None,
    table: dict[str, Any],
) -> None:
    """Remove messages from the model's training.

    A message that was never learned changes nothing. With no PATH, it reads one message from
    standard input.
    """
    from spamnb.sources import reports

    user, of_site = site.for_user(user)
    engine = common.open_engine(model, **of_site)
    name = engine.admin.name(user)
    if not engine.admin.exists(user):
        remedy = "'spamnb users' lists the users" if user else "name another with --model"
        raise MissingModelError(f"there is no model at {name}, so there is nothing to unlearn: {remedy}")
    if (items := _read(paths, files_from, table, None, labelled=False)) is None:
        return
    report = engine.learn_many(
        reports.attached_messages(items) if forwarded else items, envelope=Envelope(user, via="learn"), jobs=None
    )
    parts = [f"Unlearned {counted(report.unlearned, 'message')}"]
    if report.unknown:
        parts.append(f"{report.unknown:,} not in the model (never learned), so left alone")
    _conclude(report, parts, name)


def open_for_lessons(model: str | None, cutoffs: common.CutoffFlags, **options: Any) -> "Engine":
    """Open an engine with the thresholds and lists, which tell whether ham was junked.

    If they are not valid, warn and go on without them, so that the training is not lost.
    """
    try:
        return common.open_engine(model, cutoffs, **options)
    except SpamnbError as error:
        engine = common.open_engine(model, **options)
        warn(f"warning: {error}")
        return engine


def _learn_by_id(starts: Sequence[str], label: Label, model: str | None) -> None:
    from spamnb.accounts.desk import Desk
    from spamnb.config import Config

    desk = Desk(Config(), via="learn", model=model, base=click.get_current_context().meta.get("base"))
    ids = list(dict.fromkeys(map(desk.find, starts)))
    labelled = desk.label(ids, label)
    for entry in desk.entries(labelled.done):
        common.say(f"Learned as {label}, and now in {entry.folder or 'no folder'}: {entry.sender}  {entry.subject}")
    if labelled.settled:
        common.say(f"As a result, spamnb is now sure about {counted(labelled.settled, 'other unsure message')}")
    for entry in desk.entries(labelled.junked):
        common.say(f"Now judged spam, and moved to {entry.folder}: {entry.id[:8]}  {entry.sender}  {entry.subject}")
    for note in labelled.notes:
        warn(note)
    if labelled.has_failed or len(labelled.done) < len(ids):
        click.get_current_context().exit(1)


def _read(
    paths: Sequence[str], files_from: str | None, table: dict[str, Any], label: Label | None, *, labelled: bool
) -> Iterable[Item | Skip] | None:
    common.require_existing(map(Source, paths))
    if (items := common.read_given(paths, files_from, table, label, labelled=labelled)) is None:
        common.say("No file is listed, so the model is unchanged")
        return None
    return common.with_progress(items)


def _learned(report: "Report", label: Label | None) -> list[str]:
    """Describe what was learned, in phrases to be joined. `label` is None if the messages had their own labels."""
    first = label or "ham"
    parts = [f"Learned {counted(report.learned[first], 'new message')} as {first}"]
    if label is None:
        parts[0] += f" and {report.learned['spam']:,} as spam"
    moved = [f"{counted(report.moved[to], 'message')} from {_OTHER[to]} to {to}" for to in LABELS if report.moved[to]]
    if moved and report.learned.total():
        parts.append(f"changed {' and '.join(moved)}")
    elif moved:
        parts = [f"Changed {' and '.join(moved)}"]
    if report.repeated:
        parts.append(f"{report.repeated:,} already learned" + (f" as {label}" if label else ""))
    if report.kept:
        parts.append(f"{report.kept:,} left as {_OTHER[label] if label else 'they were'}")
    return parts


def _conclude(report: "Report", parts: list[str], name: str, failure_code: int = 1) -> None:
    errors = common.tell_skipped(report)
    if not (errors or report.changes() or report.repeated or report.kept or report.unknown):
        raise SourceError("found no message to read, so the model is unchanged")
    common.say(f"{'; '.join(parts)} ({'saved to' if report.has_saved() else 'no change to'} {name})")
    for state, senders, hint in (
        ("Now protected", report.protected, " (their later mail normally stays out of Junk; see 'spamnb allow')"),
        ("No longer protected", report.unprotected, ""),
    ):
        if senders:
            more = f", and {len(senders) - _MOST_NAMED:,} more" if len(senders) > _MOST_NAMED else ""
            common.say(f"{state}: {', '.join(map(str, senders[:_MOST_NAMED]))}{more}{hint}")
    if report.site_lessons:
        common.say("Enough users have reported this spam, so copies now go to Junk for everyone: see 'spamnb reports'")
    if errors:
        click.get_current_context().exit(failure_code)
