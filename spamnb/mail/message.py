"""A message as its reader sees it."""

from collections.abc import Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from spamnb import limits
from spamnb.mail import formats, headers, lazy, marks, mime
from spamnb.mail.authentication import has_travelled
from spamnb.mail.budget import Budget
from spamnb.mail.charsets import decode_header
from spamnb.mail.content import Content, Stretch, shortened
from spamnb.mail.email import Email
from spamnb.mail.headers import Header
from spamnb.mail.parts import Part

if TYPE_CHECKING:
    from spamnb.mail.attachments.helper import Opener

_FORWARDED = frozenset(("message/rfc822", "message/global", "message/news", "message/partial"))
_RULE_LINE = lazy.pattern(rb"\n {0,3}-?\d[\d.]{0,5} [A-Z_][A-Za-z\d_]{3}")
# However short, a mail takes as long as this many header lines.
_MAIL_COST = 100


class Attached(NamedTuple):
    """What a reader finds on opening the attachments."""

    text: str = ""
    links: Sequence[tuple[str, str]] = ()
    facts: Set[str] = frozenset()
    """Such as 'encrypted PDF'."""


class Message(NamedTuple):
    """A decoded message: what its reader sees, and what the features are taken from."""

    headers: Sequence[Header] = ()
    subject: str = ""
    text: str = ""
    links: Sequence[tuple[str, str]] = ()
    """HTML links, as (target, visible text)."""
    images: Sequence[str] = ()
    tags: Set[str] = frozenset()
    hidden_characters: int = 0
    parts: Sequence[tuple[str, str, str]] = ()
    """Each displayed part's (type, charset, file name)."""
    image_text: str = ""
    """What stands in for the images while they are blocked."""
    attached: Attached = Attached()
    excesses: Set[str] = frozenset()
    """The limits that it is past, such as 'MIME depth'."""
    stretches: Sequence[Stretch] = ()
    """The body's text by style, with what seems hidden. It is empty where the body is one plain text."""


def parse(email: Email, *, attachments: bool = False) -> Message:
    """Decode a message, be it mail or bare text.

    Unless `attachments` are read, forwarded mail counts as body text and files stay closed.
    """
    reader = _Reader(attachments)
    body, attached = reader.body, reader.attached
    fields = reader.read_mail(email, body, 0)
    reader.read_files()
    if reader.files == 1 and body.is_empty() and not attached.is_empty():
        # With nothing else to see, the attachment is the message.
        attached.tags |= body.tags
        body, attached = attached, body
    return Message(
        fields,
        _subject(fields),
        marks.without_notices(body.text(limits.TEXT_CHARACTERS)),
        _distinct(body.links),
        list(dict.fromkeys(body.images))[: limits.LINKS],
        body.tags,
        body.hidden_characters,
        reader.parts,
        " ".join(body.image_texts),
        Attached(attached.text(limits.ATTACHMENT_CHARACTERS), _distinct(attached.links), reader.facts),
        reader.excesses,
        body.all_stretches(),
    )


class _Reader:
    """Sorts the parts of one message into body and attachments, within one set of budgets."""

    def __init__(self, attachments: bool) -> None:
        self._attachments = attachments
        self.body, self.attached = Content(), Content()
        self.parts: list[tuple[str, str, str]] = []
        self.facts: set[str] = set()
        self.excesses: set[str] = set()
        self.files = 0
        self._waiting: list[tuple[Part, int]] = []
        self._budget = Budget(self.excesses)
        self._opener: Opener | None = None

    def read_mail(self, email: Email, into: Content, depth: int) -> list[Header]:
        fields, body = email.headers_and_body
        if len(email.canonical) - len(body) > limits.HEADER_BYTES or len(fields) > limits.HEADERS:
            self.excesses.add("header size")
        root = mime.parse_tree(fields, body, self.excesses)
        if depth == 0 and (original := _reported(fields, root)):
            return self.read_mail(Email.from_canonical(_as_message(original)), into, 1)
        self._read_tree(root, into, depth)
        return fields

    def read_files(self) -> None:
        """Attachments come after the body, so that they cannot spend its budgets."""
        for _ in range(limits.ATTACHMENTS):
            if not self._waiting:
                return
            # Largest first: a row of empty files then hides nothing.
            self._waiting.sort(key=lambda entry: entry[0].end - entry[0].start)
            part, depth = self._waiting.pop()
            if part.kind in _FORWARDED:
                self._read_inner(_as_message(part), self.attached, depth)
            else:
                self._read_file(part, self.attached, depth)
        if self._waiting:
            self.facts.add("more attachments than are read")

    def _read_tree(self, root: Part, into: Content, depth: int) -> None:
        documents = []
        resources = mime.resources(root) if self._attachments and root.children else ()
        shown = list(mime.displayed(root)) if root.children else [root]
        is_shown = set(shown)
        for part in shown:
            if part.kind in _FORWARDED and not self._attachments:
                self._read_inner(_as_message(part), into, depth)
                continue
            is_listed = b"type" in part.fields and (self._attachments or not part.kind.startswith("message/"))
            if is_listed and len(self.parts) < limits.MIME_PARTS:
                self.parts.append((part.kind, part.option(b"charset"), part.file_name()))
            if part in resources:
                self._keep(part, into, depth)
            elif formats.wraps_the_body(part) or (formats.is_invitation(part) and not self._attachments):
                self._read_file(part, into, depth)
            elif not formats.is_shown_as_text(part):
                self._keep(part, into, depth)
            elif document := into.add_text(part):
                documents.append(document)
        # An invitation comes as a further alternative, and readers show it beside the text.
        if invitations := [part for part in resources if part.kind == "text/calendar"]:
            for part in sorted(set(invitations) - is_shown, key=lambda part: part.start):
                self._keep(part, into, depth)
        if documents:
            self._render(documents, into)
            twins = [part for part in mime.leaves(root) if part.kind == "text/plain" and part not in is_shown]
            if twins:
                into.add_twin(twins[-1])

    def _keep(self, part: Part, into: Content, depth: int) -> None:
        self.files += into is self.body
        has_room = self._attachments and len(self._waiting) < limits.MIME_PARTS
        if has_room and (part.kind in _FORWARDED or formats.may_hold_text(part)):
            self._waiting.append((part, depth))

    def _render(self, documents: list[str], into: Content) -> None:
        from spamnb.mail.html.render import render

        render(documents, into, self._budget, is_file=into is self.attached)

    def _read_inner(self, message: bytes, into: Content, depth: int) -> None:
        """A forwarded mail, or what a file wraps."""
        if not self._budget.spend("mail in mail", _MAIL_COST):
            return
        lines = message.count(b"\n", 0, headers.block_end(message)) + message.count(b"\n--")
        # Each level is a copy, so a large mail is followed less far.
        if depth >= limits.ATTACHMENT_DEPTH or depth * len(message) > limits.ATTACHMENT_BYTES:
            self.excesses.add("mail in mail")
        elif self._budget.spend("mail in mail", lines):
            subject = _subject(self.read_mail(Email.from_canonical(message), into, depth + 1))
            if self._attachments:
                into.texts.insert(0, subject)
            return
        spans = mime.leaf_spans(Part(message, 0, len(message), {}), limits.ATTACHMENTS)
        leaves = filter(formats.is_shown_as_text, (Part.with_header(message, *span) for span in spans))
        self._render([document for leaf in leaves if (document := into.add_text(leaf))], into)

    def _read_file(self, part: Part, into: Content, depth: int) -> None:
        if depth >= limits.ATTACHMENT_DEPTH:
            self.excesses.add("mail in mail")
            return
        content = part.content()
        kind = formats.recognise(part, content)
        if kind == formats.MAIL:
            self._read_inner(_as_message(part), into, depth)
        elif kind in (formats.TEXT, formats.HTML):
            fields = {b"type": f"text/{kind}; charset={part.option(b'charset')}".encode()}
            self._read_tree(Part(content, 0, len(content), fields), into, depth + 1)
        elif kind:
            from spamnb.mail.attachments.helper import Opener

            self._opener = self._opener or Opener()
            opened = self._opener.open(kind, content)
            self.facts.update(opened.facts)
            into.texts.append(opened.text)
            into.links += [(target, "") for target in opened.links]
            for entity in opened.entities:
                self._read_inner(entity.replace(b"\r\n", b"\n"), into, depth)


def _reported(fields: list[Header], root: Part) -> Part | None:
    """The mail that SpamAssassin has wrapped in a report of its verdict."""
    if not root.children or len(root.children) != 2 or root.children[1].option(b"x-spam-type") != "original":
        return None
    report, original = root.children
    # A sender could pass their own text off as the report, beside a harmless original; but theirs has travelled.
    if report.kind != "text/plain" or not _RULE_LINE.search(report.content()) or has_travelled(fields):
        return None
    return original


def _as_message(part: Part) -> bytes:
    content = part.content()
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n")
    envelope = headers.ENVELOPE.match(content)
    return content[envelope.end() :] if envelope else content


def _subject(fields: Sequence[Header]) -> str:
    value = next((value for name, value in fields if name == b"subject"), b"")
    if len(value) > limits.HEADER_VALUE_BYTES:
        value = shortened(value.decode("latin-1"), limits.HEADER_VALUE_BYTES).encode("latin-1")
    return marks.subject_without_tags(decode_header(value))


def _distinct(links: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Links with text come first, so that empty ones cannot crowd them out."""
    if len(links) <= limits.LINKS:
        return links
    return sorted(dict.fromkeys(links), key=lambda link: not link[1].strip())[: limits.LINKS]
