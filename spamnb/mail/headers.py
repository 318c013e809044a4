"""Finds the top-level header block, and tells it from text that only looks like one."""

import re
from itertools import islice

from spamnb import limits
from spamnb.mail import lazy

Header = tuple[bytes, bytes]

# Repeats are possessive, so that no input makes them backtrack. Their groups must be atomic too:
# before Python 3.11.5, (?:...)*+ keeps a repetition that failed halfway.
_NAME = rb"[!-9;-~]++"
# A line with no line break is never a fold: it may be bare text that was stamped.
_FOLDS = rb"(?>[ \t][^\n]*+\n)*+"
# Fields are matched from the line break before them: a literal start makes the search much faster.
_FIELD = lazy.pattern(rb"\n(" + _NAME + rb")[ \t]*:(.*+(?>\n[ \t].*+)*+)")
FIELD_RUN = re.compile(rb"(?>" + _NAME + rb"[ \t]*:[^\n]*+\n" + _FOLDS + rb")*+")
FIELD_NAME = _NAME + rb"[ \t]*:"
DATED_ENVELOPE = rb"From \S++ [^\n]{0,40}\d\d:\d\d[^\n]{0,20}\d{4}[^\n]*+\n"
ENVELOPE = re.compile(rb"From (?![ \t]*:)[^\n]*+\n(?=" + _NAME + rb":)|" + DATED_ENVELOPE)
_EMPTY_LINE = lazy.pattern(rb"\n\r?\n")
MAIL_FIELDS = frozenset(
    b"from to cc date received return-path delivered-to message-id mime-version content-type "
    b"content-transfer-encoding".split()
)
_ESSENTIAL = frozenset(b"from subject content-type content-transfer-encoding".split())
# What senders and mail servers write.
_USUAL = lazy.pattern(
    rb"(?:from|to|cc|bcc|subject|sender|reply-to|in-reply-to|references|message-id|mime-version|return-path|errors-to"
    rb"|precedence|user-agent|x-mailer|x-beenthere|authentication-results|(?:x-)?(?:original|envelope|delivered)-to)$"
    rb"|(?:x-)?received|content-|list-|arc-|dkim-|x-mailman|thread-|x-google-|x-gm-"
)
# Five times as many as give features.
_LEADING_FIELDS = 1_000


def block_end(raw: bytes, start: int = 0) -> int:
    """Where the first empty line begins: up to there, delivery agents see headers."""
    if raw.startswith((b"\n", b"\r\n"), start):
        return start
    empty = _EMPTY_LINE.search(raw, start)
    return empty.start() + 1 if empty else len(raw)


def is_usual(name: bytes) -> bool:
    """Whether senders or mail servers commonly write a header of this lower-case name."""
    return _USUAL.match(name) is not None


def field_pattern(names: bytes) -> re.Pattern[bytes]:
    """For `without_fields`: the fields whose names match this regular expression, in any letter case."""
    return re.compile(rb"\n(?i:" + names + rb")[ \t]*:.*+(?>\n[ \t].*+(?=\n))*+")


def without_fields(block: bytes, fields: re.Pattern[bytes]) -> bytes:
    """A header block less the fields of a `field_pattern`, folds and all."""
    kept = fields.sub(b"", b"\n" + block)
    if fields.match(block, max(block.rfind(b"\n"), 0)) and kept:
        # The last line had no line break of its own, and took the one before it.
        kept += b"\n"
    return kept[1:]


def every_field(message: bytes, names: bytes) -> list[Header]:
    """All the header fields whose names match this regular expression. Unlike `split`, it leaves none out."""
    block = message[: block_end(message)] if re.match(FIELD_NAME, message) or ENVELOPE.match(message) else b""
    fields = re.finditer(rb"\n((?i:" + names + rb"))[ \t]*+:(.*+(?>\n[ \t].*+)*+)", b"\n" + block)
    return [(field[1].lower(), field[2]) for field in fields]


def split(message: bytes) -> tuple[list[Header], bytes]:
    """Split a message with LF endings into (lower-case name, value) pairs and its body."""
    end = block_end(message)
    block = b"\n" + message[:end]
    if end > limits.HEADER_BYTES and _FIELD.match(block):
        return _split_long(message, block)
    if not _FIELD.match(block):
        return [], message
    names, values = zip(*_FIELD.findall(block), strict=True)
    names = tuple(map(bytes.lower, names))
    fields = list(zip(names, values, strict=True))
    known = len(MAIL_FIELDS.intersection(names))
    # The fields cover the block if only their colons and line breaks are left over.
    well_formed = sum(map(len, names + values)) + 2 * len(names) + 1 == len(block) or FIELD_RUN.fullmatch(block, 1)
    if known < (1 if well_formed and end < len(message) else 2):
        return _split_bare_text(message)
    # Lines that are no header, such as a body with no empty line above it, are still text.
    stray = b"" if well_formed else _FIELD.sub(b"", block).strip()
    body = message[end + 1 :]
    return fields, stray + b"\n\n" + body if stray and not _is_encoded(fields) else body


def _split_long(message: bytes, block: bytes) -> tuple[list[Header], bytes]:
    """Of a header past the limit: its first and last fields, and those that a reader acts on, wherever they stand."""
    fields = [(field[1].lower(), field[2]) for field in islice(_FIELD.finditer(block), _LEADING_FIELDS)]
    if len(fields) == _LEADING_FIELDS:
        last = _FIELD.findall(block, len(block) - limits.HEADER_BYTES // 8)[-_LEADING_FIELDS:]
        fields += [(name.lower(), value) for name, value in last]
    for wanted in sorted(_ESSENTIAL - dict(fields).keys()):
        if field := re.search(rb"\n(?i:" + wanted + rb")[ \t]*:(.*+(?>\n[ \t].*+)*+)", block):
            fields.append((wanted, field[1]))
    if len(MAIL_FIELDS.intersection(dict(fields))) < (1 if len(block) <= len(message) else 2):
        return _split_bare_text(message)
    return fields, message[len(block) :] or _FIELD.sub(b"", block, _LEADING_FIELDS)


def _split_bare_text(message: bytes) -> tuple[list[Header], bytes]:
    line, _, rest = message.partition(b"\n")
    if line[:8].lower() == b"subject:":
        # Tables often hold a whole message on its Subject line.
        cut = line.rfind(b" ", 8, 200) if len(line) > 200 else len(line)
        cut = max(cut, 8)
        return [(b"subject", line[8:cut])], line[cut:] + b"\n" + rest
    return [], message


def _is_encoded(fields: list[Header]) -> bool:
    return any(name == b"content-transfer-encoding" and b"base64" in value.lower() for name, value in fields)
