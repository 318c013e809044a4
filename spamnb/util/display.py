"""Text for people: counts, sizes and bars, and what comes from mail or a file's name made harmless."""

# With tab and carriage return, OWASP's list; then the wide forms that East Asian spreadsheets take for them.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def printable(text: str) -> str:
    """Spell out line breaks, escape codes and direction marks, so that they cannot act."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def begins_a_formula(cell: str) -> bool:
    return cell.startswith(("\t", "\r")) or cell.lstrip().startswith(_FORMULA_STARTS)


def spreadsheet_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    text = printable(text)
    return f"'{text}" if begins_a_formula(text) else text


def counted(number: int, noun: str) -> str:
    """'1 message', '1,200 messages'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def file_size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 100_000 else f"{size / 1e3:,.1f} kB"


def bar(share: float, width: int, mark: str) -> str:
    """A bar padded to `width`. Anything above nothing shows."""
    return (mark * max(round(share * width), share > 0)).ljust(width)
