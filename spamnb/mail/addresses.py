"""The addresses in a message's headers, and which messages it answers. `author` reads From for the lists."""

from collections.abc import Sequence

from spamnb import limits
from spamnb.mail import lazy
from spamnb.mail.headers import Header

_MESSAGE_ID = lazy.pattern(rb"<([^<>\s]+)>")


def values(fields: Sequence[Header], *names: bytes) -> list[bytes]:
    """The values of the fields with these names, in order."""
    return [value for name, value in fields if name in names]


def addresses(fields: Sequence[Header], *names: bytes, most_bytes: int = limits.HEADER_VALUE_BYTES) -> list[str]:
    """The addresses in the fields of these names, in lower case."""
    # Imported here because it would add 4% to every `filter`, and few messages need it.
    from email.utils import getaddresses

    text = b",".join(values(fields, *names))[:most_bytes].decode(errors="replace")
    try:
        return [address.lower().rstrip(".") for _, address in getaddresses([" ".join(text.split())]) if "@" in address]
    except RecursionError:  # Comments and groups nest.
        return []


def message_ids(fields: Sequence[Header], *names: bytes) -> list[bytes]:
    """The message IDs in the fields with these names."""
    # In a long References, the parent comes last.
    return [found for value in values(fields, *names) for found in _ids_in(value[-limits.HEADER_VALUE_BYTES :])]


def _ids_in(value: bytes) -> list[bytes]:
    return _MESSAGE_ID.findall(value) or value.split()[:1]
