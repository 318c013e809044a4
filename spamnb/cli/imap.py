"""spamnb imap train and spamnb imap sweep"""

import functools
import os
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli import common, options
from spamnb.cli.base import Command, Group, warn
from spamnb.display import counted
from spamnb.errors import MissingModelError, SpamnbError
from spamnb.items import Skip

if TYPE_CHECKING:
    from spamnb.engine.engine import Engine
    from spamnb.mailboxes.account import Account
    from spamnb.mailboxes.mailbox import Folder, Mailbox
    from spamnb.mailboxes.sweep import Event

_SUBJECT_CHARACTERS = 60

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
    junk=click.option("--junk", metavar="FOLDER", help="The Junk folder.  [default: the one the server marks so]"),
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
    spamnb imap train --account work --ham-folder INBOX --ham-folder Archive
    """,
)
@_connection
@click.option("--ham-folder", metavar="FOLDER", multiple=True, help="May be repeated.  [default: INBOX]")
@click.option("--limit", type=click.IntRange(1), default=5_000, metavar="N", show_default=True, help="For each folder.")
@options.model
def train_command(connection: dict[str, Any], ham_folder: Sequence[str], limit: int, model: str | None) -> None:
    """Learn spam from Junk, and ham from the read inbox.

    Takes the newest messages, and adds to the model, or starts one. Run again, it fetches only what
    is new.
    """
    account, engine = _account(connection | {"ham_folders": ham_folder}, model)
    from spamnb.engine import maintenance
    from spamnb.mailboxes import state
    from spamnb.mailboxes.connection import connected
    from spamnb.mailboxes.lessons import Lessons
    from spamnb.mailboxes.train import train

    with connected(account, _prompt(account)) as mailbox, state.opened(engine, account, dry_run=False) as memory:
        lessons = Lessons(engine, memory, "training")
        train(mailbox, account, memory, lessons, limit, common.with_progress)
    for skip in lessons.skipped:
        warn(f"{skip.source}: {skip.reason}")
    common.say(f"Learned {lessons.learned['ham']:,} new ham and {lessons.learned['spam']:,} new spam")
    if lessons.learned.total():
        common.tell_saved(maintenance.status(engine))


@imap_command.command(
    "sweep",
    cls=Command,
    epilog="""
    spamnb imap sweep --host imap.example.org --user ada --dry-run
    spamnb imap sweep --account work --unsure-folder Unsure --watch
    """,
)
@_connection
@click.option("--unsure-folder", metavar="FOLDER", help="Move unsure mail here.  [default: leave it]")
@click.option("--dry-run", is_flag=True, help="Show the plan and change nothing.")
@click.option("--watch", is_flag=True, help="Keep sweeping, and reconnect when the connection drops.")
@click.option(
    "--interval",
    type=options.Number(0.1, 1_500),
    default=60,
    metavar="SECONDS",
    show_default=True,
    help="The longest wait between sweeps.",
)
@options.model
@options.cutoffs
def sweep_command(
    connection: dict[str, Any],
    unsure_folder: str | None,
    dry_run: bool,
    watch: bool,
    interval: float,
    model: str | None,
    cutoffs: common.CutoffFlags,
) -> None:
    """Move new spam from the inbox to Junk.

    First learns from what you have moved into or out of Junk. Never deletes mail or marks it read.
    """
    if dry_run and watch:
        raise click.UsageError("--dry-run remembers nothing, so it cannot --watch.")
    account, engine = _account(connection | {"unsure_folder": unsure_folder}, model)
    from spamnb.config import Config
    from spamnb.mailboxes import connection as connections
    from spamnb.mailboxes import state
    from spamnb.mailboxes.lessons import Lessons
    from spamnb.mailboxes.sweep import Sweep

    engine.cutoffs = Config().cutoffs(*cutoffs)
    if not engine.store.exists():
        raise MissingModelError(f"there is no model at {engine.store.name}: run 'spamnb imap train' first")

    def sweep_once(mailbox: "Mailbox") -> "Folder":
        with state.opened(engine, account, dry_run=dry_run) as memory:
            sweep = Sweep(mailbox, account, memory, Lessons(engine.scratch() if dry_run else engine, memory, "person"))
            tally = _tell(sweep.plan(), dry_run) + _tell(memory.planned() if dry_run else sweep.move(), dry_run)
        if tally or not watch:
            print(
                f"{'Dry run: would learn' if dry_run else 'Learned'} {counted(tally['Correction'], 'correction')}; "
                f"judged {tally['Decision']:,}; {'would move' if dry_run else 'moved'} {tally['Move']:,}",
                flush=True,
            )
        return sweep.inbox

    if watch:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        with suppress(KeyboardInterrupt):
            connections.watch(account, _prompt(account), sweep_once, interval, warn)
    else:
        with connections.connected(account, _prompt(account)) as mailbox:
            sweep_once(mailbox)


def _tell(events: "Iterable[Event]", dry_run: bool) -> Counter[str]:
    from spamnb.mailboxes.sweep import Correction, Decision

    tally: Counter[str] = Counter()
    for event in events:
        tally[type(event).__name__] += 1
        if isinstance(event, Skip):
            warn(f"{event.source}: {event.reason}")
        elif isinstance(event, Correction | Decision):
            if isinstance(event, Correction):
                what = f"{'would learn' if dry_run else 'learn'} as {event.label}"
            else:
                action = f"{'would move' if dry_run else 'move'} to {event.target}" if event.target else "stays"
                what = f"{event.verdict.label:<6}  {event.verdict.probability:.4f}  {action}"
            common.say(f"{what}  {event.source}  {event.subject[:_SUBJECT_CHARACTERS]}")
    return tally


def _account(flags: dict[str, Any], model: str | None) -> "tuple[Account, Engine]":
    if not find_spec("imapclient"):
        raise SpamnbError("IMAP needs imapclient: in spamnb's source folder, run pip install '.[imap]'")
    from spamnb.config import Config
    from spamnb.engine.engine import Engine
    from spamnb.mailboxes.account import Account

    config = Config()
    saved = config.account(flags.pop("account"), flags["host"], flags["user"])
    given = {name: value for name, value in flags.items() if value}
    # A flag or the environment overrules the file's way of doing the same thing.
    has_secret = given.keys() & {"password_command", "token_command"} or os.environ.get("SPAMNB_IMAP_PASSWORD")
    overruled = {"model", *(("password_command", "token_command") if has_secret else ())}
    overruled |= {"starttls", "no_tls"} if given.keys() & {"starttls", "no_tls"} else set()
    values = {name: value for name, value in saved.items() if name not in overruled} | given
    if not values.keys() >= {"host", "user"}:
        raise click.UsageError(f"give --host and --user, or an account in {config.path}.")
    return Account(**values).checked(), Engine.open(config.model_path(model, saved))


def _prompt(account: "Account") -> Callable[[], str]:
    @functools.cache
    def ask() -> str:
        if not os.isatty(0):
            raise SpamnbError("no password: use --password-command or SPAMNB_IMAP_PASSWORD, or run on a terminal")
        return str(click.prompt(f"Password for {account.user} at {account.host}", hide_input=True, err=True))

    return ask
