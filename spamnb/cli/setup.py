"""spamnb setup"""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from spamnb.cli.shared import common, imap_options, mailbox_options, options
from spamnb.cli.shared.base import Command

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command(
    "setup",
    cls=Command,
    epilog="""
    spamnb setup
    spamnb setup --maildir ~/Mail --yes --no-service
    spamnb setup --imap ada@gmail.com --password-command 'pass show gmail' --yes
    """,
)
@click.option("--imap", "address", metavar="ADDRESS", help="The email address of an IMAP account.")
@click.option("--maildir", type=click.Path(readable=False), help="The path of a Maildir.")
@click.option("--account", "name", metavar="NAME", help="A saved account to change, or the name for a new one.")
@imap_options.connection
@click.option("--keyring", is_flag=True, help="Keep the password in the keyring, instead of a password command.")
@mailbox_options.sweep_folders
@click.option("--trust-folders", is_flag=True, help="Also learn the messages that seem to be in the wrong folder.")
@mailbox_options.limit
@options.model_alone
@click.option(
    "--own-model/--shared-model", default=None, help="Give the account a model of its own.  [default: shared]"
)
@click.option(
    "--digest/--no-digest", default=None, help="Put a digest of junked mail into the inbox each week.  [default: ask]"
)
@click.option(
    "--service", is_flag=True, help="Install a service that filters new mail in the background.  [default: ask]"
)
@click.option("--no-service", is_flag=True, help="Do not install the service.")
@click.option("--yes", "-y", is_flag=True, help="Use the default answer to each question that has one.")
def setup_command(
    address: str | None,
    maildir: str | None,
    name: str | None,
    connection: dict[str, Any],
    keyring: bool,
    folders: dict[str, Any],
    trust_folders: bool,
    limit: int,
    model: str | None,
    own_model: bool | None,
    digest: bool | None,
    service: bool,
    no_service: bool,
    yes: bool,
) -> None:
    """Set up a mailbox, and keep it free of spam.

    Setup asks for an IMAP account or a Maildir, and trains the model on its folders. It then shows
    which messages it would move to Junk, and offers to keep filtering in the background. Setup
    itself moves no mail. Run it again to change an account or to add another.
    """
    from spamnb.accounts.moving import bring_state_along
    from spamnb.accounts.saved import as_settings
    from spamnb.accounts.saving import save
    from spamnb.cli.setup_steps import background, choosing, learning, signing_in
    from spamnb.cli.setup_steps.questions import Questions
    from spamnb.config import Config

    given = as_settings(connection | {"keyring": keyring})
    if maildir and (address or given):
        raise click.UsageError("--maildir cannot be used with the options of an IMAP account.")
    if model and own_model is not None:
        raise click.UsageError("give either --model, or one of --own-model and --shared-model.")
    if service and no_service:
        raise click.UsageError("give either --service or --no-service.")
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    ask, config = Questions(yes=yes), Config(may_be_new=True)
    config.check()
    account = choosing.first_draft(config, ask, name, address, maildir, given)
    with ExitStack() as undo:
        with ExitStack() as connected:
            if account.kind == "imap":
                account, link = signing_in.sign_in(account, ask, connected, undo, needs_saved_way=not no_service)
            else:
                link = connected.enter_context(account.place(config).linked(str))
            account = choosing.named(config, account, as_settings(folders))
            account = choosing.with_model(config, ask, account, model, own_model)
            if old_model := bring_state_along(config, account):
                common.say(f"Your earlier corrections and rescued senders stay in the old model, {old_model}.")
            account = learning.agree_on_folders(config, ask, account, link)
            learning.train_and_preview(config, account, link, limit, trust_folders=trust_folders)
        account = background.with_digest(ask, account, digest, may_ask=not no_service)
        background.confirm_if_running(config, ask, account)
        with _uninterrupted():
            save(config, account)
            undo.pop_all()
    background.tell_saved(config, account)
    background.offer_service(Config(), ask, account, service if service or no_service else None)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
