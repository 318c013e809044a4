"""spamnb train"""

from typing import Any

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command
from spamnb.errors import SourceError
from spamnb.sources.request import remember
from spamnb.util.display import counted


@click.command(
    "train",
    cls=Command,
    epilog="""
    spamnb train ham/ spam/
    spamnb train ~/Maildir ~/Maildir/.Junk
    spamnb train --ham Inbox.mbox --ham old.zip --spam Junk.mbox
    spamnb train emails.csv --algorithm bernoulli --features words
    """,
)
@options.labelled_paths
@options.model
@options.settings
@options.table
@options.jobs
@options.scheduler
def train_command(
    labelled: common.LabelledPaths, model: str | None, settings: dict[str, Any], table: dict[str, Any], jobs: int | None
) -> None:
    """Train a new model on ham (wanted mail) and spam.

    HAM and SPAM may each be a folder, a Maildir, an mbox file, an archive or a table such as a CSV
    file. Or give one LABELLED path: a folder that contains ham/ and spam/, or a table with a column
    of labels.

    This replaces the current model, and keeps it as a backup. To add mail to the current model, use
    'spamnb learn'.
    """
    from spamnb.cli.folder_log import FolderLog
    from spamnb.engine import Engine, choose
    from spamnb.text.leaks import LeakFinder

    sources = common.labelled_sources(labelled)
    if not sources:
        raise click.UsageError("name the mail to train on, as in 'spamnb train ham/ spam/'.")
    target, chosen = common.open_engine(model), choose(**settings)
    trained = Engine.in_memory(chosen)
    leaks, folders = LeakFinder(), FolderLog()
    items = leaks.watch(common.with_progress(common.read(sources, table, labelled=True)))
    report = trained.learn_many(folders.watch(items), origin="training", jobs=jobs, is_only_writer=True)
    folders.record_sent(trained)
    folders.tell()
    errors = common.tell_skipped(report)
    ham, spam = trained.admin.sizes()
    if not (ham and spam) and (errors or not (ham or spam)):
        missing = "spam" if ham else "ham" if spam else "message"
        remedy = ". Give two paths (ham, then spam), a folder that contains ham/ and spam/, or a table with labels"
        raise SourceError(f"no {missing} could be read, so no model was saved{'' if errors else remedy}")
    common.say(f"Read {report.read['ham']:,} ham and {report.read['spam']:,} spam")
    if report.repeated:
        common.say(f"Skipped {counted(report.repeated, 'duplicate')}: each message is learned only once")
    common.tell_saved(target.admin.replace_with_training(trained.admin, remember(sources, table)))
    for warning in leaks.warnings() if chosen.features == "mail" else ():
        common.say(warning)
    if folders.has_missed_mail:
        raise SourceError("the model was saved without the mail that could not be read (see above)")
