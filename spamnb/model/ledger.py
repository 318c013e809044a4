"""Which messages were learned, and as what. It is what makes a repeated lesson harmless."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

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
        ham, spam = (dict.fromkeys(split_digests(run), label) for label, run in zip(LABELS, self, strict=True))
        return ham | spam


def split_digests(run: bytes) -> list[bytes]:
    digests: list[bytes] = np.frombuffer(run, f"V{DIGEST_BYTES}").tolist()
    return digests
