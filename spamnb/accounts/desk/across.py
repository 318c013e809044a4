"""Asks several accounts the same thing. An account that fails is reported, and does not stop the others."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from spamnb.accounts.desk.account import FAILURES, DeskAccount
from spamnb.errors import describe
from spamnb.mailboxes.state import Status

_HOW_TO_SAVE = (
    "If 'spamnb imap sweep' or 'spamnb maildir sweep' classified it, first save that mailbox with 'spamnb setup'. "
    "Its training is kept"
)


@contextmanager
def noting(problems: dict[str, str], subject: DeskAccount | str) -> Iterator[None]:
    """Turn a failure into a sentence, of which each account has at most one."""
    try:
        yield
    except FAILURES as error:
        key, name = (subject, subject) if isinstance(subject, str) else (subject.name, f"The account '{subject.name}'")
        problems.setdefault(key, f"{name} cannot be used: {describe(error).rstrip('.')}.")


def holders_of(
    accounts: Iterable[DeskAccount], digests: list[bytes], problems: dict[str, str]
) -> dict[DeskAccount, list[bytes]]:
    """Return the accounts that have seen any of these messages, each with those that it has seen."""
    holders = {}
    for account in accounts:
        with noting(problems, account):
            if its := known_to(account, digests):
                holders[account] = its
    return holders


def known_to(account: DeskAccount, digests: Iterable[bytes]) -> list[bytes]:
    """Return those of the messages that the account has seen."""
    with account.reading() as state:
        return [digest for digest in digests if state.status(digest) not in (None, Status.OWN)]


def unknown(digest: bytes) -> str:
    """Return what to say of a message that no account has seen."""
    return f"The message {digest.hex()[:8]} was not found in any saved account. {_HOW_TO_SAVE}."
