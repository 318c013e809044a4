"""Signs in to an IMAP account, and asks again for whatever is wrong."""

import os
import re
import shlex
from contextlib import ExitStack, suppress
from typing import Any

import click

from spamnb.accounts.places import ImapLink, Link
from spamnb.accounts.saved import SavedAccount, imap_account, overruled
from spamnb.cli.setup_steps.questions import Questions
from spamnb.cli.shared import common
from spamnb.errors import AccessError, CertificateError, SignInError, SpamnbError, UnreachableError
from spamnb.mailboxes.imap import passwords, providers
from spamnb.mailboxes.imap.account import Account

Settings = dict[str, Any]


def sign_in(
    draft: SavedAccount, ask: Questions, connected: ExitStack, undo: ExitStack, *, needs_saved_way: bool
) -> tuple[SavedAccount, Link]:
    """Return the account with settings that work, and its connection, which `connected` closes.

    A typed password goes into the keyring, and `undo` takes it out again.
    """
    from spamnb.mailboxes.imap.connection import connected as connection

    settings = _reach(draft.settings, ask)
    password = os.environ.get(passwords.VARIABLE, "")
    if not (settings.get("password_command") or settings.get("token_command")):
        settings, password = _first_way(settings, password, ask, needs_saved_way)
    while True:
        account = _account(settings)
        try:
            secret = _secret(account, password)
            with ExitStack() as attempt:
                mailbox = attempt.enter_context(connection(account, secret))
                if account.keyring and password:
                    passwords.store(account, password, undo)
                connected.enter_context(attempt.pop_all())
        except AccessError as error:
            ask.try_again(error)
            settings, password = _another_way(settings, error, ask)
        else:
            common.say(f"Signed in to {account.host} as {account.user}.")
            return draft._replace(settings=settings), ImapLink(mailbox, account.state_name())


def _reach(settings: Settings, ask: Questions) -> Settings:
    """Find the server and trust its certificate, before any password is asked for."""
    from spamnb.mailboxes.imap.connection import NotTlsError, reach

    if not settings.get("user"):
        settings = settings | {"user": ask.text("User name", "--user")}
    if not settings.get("host"):
        settings = _ask_server(settings, ask)
    while True:
        try:
            reach(_account(settings))
        except NotTlsError:
            # This is as safe: no password is sent unless the switch to TLS succeeds.
            settings = settings | {"starttls": True}
        except CertificateError as error:
            ask.try_again(error)
            if path := ask.text("The certificate's file (or press Enter to choose another server)", "--ca-file", ""):
                settings = settings | {"ca_file": os.path.abspath(os.path.expanduser(path))}
            else:
                settings = _ask_server(settings, ask)
        except SpamnbError as error:
            if isinstance(error, UnreachableError) and _provider(settings) is providers.BRIDGE:
                error = UnreachableError(f"{error}; check that Proton Bridge is running")
            ask.try_again(error)
            settings = _ask_server(settings, ask)
        else:
            return settings


def _ask_server(settings: Settings, ask: Questions) -> Settings:
    host, port = settings.get("host"), settings.get("port")
    before = host and (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    if not before and ask.has_terminal:
        ask.tell(f"If you use one of these providers, just type its name: {', '.join(providers.PROVIDERS)}.")
    while True:
        answer = ask.text("IMAP server, as HOST or HOST:PORT", "--host", before)
        if answer == before:
            return settings
        # What belonged to the server before, its password too, is not for this one.
        dropped = ("host", "port", "starttls", "ca_file", "keyring") if before else ()
        kept = {key: value for key, value in settings.items() if key not in dropped}
        if provider := providers.PROVIDERS.get(answer.lower()):
            return providers.filled_in(kept, provider)
        if found := re.fullmatch(r"(?i:imaps?://)?(?:\[([\da-fA-F:]+)\]|([\w.-]+))(?::(\d{1,5}))?/?", answer):
            return kept | {"host": found[1] or found[2]} | ({"port": int(found[3])} if found[3] else {})
        ask.tell("That is not a server's name, such as imap.example.org.")


def _first_way(settings: Settings, password: str, ask: Questions, needs_saved_way: bool) -> tuple[Settings, str]:
    """Choose how an account with no command signs in. Return its settings, and the password if one was given."""
    account, provider = _account(settings), _provider(settings)
    if not password and account.keyring:
        with suppress(AccessError):
            passwords.secret_of(account, str)
            return settings, ""
    if provider and not password:
        ask.tell(f"{providers.way_to_sign_in(provider, account.user)}.")
    if provider and not provider.password and not password:
        return _ask_token_command(settings, ask), ""
    try:
        passwords.require_keyring(account)
    except AccessError as error:
        if password and not needs_saved_way:
            ask.tell(f"The password cannot be saved, because {error.cause}. Each sweep will need {passwords.VARIABLE}.")
            return settings, password
        ask.tell(f"The password cannot be saved, because {error.cause}. Give a command that prints it instead.")
        return _ask_password_command(settings, ask), ""
    return overruled(settings, {"keyring": True}), password or _ask_password(account._replace(keyring=True), ask)


def _another_way(settings: Settings, error: AccessError, ask: Questions) -> tuple[Settings, str]:
    provider = _provider(settings)
    if isinstance(error, SignInError) and not provider:
        settings = settings | {"user": ask.text("User name", "--user", settings["user"])}
    if settings.get("token_command") or (provider and not provider.password):
        return _ask_token_command(settings, ask), ""
    if settings.get("password_command") or not isinstance(error, SignInError):
        return _ask_password_command(settings, ask), ""
    return settings, _ask_password(_account(settings), ask)


def _ask_password(account: Account, ask: Questions) -> str:
    flag = f"--password-command, or the password in {passwords.VARIABLE}"
    return ask.password(f"Password for {account.user}{' (kept in your keyring)' if account.keyring else ''}", flag)


def _ask_password_command(settings: Settings, ask: Questions) -> Settings:
    ask.tell("Type a command here, and not the password itself. The command is saved in the settings file.")
    question = "A command that prints the password, such as 'pass show mail' or 'cat ~/.mail-password'"
    return overruled(settings, {"password_command": ask.text(question, "--password-command")})


def _ask_token_command(settings: Settings, ask: Questions) -> Settings:
    default = settings.get("token_command") or providers.token_command(settings["user"])
    return overruled(
        settings, {"token_command": ask.text("A command that prints the token", "--token-command", default)}
    )


def _secret(account: Account, password: str) -> str:
    if not (command := account.token_command or account.password_command):
        return password or passwords.secret_of(account, str)
    secret = passwords.output_of(command)
    with suppress(ValueError):
        if secret in shlex.split(command):
            raise AccessError(
                "the command contains the password itself, which would put it in the settings file",
                "use a command that reads it from a password manager or a file",
            )
    return secret


def _account(settings: Settings) -> Account:
    if not (account := imap_account(settings)):
        raise click.UsageError("give --host and --user.")
    return account


def _provider(settings: Settings) -> providers.Provider | None:
    return providers.of(Account(settings["host"], settings["user"], settings.get("port")))
