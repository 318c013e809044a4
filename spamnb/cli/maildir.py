"""spamnb maildir train and spamnb maildir sweep"""

from typing import TYPE_CHECKING, Any

import click

from spamnb.cli.shared import common, mailbox_options, options
from spamnb.cli.shared.base import Command, Group

if TYPE_CHECKING:
    from spamnb.cli.shared.account_runs import Job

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

    Ham is mail that you want. PATH is a Maildir, or a folder that holds INBOX and your other mail
    folders. The newest messages are added to the model, which is created if there is none. The
    recipients of your sent mail become known correspondents. If you run the command again, it
    reads only new mail.
    """
    from spamnb.cli.shared import missed_mail
    from spamnb.cli.shared.account_runs import train

    train(_job(path, folders, model, keeps_history=not dry_run), limit, dry_run=dry_run)
    missed_mail.fail_if_any()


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

    A sweep first learns your corrections: the messages that you have moved into or out of Junk.
    Then it classifies the new mail. It never deletes mail or marks it as read.
    """
    from spamnb.cli.shared import missed_mail
    from spamnb.cli.shared.account_runs import sweep

    sweep(_job(path, folders, model, cutoffs, keeps_history=not flags.no_history), flags, "spamnb maildir train")
    if not flags.watch:
        missed_mail.fail_if_any()


def _job(
    path: str,
    folders: dict[str, Any],
    model: str | None,
    cutoffs: common.CutoffFlags | None = None,
    *,
    keeps_history: bool = False,
) -> "Job":
    """If the Maildir is a saved one, its settings stand in for the flags that were not given."""
    from spamnb.accounts.places import MaildirPlace
    from spamnb.accounts.saved import as_settings, choices_of, overruled, saved_at
    from spamnb.cli.shared.account_runs import Job
    from spamnb.config import Config

    place, config = MaildirPlace(path), Config()
    place.check()
    saved = saved_at(config, place)
    settings = overruled(saved.settings if saved else {}, as_settings(folders))
    model = str(config.model_path(model, settings))
    engine = common.open_engine(model, cutoffs, config=config, keeps_history=keeps_history)
    return Job(place, choices_of(settings), engine, is_saved=saved is not None)
