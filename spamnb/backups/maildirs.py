"""A Maildir's state is named after its path. This finds that path, and the names that go with a new one."""

import os
from collections.abc import Collection, Iterator

from spamnb.accounts.places import MaildirPlace
from spamnb.backups.manifest import SavedMaildir
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.maildir.layout import Layout

# Deep enough for ~/.local/share/mail/work/INBOX.
_DEEPEST = 5
_INBOXES = ("", INBOX, INBOX.title(), INBOX.lower())


def located(state_names: Collection[str], accounts: dict[str, str], home: str) -> list[SavedMaildir]:
    """Return the Maildirs of these states: the accounts', and any others that lie in the home folder."""
    found = []
    for account, path in accounts.items():
        inbox = next((inbox for inbox in _INBOXES if _state_name(path, inbox) in state_names), "")
        found.append(SavedMaildir(account, path, inbox, _state_name(path, inbox), MaildirPlace(path).key()))
    # `spamnb maildir sweep PATH` needs no account, and its state does not say where PATH is.
    sought = set(state_names) - {maildir.state_name for maildir in found}
    for path in _inboxes_in(home) if sought else ():
        if (name := _state_name(path, "")) in sought:
            found.append(SavedMaildir("", path, "", name, MaildirPlace(path).key()))
            sought.remove(name)
            if not sought:
                break
    return found


def new_suffixes(maildir: SavedMaildir, path: str) -> dict[str, str]:
    """Return the suffix of each of a Maildir's files, with the one that it has once the Maildir is at this path."""
    place = MaildirPlace(path)
    inbox = next((inbox for inbox in _INBOXES if os.path.isdir(os.path.join(path, inbox, "cur"))), maildir.inbox)
    records = {f".{maildir.key}.{kind}.json": f".{place.key()}.{kind}.json" for kind in ("status", "digest")}
    return {f".{maildir.state_name}.sqlite": f".{_state_name(path, inbox)}.sqlite", **records}


def _state_name(path: str, inbox: str) -> str:
    """This needs no Maildir at the path, since the mail may be copied there later."""
    return Layout(path, {INBOX: os.path.realpath(os.path.join(path, inbox))}, {}).state_name()


def _inboxes_in(home: str) -> Iterator[str]:
    # Links are followed, for mail is often kept on another disk. The depth bounds any loop.
    for folder, children, _ in os.walk(home, followlinks=True):
        if "cur" in children:
            yield folder
        is_deepest = folder.removeprefix(home).count(os.sep) >= _DEEPEST
        children[:] = [] if is_deepest else sorted(set(children) - {"cur", "new", "tmp"})
