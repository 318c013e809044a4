"""The accounts in the settings file."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from spamnb.accounts.places import ImapPlace, MaildirPlace, Place
from spamnb.config import Config
from spamnb.engine import Engine
from spamnb.errors import AccessError, SpamnbError
from spamnb.mailboxes.imap import passwords, providers
from spamnb.mailboxes.imap.account import WAYS_TO_CONNECT, WAYS_TO_SIGN_IN, Account
from spamnb.mailboxes.roles import Choices

KINDS = ("imap", "maildir")


class SavedAccount(NamedTuple):
    """One table of the settings file."""

    kind: str
    """'imap' or 'maildir'."""
    name: str
    settings: dict[str, Any]

    def place(self, config: Config) -> Place:
        """Return where the mailbox is. Raises SpamnbError if the settings do not say."""
        if self.kind == "maildir" and self.settings.get("path"):
            return MaildirPlace(str(config.path.parent / os.path.expanduser(self.settings["path"])))
        if self.kind == "imap" and (account := imap_account(self.settings)):
            return ImapPlace(account)
        lacking = "a path" if self.kind == "maildir" else "a host or a user"
        raise AccessError(f"the account lacks {lacking}", f"add that to {config.path}")

    def model(self, config: Config) -> Path | str:
        """Return the file or URL of the account's model."""
        return config.model_path(None, self.settings)

    def engine(self, config: Config) -> Engine:
        """Return an engine that serves to look at the account's model, and to find the files beside it."""
        return Engine.open(self.model(config), base=config.base_path(None), warn=lambda text: None)


def saved_accounts(config: Config) -> list[SavedAccount]:
    """Return the IMAP accounts and then the Maildirs, each in the file's order."""
    if both := config.accounts("imap").keys() & config.accounts("maildir").keys():
        raise SpamnbError(f"{config.path}: an IMAP account and a Maildir are both called '{min(both)}': rename one")
    return [SavedAccount(kind, *account) for kind in KINDS for account in config.accounts(kind).items()]


def saved_at(config: Config, place: Place) -> SavedAccount | None:
    """Return the first saved account of this mailbox, if there is one."""
    for account in saved_accounts(config):
        with suppress(SpamnbError):
            if account.place(config).key() == place.key():
                return account
    return None


def password_from_environment(config: Config) -> str:
    """Return SPAMNB_IMAP_PASSWORD, for an account with no saved way to sign in.

    Raises AccessError if it is not set, or if several accounts lack a password: none may be sent another's.
    """
    lacking = [settings for settings in config.accounts("imap").values() if not any(map(settings.get, WAYS_TO_SIGN_IN))]
    if len(lacking) == 1 and (password := os.environ.get(passwords.VARIABLE)):
        return password
    raise AccessError("no password is saved for this account", "run 'spamnb setup' to save one")


def overruled(saved: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Return saved settings under given ones, which also replace the saved way of doing the same thing.

    Folders to skip are added to the saved ones, since one that was dropped by accident would be learned as ham.
    """
    if "skip_folders" in given:
        given = given | {"skip_folders": list(dict.fromkeys([*saved.get("skip_folders", ()), *given["skip_folders"]]))}
    replaced = {key for ways in (WAYS_TO_SIGN_IN, WAYS_TO_CONNECT) if given.keys() & ways for key in ways}
    return {key: value for key, value in saved.items() if key not in replaced} | given


def imap_account(settings: dict[str, Any]) -> Account | None:
    """Return the account that these settings describe, or None if its user or its host is unknown."""
    if "host" not in settings:
        settings = providers.filled_in(settings, providers.by_address(settings.get("user", "")))
    if not (settings.get("host") and settings.get("user")):
        return None
    return Account(**{key: settings[key] for key in Account._fields if key in settings}).checked()


def choices_of(settings: dict[str, Any]) -> Choices:
    """Return the folders that these settings name."""
    named = {key: settings[key] for key in Choices._fields if key in settings}
    return Choices(**named, skip=tuple(settings.get("skip_folders", ())))


def as_settings(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags that were given, under the keys and in the types of the settings file."""
    given = {key: list(value) if isinstance(value, tuple) else value for key, value in flags.items() if value}
    return {"skip_folders" if key == "skip" else key: value for key, value in given.items()}
