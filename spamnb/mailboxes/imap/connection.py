"""Connects and signs in to an IMAP account, for one run or for as long as a watch lasts."""

import ipaddress
import os
import ssl
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, NoReturn
from urllib.parse import quote

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from spamnb.errors import SpamnbError, UnreachableError
from spamnb.mailboxes.imap.mailbox import ImapMailbox
from spamnb.mailboxes.mailbox import Folder
from spamnb.mailboxes.retry import ServerBusyError, is_temporary, retry_forever, with_retries

_TIMEOUT_SECONDS = 120
_TLS_PORT, _PLAIN_PORT = 993, 143


class Account(NamedTuple):
    """An IMAP server's address, and how to sign in to it."""

    host: str
    user: str
    port: int | None = None
    starttls: bool = False
    no_tls: bool = False
    ca_file: str | None = None
    password_command: str | None = None
    token_command: str | None = None

    def state_name(self) -> str:
        """Return the part of the state file's name that identifies this account."""
        return f"imap-{quote(f'{self.user}@{self.host}'.lower(), safe='@+')}"

    def checked(self) -> "Account":
        """Return the account, or raise if its options contradict each other or would expose the password."""
        if self.no_tls and not _is_loopback(self.host):
            raise SpamnbError(f"--no-tls would send the password to {self.host} in the clear: it is for loopback only")
        if self.no_tls and self.starttls:
            raise SpamnbError("choose either --starttls or --no-tls")
        if self.password_command and self.token_command:
            raise SpamnbError("choose either --password-command or --token-command")
        return self


@contextmanager
def connected(account: Account, ask_password: Callable[[], str]) -> Iterator[ImapMailbox]:
    """Sign in, give the mailbox, and sign out afterwards. A failed connection raises UnreachableError."""
    client = _connect(account, ask_password)
    try:
        yield ImapMailbox(client)
    except (IMAPClientError, OSError) as error:
        # Pass on errors that are not the connection's. A socket's errors name no file, and imaplib wraps its own broken
        # pipes, so a bare one comes from our output.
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
    """Sweep whenever the inbox changes, and reconnect after any outage.

    `sweep` returns the inbox as it found it, so that mail which arrived during the sweep is not left waiting.
    """

    def sweeps() -> Iterator[None]:
        with connected(account, ask_password) as mailbox:
            while True:
                mailbox.wait_for_change(sweep(mailbox), interval)
                yield

    retry_forever(sweeps, warn)


def _connect(account: Account, ask_password: Callable[[], str]) -> IMAPClient:
    command = account.token_command or account.password_command
    secret = _output_of(command) if command else os.environ.get("SPAMNB_IMAP_PASSWORD") or ask_password()
    return with_retries(lambda: _signed_in(account, secret))


def _signed_in(account: Account, secret: str, *, tries_plain: bool = True) -> IMAPClient:
    client = _open(account)
    sign_in = _way_to_sign_in(client, account, secret, tries_plain)
    # iCloud offers AUTHENTICATE PLAIN, refuses it, and takes LOGIN.
    has_other_way = sign_in == client.plain_login and _can_log_in(client, account, secret)
    try:
        sign_in(account.user, secret)
    except (LoginError, OSError) as error:
        with suppress(OSError):
            client.shutdown()
        said = str(error).replace(secret, "***")
        if is_temporary(error):
            raise ServerBusyError(f"{account.host} takes no sign-in for now: {said}") from None
        if isinstance(error, OSError) or "socket error" in str(error):
            raise UnreachableError(f"could not sign in to {account.host}: {said}") from None
        if has_other_way:
            # On a new connection, since a server may hang up after one refusal.
            return _signed_in(account, secret, tries_plain=False)
        secret_kind = "token" if account.token_command else "password"
        raise SpamnbError(
            f"{account.host} refused the login for {account.user}: check the {secret_kind} ({said})"
        ) from None
    return client


def _open(account: Account) -> IMAPClient:
    upgrades = not account.no_tls and (account.starttls or account.port == _PLAIN_PORT)
    is_tls = not (account.no_tls or upgrades)
    port = account.port or (_TLS_PORT if is_tls else _PLAIN_PORT)
    try:
        context = (
            None
            if account.no_tls
            else ssl.create_default_context(cafile=account.ca_file and os.path.expanduser(account.ca_file))
        )
    except OSError as error:
        raise SpamnbError(f"cannot read certificates from {account.ca_file}: {error.strerror}") from None
    try:
        client = IMAPClient(account.host, port, ssl=is_tls, ssl_context=context, timeout=_TIMEOUT_SECONDS)
        if upgrades:
            if not client.has_capability("STARTTLS"):
                raise SpamnbError(f"{account.host}:{port} does not offer STARTTLS, so the password was not sent")
            client.starttls(context)
        client.capabilities()
    except ssl.SSLCertVerificationError as error:
        raise SpamnbError(
            f"the certificate of {account.host} cannot be trusted ({error.verify_message}), so the password was not "
            "sent. If the server is your own, name its authority with --ca-file"
        ) from None
    except (OSError, IMAPClientError) as error:
        hint = "; if the port is for STARTTLS, pass --starttls" if is_tls and isinstance(error, ssl.SSLError) else ""
        kind = ServerBusyError if is_temporary(error) else UnreachableError
        raise kind(f"cannot connect to {account.host}:{port}: {error}{hint}") from None
    return client


def _way_to_sign_in(client: IMAPClient, account: Account, secret: str, tries_plain: bool) -> Any:
    if account.token_command:
        return client.oauth2_login if client.has_capability("AUTH=XOAUTH2") else client.oauthbearer_login
    if tries_plain and client.has_capability("AUTH=PLAIN"):
        return client.plain_login
    if not (account.user + secret).isascii():
        raise SpamnbError(f"{account.host} takes only ASCII in a user name or password")
    return client.login


def _can_log_in(client: IMAPClient, account: Account, secret: str) -> bool:
    # LOGIN carries only ASCII, and imaplib does not quote its user name.
    return (account.user + secret).isascii() and " " not in account.user and not client.has_capability("LOGINDISABLED")


def _output_of(command: str) -> str:
    # The command itself may hold the secret, so it is never shown.
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, check=False)
    lines = done.stdout.decode(errors="replace").splitlines()
    if done.returncode or not lines or not lines[0]:
        fault = f"exited with {done.returncode}" if done.returncode else "printed nothing"
        raise SpamnbError(f"the password or token command {fault}")
    return lines[0]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
