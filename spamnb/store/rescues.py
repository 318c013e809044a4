"""The table of protected senders: for each, the digests of their messages that a person rescued."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from spamnb.mail.canonical import DIGEST_BYTES

# No real name has capitals here.
_ANY_NAME = "ANY NAME"


class Identity(NamedTuple):
    """A sender. The display name is part of it, since many senders may share one address. Both are in lower case."""

    address: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} <{self.address}>" if self.name else self.address

    def under_any_name(self) -> "Identity":
        """Stands for the address as a whole. It is protected too, for as long as no other sender seems to share it."""
        return self._replace(name=_ANY_NAME)

    def is_one_sender(self) -> bool:
        """False for an address as a whole."""
        return self.name != _ANY_NAME


# A layer keeps a sender with no messages, to end the protection that its base gives them.
Rescued = tuple[bytes, ...]
Rescues = Mapping[Identity, Rescued]
# None takes a sender out of the table.
RescueChanges = Mapping[Identity, Rescued | None]


def updated(rescues: Rescues, changes: RescueChanges) -> Rescues:
    """Return the table after these changes."""
    return {sender: rescued for sender, rescued in {**rescues, **changes}.items() if rescued is not None}


def record(sender: Identity, rescued: Rescued | None) -> list[Any]:
    """One row as JSON values."""
    return [*sender, None if rescued is None else [digest.hex() for digest in rescued]]


def from_record(row: Any) -> tuple[Identity, Rescued | None]:
    """Raises TypeError or ValueError unless spamnb could have written the row."""
    address, name, digests = row
    rescued = None if digests is None else tuple(map(bytes.fromhex, digests))
    if not (type(address) is type(name) is str and all(len(digest) == DIGEST_BYTES for digest in rescued or ())):
        raise ValueError("a rescued sender is not valid")
    return Identity(address, name), rescued


def encode(sender: Identity, rescued: Rescued) -> bytes:
    """One row as a line of ASCII, without its line break."""
    return json.dumps(record(sender, rescued)).encode()


def decode(line: bytes | str) -> tuple[Identity, Rescued]:
    """Raises TypeError or ValueError."""
    sender, rescued = from_record(json.loads(line))
    return sender, rescued or ()
