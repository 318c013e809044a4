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
        raise click.UsageError("--dry-run remembers nothing, so it cannot --watch.")
    return flags


_FOLDERS = {
    "junk": click.option("--junk", metavar="FOLDER", help="The Junk folder.  [default: the one marked or named so]"),
    "ham_folders": click.option(
        "--ham-folder",
        "ham_folders",
        metavar="FOLDER",
        multiple=True,
        help="Only these are ham. May be repeated.  [default: all your own]",
    ),
    "skip": click.option(
        "--skip-folder",
        "skip",
        metavar="PATTERN",
        multiple=True,
        help="Learn nothing from it, or from those under it. Takes * and ?. Repeatable; adds to those saved.",
    ),
    "sent_folder": click.option("--sent-folder", metavar="FOLDER", help="[default: those marked or named so]"),
}
train_folders = options.bundle(
    "folders",
    dict,
    **_FOLDERS,
    unsure_folder=click.option("--unsure-folder", metavar="FOLDER", help="It holds unsure mail, and so is not ham."),
    trust_folders=click.option("--trust-folders", is_flag=True, help="Learn even the messages that look misfiled."),
)
sweep_folders = options.bundle(
    "folders",
    dict,
    **_FOLDERS,
    unsure_folder=click.option(
        "--unsure-folder",
        metavar="FOLDER",
        help="Move unsure mail here; it is created if need be.  [default: leave it]",
    ),
)
limit = click.option(
    "--limit",
    type=click.IntRange(1),
    default=5_000,
    metavar="N",
    show_default=True,
    help="The most ham, and the most spam, spread over the folders.",
)
sweep = options.bundle(
    "flags",
    _sweep_flags,
    dry_run=click.option("--dry-run", is_flag=True, help="Show the plan and change nothing."),
    watch=click.option("--watch", is_flag=True, help="Keep sweeping."),
    interval=click.option(
        "--interval",
        type=options.Number(0.1, 1_500),
        default=60,
        metavar="SECONDS",
        show_default=True,
        help="The longest wait between sweeps.",
    ),
    quiet_learning=click.option(
        "--quiet-learning/--no-quiet-learning",
        default=None,
        help="Also learn from the mail that you leave alone.  [default: no]",
    ),
    quiet_days=click.option(
        "--quiet-days", type=options.Number(0), metavar="DAYS", help="How long it must be left.  [default: 7]"
    ),
    no_history=click.option("--no-history", is_flag=True, help="Record nothing for 'spamnb history'."),
)
