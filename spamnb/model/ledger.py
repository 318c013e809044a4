"""Which messages were learned, and as what. It is what makes a repeated lesson harmless."""

from collections.abc import Mapping
from typing import NamedTuple

from spamnb.items import LABELS, Label
from spamnb.mail.canonical import DIGEST_BYTES


class Ledger(NamedTuple):
    """Each class's digests, sorted and run together: scoring needs only their number."""

    ham: bytes = b""
    spam: bytes = b""

    @classmethod
    def of(cls, labels: Mapping[bytes, Label]) -> "Ledger":
        return cls(*(b"".join(sorted(digest for digest, has in labels.items() if has == label)) for label in LABELS))

    def sizes(self) -> tuple[int, int]:
        return len(self.ham) // DIGEST_BYTES, len(self.spam) // DIGEST_BYTES

    def labels(self) -> dict[bytes, Label]:
        return {digest: label for label, run in zip(LABELS, self, strict=True) for digest in split_digests(run)}


def split_digests(run: bytes) -> list[bytes]:
    return [run[start : start + DIGEST_BYTES] for start in range(0, len(run), DIGEST_BYTES)]
