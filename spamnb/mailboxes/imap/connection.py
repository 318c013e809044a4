"""Connects and signs in to an IMAP account."""

import errno
import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from spamnb.errors import CertificateError, SignInError, SpamnbError, UnreachableError
from spamnb.mailboxes.imap import providers
from spamnb.mailboxes.imap.account import Account
from spamnb.mailboxes.imap.mailbox import ImapMailbox
from spamnb.mailboxes.retry import ServerBusyError, is_temporary, with_retries

_TIMEOUT_SECONDS = 120
# Somebody is waiting for this at a terminal.
_REACH_SECONDS = 20
_TLS_PORT, _PLAIN_PORT = 993, 143
# A failed write to an open file names no file, but no socket fails in these ways.
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


class NotTlsError(UnreachableError):
    """The port does not begin with TLS, though it may offer STARTTLS."""


def reach(account: Account) -> None:
    """Connect and verify the certificate, without signing in."""
    client = _open(account, _REACH_SECONDS)
    with suppress(IMAPClientError, OSError):
        client.logout()


@contextmanager
def connected(account: Account, secret: str) -> Iterator[ImapMailbox]:
    """Sign in, give the mailbox, and sign out afterwards. A failed connection raises UnreachableError."""
    client = with_retries(lambda: _signed_in(account, secret))
    try:
        yield ImapMailbox(client)
    except (IMAPClientError, OSError) as error:
        # Pass on errors that are not the connection's. A socket's errors name no file, and imaplib wraps its own broken
        # pipes, so a bare one comes from our output.
        is_disks = type(error) is OSError and error.errno in _DISK_ERRORS
        if is_disks or isinstance(error, BrokenPipeError) or getattr(error, "filename", None):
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
        said = _words_of(error).replace(secret, "***")
        if is_temporary(error):
            raise ServerBusyError(f"{account.host} does not allow a sign-in at the moment: {said}") from None
        if isinstance(error, OSError) or "socket error" in str(error):
            raise UnreachableError(f"could not sign in to {account.host}: {said}") from None
        if has_other_way:
            # On a new connection, since a server may hang up after one refusal.
            return _signed_in(account, secret, tries_plain=False)
        cause = f"{account.host} refused the login for {account.user} ({said})"
        raise SignInError(cause, providers.remedy_for_refusal(account)) from None
    return client


def _words_of(error: Exception) -> str:
    # imapclient passes on some of the server's answers as the repr of their bytes.
    quoted = re.fullmatch(r"b(['\"])(.*)\1", str(error))
    return quoted[2] if quoted else str(error)


def _open(account: Account, timeout: float = _TIMEOUT_SECONDS) -> IMAPClient:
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
        cause = f"cannot read certificates from {account.ca_file} ({error.strerror})"
        raise CertificateError(cause, "give --ca-file a file in PEM format") from None
    try:
        client = IMAPClient(account.host, port, ssl=is_tls, ssl_context=context, timeout=timeout)
        if upgrades:
            if not client.has_capability("STARTTLS"):
                raise SpamnbError(f"{account.host}:{port} does not offer STARTTLS, so the password was not sent")
            client.starttls(context)
        client.capabilities()
    except ssl.SSLCertVerificationError as error:
        raise CertificateError(
            f"the certificate of {account.host} cannot be trusted ({error.verify_message}), so no password was sent",
            providers.remedy_for_certificate(account),
        ) from None
    except (OSError, IMAPClientError, UnicodeError) as error:
        text = f"cannot connect to {account.host}:{port}: {error}"
        if is_tls and port != _TLS_PORT and isinstance(error, ssl.SSLError):
            raise NotTlsError(f"{text}; if the port is for STARTTLS, pass --starttls") from None
        raise (ServerBusyError if is_temporary(error) else UnreachableError)(text) from None
    return client


def _way_to_sign_in(client: IMAPClient, account: Account, secret: str, tries_plain: bool) -> Any:
    if account.token_command:
        return client.oauth2_login if client.has_capability("AUTH=XOAUTH2") else client.oauthbearer_login
    if tries_plain and client.has_capability("AUTH=PLAIN"):
        return client.plain_login
    if not (account.user + secret).isascii():
        raise SignInError(f"{account.host} takes only ASCII in a user name or password", "check both")
    return client.login


def _can_log_in(client: IMAPClient, account: Account, secret: str) -> bool:
    # LOGIN carries only ASCII, and imaplib does not quote its user name.
    return (account.user + secret).isascii() and " " not in account.user and not client.has_capability("LOGINDISABLED")
