"""What the receiving server found when it checked SPF, DKIM and DMARC.

A sender can write an Authentication-Results header too, under any name. So a pass counts only from a header that is
surely the receiver's, while a failure counts from any that may be: forging a failure gains a sender nothing.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from spamnb import limits
from spamnb.mail.border import ICLOUD, MICROSOFT, Border, find_border, receiving_host
from spamnb.mail.border import has_travelled as has_travelled
from spamnb.mail.headers import Header
from spamnb.mail.results import Report, Result, parse
from spamnb.mail.sites import site
from spamnb.util.hosts import HOST_CHARACTERS, in_ascii, in_unicode, is_under

# 'neutral' if checks were made, and neither vouch for the sender nor fail.
Outcome = Literal["pass", "fail", "neutral", "unchecked"]

# A header's server is named at its start, before anything that a sender chose.
_NAME_BYTES = 500
_METHODS = frozenset(("spf", "dkim", "dmarc"))
_FAILURES = frozenset(
    [("spf", "fail"), ("spf", "softfail"), ("spf", "hardfail"), ("dkim", "fail"), ("dkim", "hardfail")]
)


class _Candidate(NamedTuple):
    """A header that the receiver may have written."""

    report: Report
    is_likely: bool
    """It has the receiver's name, or stands above the border. Its DMARC failure counts even below a pass."""
    is_trusted: bool
    """Its name and its place are both right. Only then does a pass count."""


def outcome(
    fields: Sequence[Header], domain: str, authserv_ids: Collection[str] = (), milter_of: str | None = None
) -> Outcome:
    """Whether the receiver found that the message comes from this domain.

    `authserv_ids` are the names under which the receiver writes, if they are known. A milter gives its mail server's
    name as `milter_of`, or '' if it was told none.
    """
    owner = site(in_ascii(domain[-HOST_CHARACTERS:]))
    owners = (owner, in_unicode(owner))
    found: Outcome = "unchecked"
    open_methods = set(_METHODS)
    for report, is_likely, is_trusted in _candidates(fields, authserv_ids, milter_of):
        results = [result for result in report.results if result.method in _METHODS]
        if not results:
            continue
        dmarc = [result for result in results if result.method == "dmarc"]
        if is_likely and any(one.outcome == "fail" and _is_aligned(one, owners) for one in dmarc):
            return "fail"
        if found == "pass":
            continue
        # A pass for another domain means that the server read another sender in From than we do.
        if any(one.outcome == "fail" or (one.outcome == "pass" and not _is_aligned(one, owners)) for one in dmarc):
            return "fail"
        passed = _passed(results, owners) & open_methods if report.is_sound else set()
        # Forwarding breaks SPF and mailing lists break DKIM, so either is forgiven if the other vouches for the
        # sender. A pass further down cannot do that, since the sender's own headers lie there.
        if not passed and any(result[:2] in _FAILURES for result in results):
            return "fail"
        found = "pass" if passed and is_trusted else "neutral"
        if is_trusted:
            # A receiver reports each method once: all in one header, or one in each with DMARC on top.
            methods = {result.method for result in results}
            open_methods -= _METHODS if len(methods) > 1 else {"dmarc", *methods}
    return found


def result_words(value: bytes) -> bytes:
    """A header's results as words, such as 'spf-pass'."""
    return " ".join(f"{result.method}-{result.outcome}" for result in parse(value).results).encode()


def trusted(headers: Sequence[Header]) -> set[int]:
    """The places of the Authentication-Results headers that the receiver wrote, judged by the message alone."""
    border = find_border([(name, value[: limits.HEADER_VALUE_BYTES]) for name, value in headers])
    starts = [(name, value[:_NAME_BYTES]) for name, value in headers]
    return {place for place, _, is_trusted in _by_position(starts, border) if is_trusted}


def _candidates(fields: Sequence[Header], authserv_ids: Collection[str], milter_of: str | None) -> Iterator[_Candidate]:
    """The headers that the receiver may have written, from the top down."""
    own_server = (milter_of or "").lower().strip(".")
    ids = authserv_ids or ([own_server] if own_server else [])
    border = find_border(fields, [name.removeprefix("*.") for name in ids])
    # To a milter that knows its server's name, a header's place proves nothing.
    goes_by_place = milter_of is None or not ids
    own_sites = border.sites if goes_by_place else {site(name.removeprefix("*.")) for name in ids}
    end = border.end if milter_of is None else _end_for_milter(fields, border, ids, own_server)
    for place, report, is_trusted in _by_position(fields, border):
        if ids:
            is_trusted = any(_is_named(name, ids) for name in _names(report.server, place, border))
        is_likely = is_trusted or is_under(report.server, own_sites) or (goes_by_place and place < border.line)
        if is_likely or (goes_by_place and place < border.end):
            yield _Candidate(report, is_likely, is_trusted and place < end)
        if is_trusted and border.previous < place < border.line:
            # A server writes above its Received line or below it, and not both.
            end = min(end, border.line)


def _by_position(fields: Sequence[Header], border: Border) -> Iterator[tuple[int, Report, bool]]:
    """Each Authentication-Results header with its place, and whether the Received lines show it as the receiver's."""
    first: str | None = None
    has_line_above = False
    for place, (name, value) in enumerate(fields):
        has_line_above |= name == b"received"
        if name != b"authentication-results":
            continue
        report = parse(value)
        if first is None and place < border.line:
            first = site(report.server[-HOST_CHARACTERS:])
        # With no Received line above it, a header may be the sender's: there, only the first server counts.
        is_own = is_under(report.server, border.sites) or (first is not None and is_under(report.server, [first]))
        yield place, report, place < border.end and (is_own or (has_line_above and place < border.line))


def _end_for_milter(fields: Sequence[Header], border: Border, ids: Collection[str], own_server: str) -> int:
    """A milter never sees its own server's Received line. The first is the sender's, or a trusted gateway's."""
    for place, (name, value) in enumerate(fields):
        if name == b"received":
            host = receiving_host(value)
            return border.end if own_server and host != own_server and _is_named(host, ids) else place
    return len(fields)


def _names(server: str, place: int, border: Border) -> Iterator[str]:
    """The names by which a site can trust a header. Microsoft's has none of its own, and iCloud's have several."""
    yield server
    if border.site == MICROSOFT and place < border.line:
        yield MICROSOFT
    if is_under(server, [ICLOUD]):
        yield ICLOUD


def _is_named(server: str, ids: Collection[str]) -> bool:
    # Exactly, since a server removes forged headers only under its exact name.
    return any(server == name or (name.startswith("*.") and server.endswith(name[1:])) for name in ids)


def _passed(results: Sequence[Result], owners: Collection[str]) -> set[str]:
    """The methods that vouch for the sender. Of two DMARC results that differ, one is the sender's."""
    passed = {one.method for one in results if one.outcome == "pass" and _is_aligned(one, owners)}
    return passed - {one.method for one in results if one.method == "dmarc" and one.outcome != "pass"}


def _is_aligned(result: Result, owners: Collection[str]) -> bool:
    """Whether a result is about the sender's site, as in DMARC's relaxed alignment."""
    if not result.domain:
        return result.method == "dmarc"
    return is_under(result.domain, owners) and site(result.domain[-HOST_CHARACTERS:]) in owners
