"""spamnb maildir train and spamnb maildir sweep"""

from collections.abc import Iterator
from typing import Any

import click

from spamnb.cli.shared import common, mailbox_options, options
from spamnb.cli.shared.base import Command, Group, warn

_path = click.argument("path", type=click.Path(readable=False))


@click.group(
    "maildir",
    cls=Group,
    epilog="""
    spamnb maildir train ~/Maildir
    spamnb maildir sweep ~/Maildir --watch
    """,
)
def maildir_command() -> None:
    """Filter a Maildir, and learn from its folders."""


@maildir_command.command(
    "train",
    cls=Command,
    epilog="""
    spamnb maildir train ~/Maildir
    spamnb maildir train ~/Mail --junk Unwanted --skip-folder 'Lists/*' --dry-run
    """,
)
@_path
@mailbox_options.train_folders
@mailbox_options.limit
@click.option("--dry-run", is_flag=True, help="Show what would be learned, and change nothing.")
@options.model
def train_command(path: str, folders: dict[str, Any], limit: int, dry_run: bool, model: str | None) -> None:
    """Learn spam from Junk, and ham from your other folders.

    PATH is a Maildir, or a folder that holds INBOX and the others side by side. Takes the newest
    messages, and adds to the model, or starts one. Sent mail gives your correspondents. Run again,
    it reads only what is new.
    """
    from spamnb.cli.shared.mailbox_runs import train
    from spamnb.mailboxes.maildir import layout as maildir_layout
    from spamnb.mailboxes.maildir.mailbox import Maildir
    from spamnb.mailboxes.roles import Choices
    from spamnb.mailboxes.state import opened

    layout, engine = maildir_layout.find(path), common.open_engine(model)
    with opened(engine, layout.state_name(), dry_run=dry_run) as state:
        train(Maildir(layout, state), Choices(**folders), state, engine, limit, dry_run=dry_run)


@maildir_command.command(
    "sweep",
    cls=Command,
    epilog="""
    spamnb maildir sweep ~/Maildir --dry-run
    spamnb maildir sweep ~/Maildir --unsure-folder Unsure --watch
    """,
)
@_path
@mailbox_options.sweep_folders
@mailbox_options.sweep
@options.model
@options.cutoffs
def sweep_command(
    path: str,
    folders: dict[str, Any],
    flags: mailbox_options.SweepFlags,
    model: str | None,
    cutoffs: common.CutoffFlags,
) -> None:
    """Move new spam from the inbox to Junk.

    First learns from what you have moved into or out of Junk. Never deletes mail or marks it read.
    """
    from spamnb.cli.shared.mailbox_runs import Sweeper, until_stopped
    from spamnb.mailboxes.maildir import layout as maildir_layout
    from spamnb.mailboxes.maildir.mailbox import Maildir, times_of_change, wait_for_change
    from spamnb.mailboxes.retry import retry_forever
    from spamnb.mailboxes.roles import Choices
    from spamnb.mailboxes.state import opened

    layout, engine = maildir_layout.find(path), common.open_engine(model, cutoffs, keeps_history=not flags.no_history)
    sweeper = Sweeper(engine, Choices(**folders), flags, "spamnb maildir train")

    def sweep(layout: maildir_layout.Layout) -> None:
        with opened(engine, layout.state_name(), dry_run=flags.dry_run) as state:
            sweeper.sweep(Maildir(layout, state), state)

    def sweeps() -> Iterator[None]:
        while True:
            # Folders may have come or gone.
            current = maildir_layout.find(path)
            times = times_of_change(current)
            sweep(current)
            wait_for_change(current, times, flags.interval)
            yield

    if flags.watch:
        with until_stopped():
            retry_forever(sweeps, warn)
    else:
        sweep(layout)
