"""A message as the page shows it: plain text with the telling words marked, and where its links really go."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import regex

from spamnb.errors import SpamnbError
from spamnb.lists import parse_entry
from spamnb.mail import urls
from spamnb.mail.author import author_of_message
from spamnb.mail.email import Email
from spamnb.mail.message import Message, parse
from spamnb.mail.sites import site
from spamnb.review.untrusted import shortened
from spamnb.text.folding import normalise
from spamnb.util.display import printable

_MOST_CHARACTERS, _SUBJECT_CHARACTERS, _MOST_LINKS = 50_000, 160, 100
_UNSPACED = r"[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = rf"(?:(?!{_UNSPACED})[\p{{L}}\p{{N}}\p{{M}}\p{{Cf}}])+"
_BLANK_LINES = regex.compile(r"\n{3,}")


class Piece(NamedTuple):
    """A run of a message's text."""

    text: str
    leaning: str = ""
    """'spam' or 'ham' for a telling word, and otherwise empty."""


class Link(NamedTuple):
    """A link, with any redirector taken off."""

    host: str
    target: str
    shown: str
    """The text that the reader would click."""
    is_disguised: bool
    """Whether that text names another site."""


class Reading(NamedTuple):
    """All that the page shows of an opened message."""

    address: str
    """The sender, if an entry of a list can name them and nobody else; otherwise empty."""
    to: str
    subject: list[Piece]
    text: list[Piece]
    hidden_text: list[Piece]
    is_cut: bool
    links: list[Link]
    more_links: int
    images: int
    files: list[str]


def read(raw: bytes, telling_words: Iterable[tuple[str, float]]) -> Reading:
    """Decode a message for the page. Nothing is fetched, and its attachments stay closed."""
    email = Email(raw)
    message = parse(email)
    leanings = {_folded(word): "spam" if contribution > 0 else "ham" for word, contribution in telling_words}
    text, links = _tidy(message.text), _links(message)
    hidden = _tidy("".join(stretch.text for stretch in message.stretches if stretch.hidden))
    return Reading(
        _listable(author_of_message(email).address),
        email.header_text(b"to"),
        list(_marked(shortened(email.header_text(b"subject"), _SUBJECT_CHARACTERS), leanings)),
        list(_marked(text[:_MOST_CHARACTERS], leanings)),
        list(_marked(hidden[:_MOST_CHARACTERS], leanings)),
        max(len(text), len(hidden)) > _MOST_CHARACTERS,
        links[:_MOST_LINKS],
        len(links[_MOST_LINKS:]),
        len(message.images),
        [name for _, _, name in message.parts if name],
    )


def _listable(address: str) -> str:
    # A sender could call themselves *@example.org, which on a list means the whole domain.
    try:
        name = parse_entry(address).rpartition("@")[0]
    except SpamnbError:
        return ""
    return address if name and address.startswith(f"{name}@") and address.isprintable() else ""


def _tidy(text: str) -> str:
    return str(_BLANK_LINES.sub("\n\n", "\n".join(" ".join(line.split()) for line in text.splitlines()))).strip()


def _folded(word: str) -> str:
    return normalise(word).replace(" ", "")


def _marked(text: str, leanings: dict[str, str]) -> Iterator[Piece]:
    """The text in pieces. A word is marked however it is disguised, since the model saw through that too."""
    unspaced = sorted((word for word in leanings if regex.search(_UNSPACED, word)), key=len, reverse=True)
    folded, end = cache(_folded), 0
    for word in regex.finditer("|".join([*map(regex.escape, unspaced), _WORD]), text):
        if leaning := leanings.get(folded(word[0])):
            yield from (Piece(text[end : word.start()]), Piece(word[0], leaning))
            end = word.end()
    if text[end:]:
        yield Piece(text[end:])


def _links(message: Message) -> list[Link]:
    found = urls.of_message(message)
    links = (
        _link(address, shown, target) for (address, shown), target in zip(found.targets, found.written, strict=True)
    )
    # The address that a link only shows is also found in the text, but leads nowhere.
    only_shown = {shown.strip() for _, shown in message.links} - {target for target, _ in message.links}
    true_links = dict.fromkeys(link for link in links if link.shown or link.target not in only_shown)
    return sorted(true_links, key=lambda link: not link.is_disguised)


def _link(address: urls.Address, shown: str, target: str) -> Link:
    named = urls.resolve(shown.strip().lower()).host
    is_disguised = bool(named and address.host) and site(named) != site(address.host)
    return Link(printable(address.host or address.scheme), printable(target), shown.strip(), is_disguised)
