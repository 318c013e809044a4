"""The options that `imap` and `maildir` share."""

from typing import Any, NamedTuple

import click

from spamnb.cli.shared import options


class SweepFlags(NamedTuple):
    """The values of a sweep's own options."""

    dry_run: bool
    watch: bool
    interval: float
    quiet_learning: bool | None
    quiet_days: float | None
    no_history: bool


def _sweep_flags(**values: Any) -> SweepFlags:
    flags = SweepFlags(**values)
    if flags.dry_run and flags.watch:
        raise click.UsageError(
            "--dry-run cannot be used with --watch, because a dry run remembers nothing between sweeps."
        )
    return flags


_FOLDERS = {
    "junk": click.option(
        "--junk", metavar="FOLDER", help="The Junk folder.  [default: found by its name or the server's mark]"
    ),
    "ham_folders": click.option(
        "--ham-folder",
        "ham_folders",
        metavar="FOLDER",
        multiple=True,
        help="Learn ham only from this folder. May be repeated.  [default: the inbox and all your own folders]",
    ),
    "skip": click.option(
        "--skip-folder",
        "skip",
        metavar="PATTERN",
        multiple=True,
        help="Do not learn from this folder or its subfolders. The wildcards * and ? are allowed. May be repeated, "
        "and adds to the patterns in the settings file.",
    ),
    "sent_folder": click.option(
        "--sent-folder",
        metavar="FOLDER",
        help="The folder of sent mail.  [default: found by its name or the server's mark]",
    ),
}
train_folders = options.bundle(
    "folders",
    dict,
    **_FOLDERS,
    unsure_folder=click.option(
        "--unsure-folder", metavar="FOLDER", help="The folder of unsure mail, which is not used for training."
    ),
    trust_folders=click.option(
        "--trust-folders", is_flag=True, help="Also learn the messages that seem to be in the wrong folder."
    ),
)
sweep_folders = options.bundle(
    "folders",
    dict,
    **_FOLDERS,
    unsure_folder=click.option(
        "--unsure-folder",
        metavar="FOLDER",
        help="Move unsure mail to this folder, which is created if necessary.  [default: leave it in the inbox]",
    ),
)
limit = click.option(
    "--limit",
    type=click.IntRange(1),
    default=5_000,
    metavar="N",
    show_default=True,
    help="Learn at most N ham and N spam, taken evenly from the folders.",
)
sweep = options.bundle(
    "flags",
    _sweep_flags,
    dry_run=click.option("--dry-run", is_flag=True, help="Show what would be learned and moved, and change nothing."),
    watch=click.option("--watch", is_flag=True, help="Keep running, and sweep again when new mail arrives."),
    interval=click.option(
        "--interval",
        type=options.Number(0.1, 1_500),
        default=60,
        metavar="SECONDS",
        show_default=True,
        help="With --watch, sweep at least this often.",
    ),
    quiet_learning=click.option(
        "--quiet-learning/--no-quiet-learning",
        default=None,
        help="Also learn mail that you read and keep as ham, and mail that stays in Junk as spam.  [default: no]",
    ),
    quiet_days=click.option(
        "--quiet-days",
        type=options.Number(0),
        metavar="DAYS",
        help="How long --quiet-learning waits before it learns a message.  [default: 7]",
    ),
    no_history=click.option("--no-history", is_flag=True, help="Do not record anything in the history."),
)
