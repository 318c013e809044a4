"""Formats text for people: counts, sizes and bars, and untrusted text with its control characters escaped."""

# OWASP lists these four, with tab and carriage return. East Asian spreadsheets also accept their wide forms.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def printable(text: str) -> str:
    """Spell out line breaks, escape codes and direction marks, so that they cannot act."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def begins_a_formula(cell: str) -> bool:
    """Return whether a spreadsheet might run this cell as a formula."""
    return cell.startswith(("\t", "\r")) or cell.lstrip().startswith(_FORMULA_STARTS)


def spreadsheet_cell(text: str) -> str:
    """Escape text so that a spreadsheet will not take it for a formula."""
    text = printable(text)
    return f"'{text}" if begins_a_formula(text) else text


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as '1 message' or '1,200 messages'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def file_size(size: int) -> str:
    """Return a size in bytes as kB or MB."""
    return f"{size / 1e6:,.1f} MB" if size >= 100_000 else f"{size / 1e3:,.1f} kB"


def bar(share: float, width: int, mark: str) -> str:
    """Draw a bar for a share from 0 to 1, padded to `width`. Any share above 0 gets at least one mark."""
    return (mark * max(round(share * width), share > 0)).ljust(width)
