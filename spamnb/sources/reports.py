"""Takes the reported messages out of a report: a mail in which a user has forwarded them as attachments."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from spamnb.errors import LimitError, describe
from spamnb.items import Item, Skip
from spamnb.mail import lazy, mime
from spamnb.mail.email import Email
from spamnb.mail.parts import Part
from spamnb.sources import containers

NOTHING_ATTACHED = (
    "no message is attached to this report, so nothing was learned from it. "
    "Send it again with 'Forward as attachment', which keeps the message's own headers"
)
_MAIL_TYPES = ("message/rfc822", "message/global", "application/vnd.ms-outlook")
# How mail apps begin the subject of a forward, in the most used languages.
FORWARD = lazy.pattern(r"(?i)\W*(?:fwd?|wg|tr|rv|enc|doorst|vs|vb|pd|i|ilt|пересл|转发|轉寄|転送|전달)\s*[:：]")
_LOOKED_AT, _MOST_FORWARDS = 20, 3


def attached_messages(reports: Iterable[Item | Skip]) -> Iterator[Item | Skip]:
    """Yield the messages that are attached to each report, with its label. A report with none is an error."""
    for report in reports:
        if isinstance(report, Skip):
            yield report
            continue
        try:
            parts = _innermost(_attached(Email(report.raw)))
        except LimitError as error:
            yield Skip(report.source, str(error), True)
            continue
        if not parts:
            yield Skip(report.source, NOTHING_ATTACHED, True)
        for number, part in enumerate(parts, 1):
            yield _item(f"{report.source}, attachment {number}", part.content(), report)


def warning_of_reports(items: Iterable[Item | Skip], warn: Callable[[str], None]) -> Iterator[Item | Skip]:
    """Yield the same items. If most of the first ones look like reports, call `warn` before any is learned."""
    first = list(islice(rest := iter(items), _LOOKED_AT))
    looks = [_looks_like_a_report(item) for item in first if isinstance(item, Item)]
    if 2 * sum(looks) > len(looks):
        warn(
            "warning: this looks like mail that someone forwarded to report it. Without --forwarded, spamnb learns "
            "the address and words of the person who forwarded it. To learn the attached messages instead, run "
            "'spamnb unlearn' on this mail, and then 'spamnb learn' with --forwarded"
        )
    return chain(first, rest)


def _looks_like_a_report(item: Item) -> bool:
    try:
        email = Email(item.raw)
        is_bounce = email.header_text(b"content-type").lower().startswith("multipart/report")
        # Wanted mail is often forwarded in its text, but spam seldom is.
        is_forwarded_spam = item.label == "spam" and FORWARD.match(email.header_text(b"subject"))
        return not is_bounce and bool(is_forwarded_spam or _attached(email))
    except LimitError:
        return False


def _innermost(parts: list[Part]) -> list[Part]:
    """A user may report a colleague's forward of a spam. Learning that would teach the colleague's own words."""
    for _ in range(_MOST_FORWARDS):
        emails = [Email(part.content()) for part in parts]
        inner = [_attached(email) if FORWARD.match(email.header_text(b"subject")) else [] for email in emails]
        if not any(inner):
            break
        parts = [one for part, attached in zip(parts, inner, strict=True) for one in attached or [part]]
    return parts


def _attached(report: Email) -> list[Part]:
    leaves = mime.leaves(mime.parse_tree(*report.headers_and_body, set()))
    return [part for part in leaves if part.kind in _MAIL_TYPES or part.extension() in ("eml", "msg")]


def _item(source: str, content: bytes, report: Item) -> Item | Skip:
    if not containers.is_outlook_message(content):
        return Item(source, content, report.label) if content.strip() else Skip(source, "it is empty", True)
    from spamnb.sources import outlook

    try:
        return Item(source, outlook.as_mail(content), report.label)
    except Exception as error:
        # The library raises errors of many kinds for a damaged file.
        return Skip(source, describe(error), True)
