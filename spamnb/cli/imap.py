"""spamnb imap train and spamnb imap sweep"""

import functools
import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli.shared import common, mailbox_options, options
from spamnb.cli.shared.base import Command, Group, warn
from spamnb.errors import SpamnbError, how_to_install

if TYPE_CHECKING:
    from spamnb.engine import Engine
    from spamnb.mailboxes.imap.connection import Account
    from spamnb.mailboxes.mailbox import Folder, Mailbox
    from spamnb.mailboxes.roles import Choices

_WAYS_TO_SIGN_IN = {"password_command", "token_command"}
_WAYS_TO_CONNECT = {"starttls", "no_tls"}

_connection = options.bundle(
    "connection",
    dict,
    account=click.option("--account", metavar="NAME", help="An account in the settings file."),
    host=click.option("--host", help="The IMAP server."),
    port=click.option("--port", type=click.IntRange(1, 65_535), metavar="N", help="[default: 993, or 143 without TLS]"),
    user=click.option("--user", help="The user name."),
    password_command=click.option(
        "--password-command", metavar="COMMAND", help="Prints the password.  [default: $SPAMNB_IMAP_PASSWORD, or ask]"
    ),
    token_command=click.option("--token-command", metavar="COMMAND", help="Prints an OAuth2 access token."),
    starttls=click.option(
        "--starttls", is_flag=True, help="Begin in the clear and switch to TLS; implied by port 143."
    ),
    no_tls=click.option("--no-tls", is_flag=True, help="No encryption; for a loopback host only."),
    ca_file=click.option("--ca-file", metavar="FILE", help="Trust this authority, in place of the system's."),
)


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
@_connection
@mailbox_options.train_folders
@mailbox_options.limit
@click.option("--dry-run", is_flag=True, help="Show what would be learned, and change nothing.")
@options.model
def train_command(
    connection: dict[str, Any], folders: dict[str, Any], limit: int, dry_run: bool, model: str | None
) -> None:
    """Learn spam from Junk, and ham from your other folders.

    Takes the newest messages, and adds to the model, or starts one. Sent mail gives your
    correspondents. Run again, it fetches only what is new.
    """
    account, choices, engine = _account(connection | folders, model)
    from spamnb.cli.shared.mailbox_runs import train
    from spamnb.mailboxes.imap.connection import connected
    from spamnb.mailboxes.state import opened

    with (
        connected(account, _prompt(account)) as mailbox,
        opened(engine, account.state_name(), dry_run=dry_run) as state,
    ):
        train(mailbox, choices, state, engine, limit, dry_run=dry_run)


@imap_command.command(
    "sweep",
    cls=Command,
    epilog="""
    spamnb imap sweep --host imap.example.org --user ada --dry-run
    spamnb imap sweep --account work --unsure-folder Unsure --watch
    """,
)
@_connection
@mailbox_options.sweep_folders
@mailbox_options.sweep
@options.model
@options.cutoffs
def sweep_command(
    connection: dict[str, Any],
    folders: dict[str, Any],
    flags: mailbox_options.SweepFlags,
    model: str | None,
    cutoffs: common.CutoffFlags,
) -> None:
    """Move new spam from the inbox to Junk.

    First learns from what you have moved into or out of Junk. Never deletes mail or marks it read.
    """
    account, choices, engine = _account(connection | folders, model, cutoffs, keeps_history=not flags.no_history)
    from spamnb.cli.shared.mailbox_runs import Sweeper, until_stopped
    from spamnb.mailboxes.imap.connection import connected, watch
    from spamnb.mailboxes.state import opened

    sweeper = Sweeper(engine, choices, flags, "spamnb imap train")

    def sweep(mailbox: "Mailbox") -> "Folder":
        with opened(engine, account.state_name(), dry_run=flags.dry_run) as state:
            return sweeper.sweep(mailbox, state)

    if flags.watch:
        with until_stopped():
            watch(account, _prompt(account), sweep, flags.interval, warn)
    else:
        with connected(account, _prompt(account)) as mailbox:
            sweep(mailbox)


def _account(
    flags: dict[str, Any], model: str | None, cutoffs: common.CutoffFlags | None = None, *, keeps_history: bool = False
) -> "tuple[Account, Choices, Engine]":
    if not find_spec("imapclient"):
        raise SpamnbError(f"IMAP needs imapclient: run {how_to_install('imap')}")
    from spamnb.config import Config
    from spamnb.mailboxes.imap.connection import Account
    from spamnb.mailboxes.roles import Choices

    config = Config()
    saved = config.account(flags.pop("account"), flags["host"], flags["user"])
    given = {name: value for name, value in flags.items() if value}
    # A flag or the environment overrules the file's way of doing the same thing.
    overruled: set[str] = set()
    if given.keys() & _WAYS_TO_SIGN_IN or os.environ.get("SPAMNB_IMAP_PASSWORD"):
        overruled |= _WAYS_TO_SIGN_IN
    if given.keys() & _WAYS_TO_CONNECT:
        overruled |= _WAYS_TO_CONNECT
    values = {name: value for name, value in saved.items() if name not in overruled and name != "model"} | given
    if not values.keys() >= {"host", "user"}:
        raise click.UsageError(f"give --host and --user, or an account in {config.path}.")
    if skip := values.pop("skip_folders", None):
        values.setdefault("skip", tuple(skip))
    choices = Choices(**{name: values.pop(name) for name in Choices._fields if name in values})
    account = Account(**values).checked()
    model = str(config.model_path(model, saved))
    return account, choices, common.open_engine(model, cutoffs, config=config, keeps_history=keeps_history)


def _prompt(account: "Account") -> Callable[[], str]:
    @functools.cache
    def ask() -> str:
        if not os.isatty(0):
            raise SpamnbError("no password: use --password-command or SPAMNB_IMAP_PASSWORD, or run on a terminal")
        return str(click.prompt(f"Password for {account.user} at {account.host}", hide_input=True, err=True))

    return ask
