"""Recognises a message after a program has changed its header, as mbsync does to each one that it copies.

The model's digest covers nearly every header, so the model alone would take each copy for a new message.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

from spamnb import limits
from spamnb.mail import headers
from spamnb.mail.canonical import canonical, digest
from spamnb.mail.synchronisers import MARKS
from spamnb.mailboxes.mailbox import Fetched
from spamnb.mailboxes.state import State

_LONGEST_MARKS = 200
# With the body, these identify a message: all that a reader sees, and the route that it came by.
# A Message-ID alone would not do, since anyone can write it.
_IDENTIFYING = headers.field_pattern(
    rb"received|from|sender|reply-to|to|cc|subject|date|message-id|content-type|content-transfer-encoding"
)
_EXTENSION = headers.field_pattern(rb"x-[\w-]+")
# Each field that `forms` leaves out costs a hash of the whole message.
_MOST_FIELDS_TRIED = 50


class Mail(NamedTuple):
    """A fetched message, identified in a way that all its copies share."""

    folder: str
    uid: int
    source: str
    raw: bytes
    """The canonical bytes, without a synchroniser's headers."""
    arrived: str
    digest: bytes
    """The digest of the first copy that was seen, and so the same for every copy."""
    is_altered: bool
    """Whether it differs from the first copy that was seen."""


def recognise(state: State, folder: str, source: str, fetched: Fetched) -> Mail:
    """Match a fetched message to any earlier copy of it, and record this copy in the state."""
    message = canonical(fetched.raw)
    end = headers.block_end(message)
    # A header past the limit makes the message unfit to learn, and must not take long here.
    end = end if end <= limits.HEADER_BYTES else 0
    block, body = b"\n" + message[:end], message[end:]
    own = digest(message)
    marks = [(mark.start(), mark[0].decode("latin-1")) for mark in MARKS.finditer(block)]
    unmarked = canonical(MARKS.sub(b"", block)[1:] + body) if marks else message
    row = state.execute("SELECT known_as FROM copies WHERE digest = ?", [own]).fetchone()
    if row:
        known_as = row[0]
    else:
        fields = _identifying_fields(block)
        # Bare text has no header, and its first lines are its words.
        fingerprint = digest(b"\n".join(fields) + b"\n\n" + body) if fields else digest(unmarked)
        known_as = _first_copy(state, own, digest(unmarked), fingerprint)
        kept = json.dumps(marks if sum(len(text) for _, text in marks) <= _LONGEST_MARKS else [])
        state.execute("INSERT INTO copies VALUES (?, ?, ?, ?, ?)", [own, known_as, fingerprint, digest(unmarked), kept])
    return Mail(folder, fetched.uid, source, unmarked, fetched.arrived, known_as, own != known_as)


def header_digest(raw: bytes) -> bytes:
    """Return a digest that is the same for a message and for its header alone."""
    head = canonical(raw[: limits.HEADER_BYTES])
    return digest(b"\n".join(_identifying_fields(b"\n" + head[: headers.block_end(head)])))


def digests(state: State, known_as: bytes) -> list[bytes]:
    """Return every digest under which the model may have learned a message."""
    rows = state.execute("SELECT digest, unmarked FROM copies WHERE known_as = ?", [known_as])
    return list(dict.fromkeys([known_as, *(one for row in rows for one in row)]))


def forms(state: State, mail: Mail) -> Iterator[bytes]:
    """Yield the exact bytes that other copies of a message may have had, since only those can unlearn it."""
    rows = state.execute("SELECT DISTINCT marks FROM copies WHERE known_as = ? AND marks != '[]'", [mail.digest])
    markings: list[list[tuple[int, str]]] = [[], *(json.loads(marks) for (marks,) in rows)]
    whole = b"\n" + mail.raw
    fields = [field.span() for field in _EXTENSION.finditer(whole, 0, headers.block_end(mail.raw) + 1)]
    # Try the message as it is, and then without each X- field that another program may have added.
    for start, end in [(0, 0), *fields[:_MOST_FIELDS_TRIED]]:
        for marks in markings:
            form = whole[:start] + whole[end:]
            for place, text in marks:
                form = form[:place] + text.encode("latin-1") + form[place:]
            yield form[1:]


def unrecognised(state: State, folder: str) -> list[int]:
    """Return the UIDs that version 1 of the state recorded, which have no entry among the copies yet."""
    query = (
        "SELECT uid FROM examined WHERE folder = ? AND digest != x'' AND digest NOT IN (SELECT known_as FROM copies)"
    )
    return [uid for (uid,) in state.execute(query, [folder])]


def _identifying_fields(block: bytes) -> list[bytes]:
    return sorted(b" ".join(field.split()) for field in _IDENTIFYING.findall(block))


def _first_copy(state: State, own: bytes, unmarked: bytes, fingerprint: bytes) -> bytes:
    if state.status(own):
        return own
    row = state.execute("SELECT known_as FROM copies WHERE fingerprint = ?", [fingerprint]).fetchone()
    if row:
        return bytes(row[0])
    return unmarked if state.status(unmarked) else own
