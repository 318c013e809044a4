"""Makes text from mail, and file names, harmless where we show it."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: str) -> str:
    """Spell out line breaks, escape codes and direction marks, so that they cannot act."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def spreadsheet_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def counted(number: int, noun: str) -> str:
    """'1 message', '1,200 messages'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
