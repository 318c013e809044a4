"""Where an IMAP account is, and how to sign in to it."""

import ipaddress
from typing import NamedTuple
from urllib.parse import quote

from spamnb.errors import SpamnbError

WAYS_TO_SIGN_IN = frozenset({"password_command", "token_command", "keyring"})
WAYS_TO_CONNECT = frozenset({"starttls", "no_tls"})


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
    keyring: bool = False
    """Whether the password is in the system's keyring."""

    def state_name(self) -> str:
        """Return the part of the state file's name that identifies this account."""
        return f"imap-{quote(f'{self.user}@{self.host}'.lower(), safe='@+')}"

    def is_loopback(self) -> bool:
        """Return whether the server is on this machine."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def checked(self) -> "Account":
        """Return the account, or raise if its options contradict each other or would expose the password."""
        if "/" in self.host or "@" in self.host:
            # It is not quoted, since a URL may hold a password.
            raise SpamnbError("the host must be a server's name alone, such as imap.example.org, and not a URL")
        if self.no_tls and not self.is_loopback():
            raise SpamnbError(f"--no-tls would send the password to {self.host} unencrypted: use it only for localhost")
        if self.no_tls and self.starttls:
            raise SpamnbError("choose either --starttls or --no-tls")
        if self.password_command and self.token_command:
            raise SpamnbError("choose either --password-command or --token-command")
        if self.port is not None and not 0 <= self.port <= 65_535:
            raise SpamnbError(f"{self.port} is not a port: IMAP's are 993 and 143")
        return self
