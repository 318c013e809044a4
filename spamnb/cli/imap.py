"""spamnb imap train and spamnb imap sweep"""

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli.shared import common, imap_options, mailbox_options, options
from spamnb.cli.shared.base import Command, Group
from spamnb.errors import SpamnbError

if TYPE_CHECKING:
    from spamnb.cli.shared.account_runs import Job
    from spamnb.mailboxes.imap.account import Account

_account = click.option("--account", metavar="NAME", help="Use this account from the settings file.")


@click.group(
    "imap",
    cls=Group,
    epilog="""
    spamnb imap train --host imap.example.org --user ada
    spamnb imap sweep --host imap.example.org --user ada --watch
    """,
)
def imap_command() -> None:
    """Filter an IMAP account, and learn from its folders."""


@imap_command.command(
    "train",
    cls=Command,
    epilog="""
    spamnb imap train --host imap.example.org --user ada
    spamnb imap train --account work --skip-folder 'Lists/*' --dry-run
    """,
)
@_account
@imap_options.connection
@mailbox_options.train_folders
@mailbox_options.limit
@click.option("--dry-run", is_flag=True, help="Show what would be learned, and change nothing.")
@options.model
def train_command(
    account: str | None,
    connection: dict[str, Any],
    folders: dict[str, Any],
    limit: int,
    dry_run: bool,
    model: str | None,
) -> None:
    """Learn spam from Junk, and ham from your other folders.

    Ham is mail that you want. The newest messages are added to the model, which is created if
    there is none. The recipients of your sent mail become known correspondents. If you run the
    command again, it fetches only new mail.
    """
    from spamnb.cli.shared import missed_mail
    from spamnb.cli.shared.account_runs import train

    train(_job(account, connection | folders, model, keeps_history=not dry_run), limit, dry_run=dry_run)
    missed_mail.fail_if_any()


@imap_command.command(
    "sweep",
    cls=Command,
    epilog="""
    spamnb imap sweep --host imap.example.org --user ada --dry-run
    spamnb imap sweep --account work --unsure-folder Unsure --watch
    """,
)
@_account
@imap_options.connection
@mailbox_options.sweep_folders
@mailbox_options.sweep
@options.model
@options.cutoffs
def sweep_command(
    account: str | None,
    connection: dict[str, Any],
    folders: dict[str, Any],
    flags: mailbox_options.SweepFlags,
    model: str | None,
    cutoffs: common.CutoffFlags,
) -> None:
    """Move new spam from the inbox to Junk.

    A sweep first learns your corrections: the messages that you have moved into or out of Junk.
    Then it classifies the new mail. It never deletes mail or marks it as read.
    """
    from spamnb.cli.shared.account_runs import sweep

    job = _job(account, connection | folders, model, cutoffs, keeps_history=not flags.no_history)
    sweep(job, flags, "spamnb imap train")


def _job(
    name: str | None,
    flags: dict[str, Any],
    model: str | None,
    cutoffs: common.CutoffFlags | None = None,
    *,
    keeps_history: bool = False,
) -> "Job":
    from spamnb.accounts.places import ImapPlace, require_imap
    from spamnb.accounts.saved import as_settings, choices_of, imap_account, overruled
    from spamnb.cli.shared.account_runs import Job
    from spamnb.config import Config
    from spamnb.mailboxes.imap import passwords

    require_imap()
    config = Config()
    saved = config.account(name, flags["host"], flags["user"])
    given = as_settings(flags)
    if os.environ.get(passwords.VARIABLE):
        # The environment overrules the file's way to sign in, as a flag does.
        given["keyring"] = False
    settings = overruled(saved, given)
    if not (account := imap_account(settings)):
        raise click.UsageError(f"give --host and --user, or an account in {config.path}.")
    model = str(config.model_path(model, saved))
    engine = common.open_engine(model, cutoffs, config=config, keeps_history=keeps_history)
    return Job(ImapPlace(account), choices_of(settings), engine, _password(account), is_saved="user" in saved)


def _password(account: "Account") -> Callable[[], str]:
    from spamnb.mailboxes.imap import passwords

    @functools.cache
    def ask() -> str:
        if password := os.environ.get(passwords.VARIABLE):
            return password
        if not os.isatty(0):
            raise SpamnbError("no password: use --password-command or SPAMNB_IMAP_PASSWORD, or run in a terminal")
        return str(click.prompt(f"Password for {account.user} at {account.host}", hide_input=True, err=True))

    return ask
