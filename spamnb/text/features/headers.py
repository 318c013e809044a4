"""Features of the headers: their words, shapes and order."""

import re
import string
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from spamnb import limits
from spamnb.mail import authentication, lazy
from spamnb.mail.charsets import decode_header
from spamnb.mail.headers import Header, is_usual
from spamnb.text import tokens
from spamnb.text.batch import Batch
from spamnb.text.folding import normalise
from spamnb.text.keys import HEADERS, Namespace, hash_all

# Bounds on the say of one long header, above what most real ones need. Feature version 1 fixed them.
_VALUE_BYTES = 1_000
_TOKENS_A_HEADER = 60
_SHAPE_BYTES = 30
# Names are slow to decode, and real mail has one each of From, To, Cc and Reply-To.
_DECODED_HEADERS = 12
# Host names and addresses stay in one piece.
_DOTTED_WORDS = tokens.alphabet(inside_words="._-")
_SHAPES = bytes.maketrans(
    (string.ascii_uppercase + string.ascii_lowercase + string.digits + "\t\n").encode() + bytes(range(128, 256)),
    b"A" * 26 + b"a" * 26 + b"9" * 10 + b"  " + b"?" * 128,
)

# Verdicts, mailbox state and dates give the label away in training and mean nothing on delivery.
# The transfer encoding is the sender's free choice.
_NEVER_READ = lazy.pattern(
    rb"spam|junk|virus|scann|bogo|phish|bulk-?(?:score|signature)|(?<!up)date|time|expir|status$|score|verdict"
    rb"|^x-(?:amavis|barracuda|proofpoint|forefront|mimecast|razor|pyzor|dcc|crm114|sophos|ironport|cmae|vade|tm-as"
    rb"|ms-exchange-organization|microsoft-|hashcash|folder|text-classification|classification|filter|bayes|rspam)"
    rb"|^x-(?:apple-(?:movetofolder|action)|yahoofilteredbulk|message-delivery|ui-(?:out-)?filterresults|tuid|icl-|clx-)"
    rb"|^x-(?:mras$|vr-|assp-|klms-|mlf-threat|sid-result$)"
    rb"|^content-(?:transfer-encoding|length)$"
)
# One mailing list repeats the same dozen values on its ham and its spam, and would outvote the rest.
# The others are opaque, or are read elsewhere.
_NAME_ONLY = lazy.pattern(
    rb"list-|(?:sender|errors-to|precedence|x-beenthere|subject)$|x-mailman|arc-|x-google-|x-gm-|x-ms-|x-ymail|autocrypt"
)
_SIGNING_DOMAIN = lazy.pattern(rb"\bd=([\w.-]+)")
_BOUNDARY = lazy.pattern(rb"boundary=\"?([^\";\s]+)", re.IGNORECASE)


def namespaces(batch: Batch) -> Iterator[Namespace]:
    """The features of each message's headers."""
    messages = batch.messages
    sizes: list[int] = []
    names: list[bytes] = []
    texts: list[bytes] = []
    for message in messages:
        before, decoded = len(names), 0
        headers = message.headers
        if len(headers) > limits.HEADERS:
            # Made-up headers must not crowd out the real ones.
            headers = [header for header in headers if is_usual(header[0])][: limits.HEADERS]
        for name, value in headers:
            if read := _reader(name):
                if read is _with_readable_names and (decoded := decoded + 1) > _DECODED_HEADERS:
                    read = bytes.strip
                names.append(name)
                # A sender can put any number of signatures' results before that of DMARC.
                texts.append(read(value if read is authentication.result_words else value[:_VALUE_BYTES]))
        if b"authentication-results" in names[before:]:
            _blank_forged_results(headers, texts)
        sizes.append(len(names) - before)
    rows, values = np.arange(len(messages)).repeat(sizes), tokens.whole(texts)
    name_hashes = hash_all(names)

    def in_header(kind: str, spans: tokens.Spans) -> Namespace:
        hashes = tokens.join_hashes(name_hashes[spans.passages], spans.hashes())

        def text(index: int) -> str:
            return f"{names[spans.passages[index]].decode().title()}: {spans.text(index)}"

        return Namespace(HEADERS, kind, hashes, rows[spans.passages], text)

    words = tokens.tokenise_passages(values.translated(tokens.LOWER_CASE), _DOTTED_WORDS)
    yield in_header("header", words.select(words.places(words.passages) < _TOKENS_A_HEADER))
    yield in_header("header shape", values.select(values.lengths > 0).translated(_SHAPES).clipped(_SHAPE_BYTES))

    firsts = np.flatnonzero(rows[:-1] == rows[1:])
    order = tokens.join_hashes(name_hashes[firsts], name_hashes[firsts + 1])

    def neighbours(index: int) -> str:
        return b", ".join(names[firsts[index] : firsts[index] + 2]).decode().title()

    yield Namespace(HEADERS, "header order", order, rows[firsts], neighbours)


def is_read(name: bytes) -> bool:
    """Whether the header of this lower-case name gives any features."""
    return _reader(name) is not None


def _blank_forged_results(headers: Sequence[Header], texts: list[bytes]) -> None:
    """`texts` ends with the values that were read from these headers."""
    trusted = authentication.trusted(headers)
    read = [(place, name) for place, (name, _) in enumerate(headers) if _reader(name)]
    for index, (place, name) in enumerate(read, -len(read)):
        if name == b"authentication-results" and place not in trusted:
            texts[index] = b""


@lru_cache(maxsize=2_048)
def _reader(name: bytes) -> Callable[[bytes], bytes] | None:
    """What takes the telling part out of this header's value; None if the header is to be ignored."""
    if _NEVER_READ.search(name):
        return None
    if _NAME_ONLY.match(name):
        return lambda value: b""
    if name.endswith(b"received"):
        return lambda value: value.rsplit(b";", 1)[0].strip()
    if name in (b"dkim-signature", b"domainkey-signature"):
        return lambda value: b" ".join(_SIGNING_DOMAIN.findall(value))
    if name == b"authentication-results":
        return authentication.result_words
    if name == b"content-type":
        return _type_and_boundary_shape
    if name in (b"from", b"to", b"cc", b"reply-to"):
        return _with_readable_names
    return bytes.strip


def _type_and_boundary_shape(value: bytes) -> bytes:
    boundary = _BOUNDARY.search(value)
    return boundary[1].translate(_SHAPES) + b" " + value.partition(b";")[0] if boundary else value.strip()


def _with_readable_names(value: bytes) -> bytes:
    if value.isascii() and b"=?" not in value:
        return value.strip()
    return normalise(decode_header(value)).encode()
