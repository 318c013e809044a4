"""Keeps a Maildir's state when the Maildir has been moved."""

import os

from spamnb.accounts.places import MaildirPlace
from spamnb.accounts.saved import SavedAccount, saved_accounts
from spamnb.config import Config
from spamnb.mailboxes import state
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.maildir import layout


def bring_state_along(config: Config, account: SavedAccount) -> None:
    """If the account's Maildir is no longer at its saved path, give its state to the new path.

    Without the state, the mail that spamnb junked would pass for the owner's choice, and be learned.
    """
    saved = next((one for one in saved_accounts(config) if one[:2] == account[:2] and "path" in one.settings), None)
    old, new = saved and saved.place(config), account.place(config)
    if not (isinstance(old, MaildirPlace) and isinstance(new, MaildirPlace)) or os.path.exists(old.path):
        return
    now, old_path = layout.find(new.path), os.path.realpath(old.path)
    # The saved path was that of the inbox, or of the folder above it.
    for inbox in (old_path, os.path.join(old_path, os.path.basename(now.paths[INBOX]))):
        state.copy(account.engine(config), now._replace(paths={INBOX: inbox}).state_name(), now.state_name())
