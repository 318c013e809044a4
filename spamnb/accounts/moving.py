"""Keeps a mailbox's state when its Maildir has been moved, or its account gets another model."""

import os

from spamnb.accounts.places import MaildirPlace
from spamnb.accounts.saved import SavedAccount, saved_accounts
from spamnb.config import Config
from spamnb.mailboxes import state_file
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.maildir import layout


def bring_state_along(config: Config, account: SavedAccount) -> str:
    """Give an account's state to its new path or its new model. Return the old model's name if it has another.

    Without the state, the mail that spamnb junked would pass for the owner's choice, and be learned.
    """
    # A mailbox that is not saved yet may have been swept with the default model.
    unsaved = account._replace(settings={key: value for key, value in account.settings.items() if key != "model"})
    saved = next((one for one in saved_accounts(config) if one[:2] == account[:2]), unsaved)
    old_engine, engine = saved.engine(config), account.engine(config)
    name = account.place(config).state_name()
    known = [
        one
        for one in (name, *_names_before_a_move(config, saved, account))
        if state_file.path_of(old_engine, one).exists()
    ]
    if known:
        state_file.copy(old_engine, known[0], state_file.path_of(engine, name))
    return old_engine.name if known and old_engine.name != engine.name else ""


def _names_before_a_move(config: Config, saved: SavedAccount, account: SavedAccount) -> list[str]:
    """Return what the state may be called, if the account's Maildir is no longer at its saved path."""
    old, new = saved.place(config) if "path" in saved.settings else None, account.place(config)
    if not (isinstance(old, MaildirPlace) and isinstance(new, MaildirPlace)) or os.path.exists(old.path):
        return []
    now, old_path = layout.find(new.path), os.path.realpath(old.path)
    # The saved path was that of the inbox, or of the folder above it.
    inboxes = old_path, os.path.join(old_path, os.path.basename(now.paths[INBOX]))
    return [now._replace(paths={INBOX: inbox}).state_name() for inbox in inboxes]
