"""Who sent it: the From address's site, and whether the rest of the message agrees."""

from collections.abc import Iterator

from spamnb import limits
from spamnb.mail import lazy
from spamnb.mail.author import likeliest_address
from spamnb.mail.charsets import decode_header
from spamnb.mail.message import Message
from spamnb.mail.parameters import both_ends
from spamnb.mail.sites import site
from spamnb.mail.urls import Links
from spamnb.text.batch import Batch
from spamnb.text.folding import normalise
from spamnb.text.keys import SENDER, Namespace, categorical

_COMPARED = {b"reply-to": "Reply-To", b"return-path": "Return-Path", b"message-id": "Message-ID"}
_HOST = lazy.pattern(rb"@([\w-]++(?:\.[\w-]++)*+)")
_PLAIN_END = lazy.pattern(rb"@[\w.-]++>?\Z")
_NAMES = lazy.pattern(rb'"(?>[^"\\]++|\\.)*+"|\([^()]*+\)')
_SIGNER = lazy.pattern(rb"(?:^|;)\s*+d\s*=\s*([\w.-]+)")
_NAME_WORD = lazy.pattern(r"[a-z]{3,}")
_HOST_IN_NAME = lazy.pattern(r"(?:@|www\.)([a-z0-9-]+(?:\.[a-z0-9-]+)+)|\b([a-z0-9-]+\.(?:com|net|org))\b")
# As in `headers`.
_VALUE_BYTES = 1_000
# Postfix cuts a header at 100 kB.
_AUTHOR_BYTES = 128_000


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """The facts about each message's sender."""
    yield categorical(SENDER, list(map(_facts, batch.messages, batch.links)))


def _facts(message: Message, links: Links) -> list[str]:
    headers = dict(reversed(message.headers))
    author = headers.get(b"from", b"").strip()
    if not (own := _author_site(author)):
        return []
    found = [f"sender's site: {own}", *_name_facts(author[-_VALUE_BYTES:], own)]
    for name, title in _COMPARED.items():
        if other := _site(headers.get(name, b"")[:_VALUE_BYTES]):
            found.append(f"sender: {title} is at {'its' if other == own else 'another'} site")
    signers: set[str] = set()
    if b"dkim-signature" in headers:
        signatures = (value for name, value in message.headers[: limits.HEADERS] if name == b"dkim-signature")
        signers = {
            site(host.decode()) for value in signatures for host in _SIGNER.findall(value[:_VALUE_BYTES].lower())
        }
    for what, sites in (
        ("DKIM signatures", signers),
        ("links", {site(address.host) for address, _ in links.targets if address.host}),
        ("images", {site(address.host) for address in links.images if address.host}),
    ):
        if sites:
            share = "no" if own not in sites else "all" if len(sites) == 1 else "some"
            found.append(f"sender: {share} {what} are at its site")
    return found


def _author_site(author: bytes) -> str:
    """The site of the address that a mail reader shows, however the rest of From is padded or disguised."""
    if author.count(b"@") != 1 or not _PLAIN_END.search(author[-_VALUE_BYTES:]):
        author = likeliest_address(both_ends(author, _AUTHOR_BYTES)).encode(errors="replace")
    return _site(author[-_VALUE_BYTES:])


def _site(value: bytes) -> str:
    """Of the address in a header. A display name may hold another, to deceive."""
    hosts = _HOST.findall(_NAMES.sub(b"", value) if value.count(b"@") > 1 else value)
    return site(hosts[-1].decode().lower()) if hosts else ""


def _name_facts(author: bytes, own: str) -> list[str]:
    written, bracket, address = author.rpartition(b"<")
    name = decode_header(written.strip(b' "\t\n')) if bracket else ""
    name = name.lower() if name.isascii() else normalise(name).replace(" . ", ".").replace(" @ ", "@")
    if not name:
        return ["sender: no display name"]
    if (named := _HOST_IN_NAME.search(name)) and site(named[1] or named[2]) != own:
        return ["sender: the display name names another site"]
    words, mailbox = _NAME_WORD.findall(name), address.partition(b"@")[0].decode("latin-1").lower()
    where = "its site" if any(w in own for w in words) else "its address" if any(w in mailbox for w in words) else ""
    return [f"sender: the display name is in {where}" if where else "sender: the display name is not in its address"]
