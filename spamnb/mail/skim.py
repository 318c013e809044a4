"""A quick and rough reading of a message that took too much work to read properly.

It does not depend on where that work was stopped, so such a message always gives the same features.
"""

import re

from spamnb import limits
from spamnb.mail import formats, lazy, mime
from spamnb.mail.charsets import decode, decode_header
from spamnb.mail.content import Stretch
from spamnb.mail.email import Email
from spamnb.mail.headers import is_usual
from spamnb.mail.message import Message
from spamnb.mail.parts import Part

_HEADERS, _VALUE_BYTES, _PARTS, _CHARACTERS, _LINKS = 50, 500, 50, 12_000, 50
_MARKUP = lazy.pattern(r"<(style|script)\b(?>[^<]++|<(?!/\1))*+[^>]*+>?|<[^<>]*+>", re.IGNORECASE)
_LINK = lazy.pattern(r"""href=["']?(http[^\s"'>]{1,300})""", re.IGNORECASE)


def skim(email: Email) -> Message:
    """The usual headers, and both ends of the text, without their markup. No attachment is opened."""
    # Its table of entities is slow to import, and hardly any message is skimmed.
    import html

    fields, body = email.headers_and_body
    fields = [(name, value[:_VALUE_BYTES]) for name, value in fields if is_usual(name)][:_HEADERS]
    data, texts, links, room = email.canonical, [], [], 2 * limits.MB
    spans = mime.leaf_spans(Part(data, 0, len(data), {}), _PARTS)
    for part in [Part.with_header(data, *span) for span in spans] or [Part(body, 0, len(body), {})]:
        if room > 0 and formats.is_shown_as_text(part):
            text = decode(part.content()[:room], part.option(b"charset") or "utf-8")
            room -= part.end - part.start
            links += _LINK.findall(text)
            texts.append(html.unescape(_both_ends(_MARKUP.sub(" ", text))))
    text = _both_ends("\n".join(texts))
    return Message(
        fields,
        decode_header(dict(reversed(fields)).get(b"subject", b"")),
        text,
        [(target, "") for target in links[:_LINKS]],
        excesses={limits.PAST_THE_BUDGET},
        stretches=[Stretch(text, None)],
    )


def _both_ends(text: str) -> str:
    """Padding may stand before a spam or after it."""
    text, half = " ".join(text.split()), _CHARACTERS // 2
    return text if len(text) <= _CHARACTERS else f"{text[:half]}\n\n{text[-half:]}"
