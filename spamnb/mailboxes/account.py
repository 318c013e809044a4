"""How to reach an account and sign in to it."""

import ipaddress
import os
import ssl
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from spamnb.errors import SpamnbError

_TIMEOUT_SECONDS = 120
_TLS_PORT, _PLAIN_PORT = 993, 143


class Unreachable(SpamnbError):
    """The connection failed, and may well work later."""


class Account(NamedTuple):
    host: str
    user: str
    port: int | None = None
    starttls: bool = False
    no_tls: bool = False
    ca_file: str | None = None
    password_command: str | None = None
    token_command: str | None = None
    junk: str | None = None
    ham_folders: Sequence[str] = ()
    unsure_folder: str | None = None

    def checked(self) -> "Account":
        if self.no_tls and not _is_loopback(self.host):
            raise SpamnbError(f"--no-tls would send the password to {self.host} in the clear: it is for loopback only")
        if self.no_tls and self.starttls:
            raise SpamnbError("choose either --starttls or --no-tls")
        if self.password_command and self.token_command:
            raise SpamnbError("choose either --password-command or --token-command")
        return self


def connect(account: Account, ask_password: Callable[[], str]) -> IMAPClient:
    command = account.token_command or account.password_command
    secret = _output_of(command) if command else os.environ.get("SPAMNB_IMAP_PASSWORD") or ask_password()
    client = _open(account)
    try:
        _sign_in(client, account, secret)
    except (LoginError, OSError) as error:
        with suppress(OSError):
            client.shutdown()
        said = str(error).replace(secret, "***")
        if isinstance(error, OSError) or "socket error" in said or "UNAVAILABLE" in said:
            raise Unreachable(f"could not sign in to {account.host}: {said}") from None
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
    except ssl.SSLCertVerificationError as error:
        raise SpamnbError(
            f"the certificate of {account.host} cannot be trusted ({error.verify_message}), so the password was not "
            "sent. If the server is your own, name its authority with --ca-file"
        ) from None
    except (OSError, IMAPClientError) as error:
        hint = "; if the port is for STARTTLS, pass --starttls" if is_tls and isinstance(error, ssl.SSLError) else ""
        raise Unreachable(f"cannot connect to {account.host}:{port}: {error}{hint}") from None
    return client


def _sign_in(client: IMAPClient, account: Account, secret: str) -> None:
    if account.token_command:
        sign_in = client.oauth2_login if client.has_capability("AUTH=XOAUTH2") else client.oauthbearer_login
    else:
        # LOGIN carries only ASCII, and imaplib does not quote its user name.
        sign_in = client.plain_login if client.has_capability("AUTH=PLAIN") else client.login
        if sign_in == client.login and not (account.user + secret).isascii():
            raise SpamnbError(f"{account.host} takes only ASCII in a user name or password")
    sign_in(account.user, secret)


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
