"""Makes a sender's text safe to quote in a plain-text mail."""

import re
import unicodedata

from spamnb.mail.invisible import visible

# A mail reader makes a link of a host, an address, anything with a scheme, and a Windows network path.
_LINKING = re.compile(r"\.(?=[^\s.])|:(?=\S)(?<!\d:)|:(?=[^\s\d])|@|\\")
_SPELT = {".": "[.]", ":": "[:]", "@": "[at]", "\\": "[\\]"}
# A host may have an ideographic full stop for a dot. The blank Braille cell shows as a space.
_SPACED = str.maketrans({"\u3002": "\u3002 ", "\u2800": " "})
# Normalising can make one character many, so only this many times the wanted length is read.
_READ_TIMES = 20


def defanged(text: str, most: int) -> str:
    """Return the text as one line of at most `most` visible characters, none of which can be clicked."""
    # NFKC turns the wide and small forms of the marks into the plain ones, as a browser would.
    plain = unicodedata.normalize("NFKC", visible(text[: _READ_TIMES * most])).translate(_SPACED)
    line = " ".join("".join(c if c.isprintable() else " " for c in plain).split())
    line = _LINKING.sub(lambda mark: _SPELT[mark[0]], line)
    return line if len(line) <= most else f"{line[: most - 1]}…"
