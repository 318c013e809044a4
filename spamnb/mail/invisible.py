"""Removes the characters that take no room on the screen."""

import regex

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]+")


def visible(text: str) -> str:
    """The text without zero-width and formatting characters."""
    return str(_INVISIBLE.sub("", text))
