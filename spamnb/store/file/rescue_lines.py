"""The protected senders in a model file. Each line has its own checksum, so that damage costs only that line."""

import json

from xxhash import xxh3_64_hexdigest

from spamnb.store import rescues
from spamnb.store.rescues import Identity, Rescued, Rescues

_CHECKSUM_BYTES = 16


def encode(table: Rescues) -> bytes:
    """Return the bytes that are stored."""
    rows = sorted(rescues.encode(*row) for row in table.items())
    return b"".join(row + xxh3_64_hexdigest(row).encode() + b"\n" for row in rows)


def decode(lines: bytes) -> Rescues:
    """The rows of every line that matches its checksum."""
    parted = ((line[:-_CHECKSUM_BYTES], line[-_CHECKSUM_BYTES:]) for line in lines.split(b"\n"))
    return dict(rescues.decode(row) for row, checksum in parted if xxh3_64_hexdigest(row).encode() == checksum)


def find(lines: bytes, sender: Identity) -> Rescued | None:
    """One sender's row, without decoding the others. No name can imitate a row's start, since JSON escapes quotes."""
    start = lines.find(json.dumps(sender).removesuffix("]").encode() + b", [")
    if start < 0:
        return None
    return rescues.decode(lines[start : lines.index(b"\n", start) - _CHECKSUM_BYTES])[1]
