"""Finds what one account's digest lists."""

from typing import NamedTuple

from spamnb.accounts.desk import Desk, Entry, Page
from spamnb.accounts.desk.ranking import MOST_UNSURE
from spamnb.accounts.saved import SavedAccount, password_from_environment
from spamnb.config import Config
from spamnb.errors import SpamnbError
from spamnb.mailboxes.imap.account import WAYS_TO_SIGN_IN
from spamnb.mailboxes.mailbox import INBOX

_MOST_JUNKED, _MOST_UNSURE = 30, 20


class News(NamedTuple):
    """What one account has to report. Each list is bounded, and begins with the likeliest mistakes."""

    account: str
    since: float
    junked: list[Entry]
    all_junked: int
    unsure: list[Entry]
    all_unsure: int
    other_unsure: int
    """The further messages that wait for review, which are mostly older."""

    def is_empty(self) -> bool:
        """Return whether there is nothing new."""
        return not (self.junked or self.unsure)


def desk_of(config: Config, account: SavedAccount) -> Desk:
    """Return a desk that has only this account, so that no digest tells one mailbox of another's mail."""
    lacks_password = account.kind == "imap" and not any(map(account.settings.get, WAYS_TO_SIGN_IN))
    # Seen alone, the account would be sent a password that may be another's. This call refuses that.
    if lacks_password:
        password_from_environment(config)
    return Desk(config.with_only(account.name), via="digest")


def gather(desk: Desk, account: str, since: float) -> News:
    """Return the account's news from the time `since` on. Raises SpamnbError if its mailbox cannot be read."""
    in_junk = desk.junked(limit=_MOST_JUNKED, since=since)
    junked = _present(in_junk, account)
    waiting = desk.to_review(limit=MOST_UNSURE)
    all_waiting = _present(waiting, account)
    unsure = sorted((entry for entry in all_waiting if entry.time >= since), key=_chance_of_being_well_placed)
    return News(
        account,
        since,
        junked,
        in_junk.total - len(in_junk.entries) + len(junked),
        unsure[:_MOST_UNSURE],
        len(unsure),
        waiting.total - len(waiting.entries) + len(all_waiting) - len(unsure),
    )


def _present(page: Page, account: str) -> list[Entry]:
    if page.problems:
        raise SpamnbError(" ".join(page.problems))
    return [entry for entry in page.entries if entry.folder and entry.account == account]


def _chance_of_being_well_placed(entry: Entry) -> float:
    """In the inbox the mistake is spam. In a folder for unsure mail, it is wanted mail."""
    spam = 0.5 if entry.probability is None else entry.probability
    return 1 - spam if entry.folder == INBOX else spam
