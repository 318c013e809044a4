"""The value of an Authentication-Results header, by the grammar of RFC 8601.

Providers bend that grammar: Microsoft names no server, and puts bare domains between the results. So a clause that
is not understood is passed over. The `authres` library refuses such headers whole, and recurses into comments.
"""

from typing import NamedTuple

from spamnb.mail import lazy
from spamnb.mail.structured import scan, with_words_decoded

_SERVER = lazy.pattern(r'\s*+("_*+"|[^\s;="]++)(?!\s*+=)')
_METHOD = r"(?:^|;)\s*+(spf|dkim|dmarc|arc)\s*+(?:/\s*+\d++\s*+)?=\s*+"
_RESULT = lazy.pattern(_METHOD + r"([\w-]++)([^;]*+)")
_FAILURE = lazy.pattern(_METHOD + r"((?:soft|hard)?fail)(?![^\s;(])")
_PROPERTY = lazy.pattern(r"\s(header|smtp)\s*+\.\s*+(\w++)\s*+=\s*+(\S*+(?>\s++@\S*+)*+)")
# The properties that say whose domain a method checked, the best first.
_IDENTITIES = {
    "spf": ("smtp.mailfrom", "smtp.mail", "smtp.helo"),
    "dkim": ("header.d", "header.i"),
    "dmarc": ("header.from",),
    "arc": (),
}


class Result(NamedTuple):
    """The outcome of one check."""

    method: str
    """'spf', 'dkim', 'dmarc' or 'arc'."""
    outcome: str
    """Such as 'pass' or 'fail'."""
    domain: str = ""
    """The domain that was checked; '' if the server gives none."""


class Report(NamedTuple):
    """One Authentication-Results header, in lower case."""

    server: str
    """Its authserv-id; '' if it has none."""
    results: list[Result]
    is_sound: bool
    """False if text that the server copied from the sender may have broken out of its comment or quotation."""


def parse(value: bytes) -> Report:
    """Read a header's value, of any length. Nothing is refused."""
    written = value.decode(errors="replace")
    # Some servers encode the whole value if the sender put a byte over 127 into it.
    written = (with_words_decoded(written) if written.lstrip().startswith("=?") else written).lower()
    text, mask, is_sound = scan(written)
    named = _SERVER.match(mask)
    server = text[slice(*named.span(1))].strip('".') if named else ""
    results = [
        Result(found[1], found[2], _domain(found[1], text[slice(*found.span(3))], found[3]))
        for found in _RESULT.finditer(mask)
    ]
    # Servers copy the sender's address into comments without escaping it. So a failure that stands like a
    # clause counts even where the grammar takes it for part of a comment or quotation.
    hidden = set(_FAILURE.findall(written)) - {result[:2] for result in results}
    return Report(server, results + [Result(*failure) for failure in sorted(hidden)], is_sound)


def _domain(method: str, text: str, mask: str) -> str:
    properties: dict[str, str] = {}
    for found in _PROPERTY.finditer(mask):
        domain = text[slice(*found.span(3))].rpartition("@")[2].strip('"<>.')
        # Of two that differ, one came from the sender, and so neither is believed.
        if properties.setdefault(name := f"{found[1]}.{found[2]}", domain) != domain:
            properties[name] = "?"
    return next(filter(None, map(properties.get, _IDENTITIES[method])), "")
