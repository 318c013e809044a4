"""A connection that lasts for one run, or is made again for as long as we watch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from imapclient.exceptions import IMAPClientError

from spamnb.errors import UnreachableError
from spamnb.mailboxes.imap.account import Account, connect
from spamnb.mailboxes.imap.mailbox import ImapMailbox
from spamnb.mailboxes.mailbox import Folder
from spamnb.mailboxes.outages import through_outages


@contextmanager
def connected(account: Account, ask_password: Callable[[], str]) -> Iterator[ImapMailbox]:
    client = connect(account, ask_password)
    try:
        yield ImapMailbox(client)
    except (IMAPClientError, OSError) as error:
        # A socket's errors name no file, and a broken pipe may be our own output's; imaplib wraps its own.
        if isinstance(error, BrokenPipeError) or getattr(error, "filename", None):
            raise
        raise UnreachableError(
            f"the connection to {account.host} failed ({error}); the next run will go on from here"
        ) from None
    else:
        with suppress(IMAPClientError, OSError):
            client.logout()
    finally:
        with suppress(OSError):
            client.shutdown()


def watch(
    account: Account,
    ask_password: Callable[[], str],
    sweep: Callable[[ImapMailbox], Folder],
    interval: float,
    warn: Callable[[str], None],
) -> NoReturn:
    """`sweep` returns the inbox as it found it, so that mail which came meanwhile is not left waiting."""

    def sweeps() -> Iterator[None]:
        with connected(account, ask_password) as mailbox:
            while True:
                mailbox.wait_for_news(sweep(mailbox), interval)
                yield

    through_outages(sweeps, warn)
