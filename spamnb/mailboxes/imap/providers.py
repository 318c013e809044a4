"""The servers of the large mail providers, and what each asks for at sign-in. Nothing here uses the network."""

import shlex
from typing import Any, NamedTuple

from spamnb.mailboxes.imap.account import WAYS_TO_CONNECT, Account


class Provider(NamedTuple):
    """A mail provider."""

    name: str
    host: str
    domains: str
    """Those of its addresses, with spaces between them."""
    password: str
    """The password that it takes and where to get it, or '' if it takes only OAuth2."""
    port: int | None = None
    starttls: bool = False
    other_hosts: tuple[str, ...] = ()


BRIDGE = Provider(
    "Proton Bridge",
    "127.0.0.1",
    "proton.me protonmail.com protonmail.ch pm.me",
    "the password that Bridge shows under Mailbox details, not your Proton password",
    port=1143,
    starttls=True,
)
PROVIDERS = {
    "gmail": Provider(
        "Gmail",
        "imap.gmail.com",
        "gmail.com googlemail.com",
        "an app password, not your usual one. Turn on 2-Step Verification, and make one at "
        "https://myaccount.google.com/apppasswords",
        other_hosts=("imap.googlemail.com",),
    ),
    "icloud": Provider(
        "iCloud",
        "imap.mail.me.com",
        "icloud.com me.com mac.com",
        "an app password, not your usual one. Make one at https://account.apple.com, under Sign-In and Security, "
        "App-Specific Passwords",
    ),
    "fastmail": Provider(
        "Fastmail",
        "imap.fastmail.com",
        "fastmail.com fastmail.fm fastmail.net fastmail.org fastmail.co.uk fastmail.com.au fastmail.de fastmail.nl",
        "an app password, not your usual one. Make one in its Settings, under Privacy & Security",
    ),
    "yahoo": Provider(
        "Yahoo",
        "imap.mail.yahoo.com",
        "yahoo.com ymail.com rocketmail.com yahoo.ca yahoo.co.in yahoo.co.uk yahoo.com.au yahoo.com.br yahoo.de "
        "yahoo.es yahoo.fr yahoo.it",
        "an app password, not your usual one. Make one at https://login.yahoo.com/account/security",
    ),
    "outlook": Provider(
        "Outlook.com",
        "outlook.office365.com",
        "outlook.com hotmail.com live.com msn.com hotmail.co.uk hotmail.de hotmail.es hotmail.fr hotmail.it "
        "live.ca live.co.uk live.de live.fr live.nl outlook.de outlook.es outlook.fr",
        "",
        other_hosts=("imap-mail.outlook.com",),
    ),
    "proton": BRIDGE,
}


def by_address(address: str) -> Provider | None:
    """Return the provider that an address belongs to, if it is in the table."""
    domain = address.partition("@")[2].lower()
    return next((provider for provider in PROVIDERS.values() if domain in provider.domains.split()), None)


def of(account: Account) -> Provider | None:
    """Return the provider whose server this is. On loopback it is a bridge or a tunnel, so the address tells."""
    if account.is_loopback():
        return by_address(account.user) or (BRIDGE if account.port == BRIDGE.port else None)
    host = account.host.lower()
    return next((provider for provider in PROVIDERS.values() if host in (provider.host, *provider.other_hosts)), None)


def filled_in(settings: dict[str, Any], provider: Provider | None) -> dict[str, Any]:
    """Add a provider's server to an account's settings, unless they name another. What they hold is kept."""
    if not provider:
        return settings
    host = settings.get("host", provider.host)
    if host != provider.host and not (provider is BRIDGE and Account(host, "").is_loopback()):
        return settings
    known: dict[str, Any] = {"host": host}
    if provider.port:
        known["port"] = provider.port
    if provider.starttls and not settings.keys() & WAYS_TO_CONNECT:
        known["starttls"] = True
    return known | settings


def token_command(address: str) -> str:
    """Return a command that prints an OAuth2 access token for Microsoft or Google, once it has been authorised."""
    return f"mutt-oauth2 --username {shlex.quote(address)}"


def way_to_sign_in(provider: Provider, address: str) -> str:
    """Tell the user what a provider needs."""
    if provider.password:
        return f"{provider.name} needs {provider.password}"
    command = token_command(address)
    return (
        f"{provider.name} takes no password, only OAuth2. Run 'pipx install mutt-oauth2' and '{command} --authorize', "
        f'which asks for a client ID (see docs/reference/imap.md). The --token-command is then "{command}"'
    )


def remedy_for_refusal(account: Account) -> str:
    """Tell the user what to do about a refused sign-in."""
    if account.token_command:
        return "check the token command, and authorise it again. It must print a bare access token that allows IMAP"
    provider = of(account)
    return way_to_sign_in(provider, account.user) if provider else "check the password and the user name"


def remedy_for_certificate(account: Account) -> str:
    """Tell the user what to do about a certificate that cannot be verified."""
    if of(account) is BRIDGE:
        export = "export Bridge's certificate (Settings, Advanced settings), and name its cert.pem with --ca-file"
        return (
            export
            if account.host == BRIDGE.host
            else f"use --host {BRIDGE.host}, which is the name in the certificate; {export}"
        )
    return "if the server is your own, give the certificate of its authority with --ca-file"
