"""Who a message is from, as mail readers show it.

Readers agree on one well-formed mailbox. On anything else each guesses in its own way, so there every address
that any of them could show counts as a reading. Nothing is cut short, and the time is linear.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from spamnb.mail import lazy
from spamnb.mail.email import Email
from spamnb.mail.headers import block_end, every_field
from spamnb.mail.structured import Scanned, scan, with_words_decoded

_LOCAL = r'[^\0- \x7f()<>\[\]:;@\\,"]'
_DOMAIN = r"[^\0-,/:-@\[-^`{-\x7f]"
_ADDRESS = rf'((?:{_LOCAL}++|"_++")@{_DOMAIN}++)'
# These two are matched against a mask.
_MAILBOX = lazy.pattern(rf"[^<>@,;:\\]*+<\s*+{_ADDRESS}\s*+>\s*+|\s*+{_ADDRESS}\s*+")
_LAST_ADDRESS = lazy.pattern(rf"(?:<\s*+{_ADDRESS}\s*+>|(?:^|:)\s*+{_ADDRESS})[\s,;]*+\Z")

_BRACKETED = lazy.pattern(r"<([^<>@]*+@[^<>]*+)")
# The domain is only looked ahead at, since in a@b@c it is the next address's local part too.
_ANY_ADDRESS = lazy.pattern(rf"(?<!{_LOCAL})({_LOCAL}*+)@(?=({_DOMAIN}++))")
_QUOTED_NAME = lazy.pattern(r'(?<!\S)"[^"\\]*+"(?![^\s<])')
_DOT_ATOM = lazy.pattern(rf"{_LOCAL}++")
_INNERMOST_COMMENT = lazy.pattern(r"\([^()]*+\)")
_BARE_RETURN = lazy.pattern(rb"\r(?!\r?\n)")


class Author(NamedTuple):
    """What the From headers of a message say. Addresses are in lower case."""

    readings: frozenset[str] = frozenset()
    """Every address that a mail reader might show as the sender."""
    address: str = ""
    """The sender, if there is only one reading; else ''."""
    is_well_formed: bool = False
    """If not, the server that checked authentication may have seen no sender at all."""


def author_of_message(email: Email) -> Author:
    """Read a message's From headers, however many other headers stand around them."""
    author = author_of(value for _, value in every_field(email.canonical, b"from"))
    if b"\n" in email.raw and _BARE_RETURN.search(email.raw, 0, block_end(email.raw)):
        # Some programs end a line at a bare carriage return, as the canonical form does, and others do not.
        return Author(author.readings | author_of(value for _, value in every_field(email.raw, b"from")).readings)
    return author


def author_of(from_values: Iterable[bytes]) -> Author:
    """Read the values of all of a message's From headers."""
    values = [value.decode(errors="replace") for value in from_values]
    authors = map(_author, set(values))
    if len(values) == 1:
        return next(authors)
    return Author(frozenset(reading for author in authors for reading in author.readings))


def likeliest_address(from_value: bytes) -> str:
    """The address that most readers show, or '' if there is none: the last in angle brackets, or else the last."""
    value = from_value.decode(errors="replace")
    scanned = scan(value)
    # A bracket or quote mark that is left open is only a character of the name.
    text, mask = (scanned.text, scanned.mask) if scanned.is_sound and "@" in scanned.mask else (value, value)
    start, end = max((found.span(1) for found in _BRACKETED.finditer(mask)), default=(0, len(mask)))
    found = _addresses_in([_closed_up(text[start:end])])
    return found[-1] if found else ""


def _author(value: str) -> Author:
    if "@" not in value and "=?" not in value and value.isascii():
        return Author()
    scanned = scan(value)
    mailbox = _MAILBOX.fullmatch(scanned.mask) if scanned.is_sound else None
    if mailbox and (address := _address_at(mailbox, scanned)) and not _hides_an_address(value, mailbox):
        written = scanned.text[slice(*mailbox.span(mailbox.lastindex or 0))]
        return Author(frozenset([address]), address, written.lower() == address)
    readings = frozenset(_addresses_in(_spellings(value, scanned)))
    # Honest programs leave commas and brackets in a name unquoted. That is harmless if no other address is near.
    for form in (scanned, Scanned(value, value, False)) if len(readings) == 1 else ():
        if (last := _LAST_ADDRESS.search(form.mask)) and (address := _address_at(last, form)) in readings:
            return Author(readings, address)
    return Author(readings)


def _address_at(found: re.Match[str], scanned: Scanned) -> str:
    """The address that a pattern found in the mask; '' if readers would differ over it."""
    written = scanned.text[slice(*found.span(found.lastindex or 0))]
    if written.count("@") > 1 or "=?" in written or "\\" in written or _folded(written) != written:
        return ""
    local, _, domain = written.lower().rpartition("@")
    bare = local.strip('"')
    return f"{bare if _DOT_ATOM.fullmatch(bare) else local}@{domain.rstrip('.')}"


def _hides_an_address(value: str, mailbox: re.Match[str]) -> bool:
    """Whether a comment or an encoded word holds an address in angle brackets, which some readers take first."""
    shown = with_words_decoded(_QUOTED_NAME.sub("", value))
    return len(_BRACKETED.findall(shown)) > bool(mailbox[1])


def _spellings(value: str, scanned: Scanned) -> set[str]:
    """The value as it is left by each way to treat encoded words, odd characters, comments and spaces."""
    decoded = with_words_decoded(value)
    folded = _folded(decoded)
    uncommented = {_INNERMOST_COMMENT.sub("", folded), _folded(with_words_decoded(scanned.text))}
    texts = {value, decoded, folded, *uncommented}
    if "\u202e" in decoded:
        # After a right-to-left override, text is shown backwards.
        texts.add(folded[::-1])
    return texts | set(map(_closed_up, (folded, *uncommented)))


def _closed_up(text: str) -> str:
    """Without quoting, or the spaces that the obsolete syntax allows in an address."""
    text = " ".join(text.replace('"', "").replace("\\", "").split())
    return text.replace(" @", "@").replace("@ ", "@").replace(" .", ".").replace(". ", ".")


def _addresses_in(texts: Iterable[str]) -> list[str]:
    found = dict.fromkeys(chain.from_iterable(_ANY_ADDRESS.findall(text.lower()) for text in texts))
    return [local.lstrip("'") + "@" + host for local, domain in found if (host := domain.strip("._-"))]


def _folded(text: str) -> str:
    """Without invisible characters, and with the plain form of each wide or styled one."""
    if text.isascii() and text.isprintable():
        return text
    return text.translate({ord(character): _plain_form(character) for character in set(text)})


def _plain_form(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Cc", "Cf") or "\ufe00" <= character <= "\ufe0f" or character == "\u034f":
        return " " if character in "\t\n" else ""
    if character in "。｡":
        return "."
    # One character at a time, since normalising a long run of accents is quadratic. A few expand to whole phrases.
    plain = unicodedata.normalize("NFKC", character)[:4]
    return plain if plain.isascii() or category[0] in "LMN" else " "
