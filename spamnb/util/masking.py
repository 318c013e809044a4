"""Hides the password of a URL, mistyped or not, in text that is shown or stored."""

import re
import sys

# What comes before a password: a scheme and perhaps a user, or a colon that begins a word.
_LOGIN = r"""(?:(?:[a-z]:/+|redis[\w+]{0,5}[:;]*/+|redis[\w+]{0,5}:)[^\s:/@]{0,99}:|(?<![^\s'"`=(/]):)"""
# A prefix may hold a user's address, and is no secret.
_SECRET = r"(?:(?!prefix=)\S){1,500}"
_PASSWORDS = (
    rf"({_LOGIN}){_SECRET}(?=@(?!\]))",
    r"(redis[\w+]{0,5}:?//?)[^\s:/@]{1,500}(?=@)",
    r"""((?<![^\s'"`=(/])[\w.-]{1,99}:)[^\s/]{1,500}(?=@[\w.-]+(?::\d|/\d+\b))""",
    # With only a password before it, a server must look like Redis: USER@HOST:993 is a mail account.
    r"""((?<![^\s'"`(]))(?!\()[^\s:'"`]{1,500}(?=@(?:[\w.-]+|\[[\da-f:.]+\]):(?:\d+/\d+|6379|6380)\b)""",
    r"""(\bpassword=)[^\s&'"]+""",
)


def masked(text: str) -> str:
    """Return the text with *** in place of each password."""
    # Only the command line tells where a password with a space in it ends.
    for argument in sys.argv[1:]:
        if (found := re.search(rf"(?is){_LOGIN}(.*\s.*)@", argument)) and "prefix=" not in found[1]:
            for spelling in (found[1], repr(found[1])[1:-1]):
                text = text.replace(f":{spelling}@", ":***@")
    for pattern in _PASSWORDS:
        text = re.sub(pattern, r"\1***", text, flags=re.IGNORECASE)
    return text
