"""Counts the learned messages that came from one address, to tell whether several senders share it.

The model counts an address's name and its domain apart, so only the calibration's sample shows them together.
"""

from functools import cached_property
from typing import NamedTuple

from spamnb.engine.training.sampled_views import without_marks
from spamnb.mail.addresses import values
from spamnb.mail.email import Email
from spamnb.store import sample as samples
from spamnb.store.interface import Snapshot
from spamnb.store.rescues import Identity
from spamnb.util.arrays import Array, locate

# One or two may be the sender's own mail, filed wrongly.
_SPAM_OF_A_SHARED_ADDRESS = 3


class FromAddress(NamedTuple):
    """How many sampled messages came from an address."""

    ham: int = 0
    spam: int = 0
    spam_of_this_shape: int = 0
    """Spam whose From was written like this message's."""

    def is_shared(self) -> bool:
        """Whether others have sent spam from the address: ham came from it too, or From was written differently."""
        return self.spam >= _SPAM_OF_A_SHARED_ADDRESS and (self.ham > 0 or self.spam > self.spam_of_this_shape)


class LearnedSenders:
    """Asks one state of a model about any number of addresses."""

    def __init__(self, model: Snapshot) -> None:
        self._model = model

    def from_address(self, sender: Identity, email: Email, digest: bytes) -> FromAddress:
        """Count the messages, other than this one, that came from its sender's address."""
        # A name's words would count beside the address's.
        field = f" {sender.address}".encode(errors="replace") if sender.name else values(email.headers, b"from")[0]
        features, _ = self._model.metadata.extractor().extract([Email(b"From:" + field + b"\n\n.")])
        keys = features.matrix.keys
        names = features.names(keys)
        halves, shape = (
            keys[[name.startswith(f"{kind}: From:") for name in names]] for kind in ("header", "header shape")
        )
        # Most addresses are in no spam, and finding that out is far quicker than reading the sample.
        if not (len(halves) and self._model.look_up(halves).document_frequency[1].all()):
            return FromAddress()
        ham, spam = (
            [held for other, held in of_class.items() if other != digest and _holds(held, halves)]
            for of_class in self._sample
        )
        return FromAddress(len(ham), len(spam), sum(_holds(held, shape) for held in spam))

    @cached_property
    def _sample(self) -> list[dict[bytes, Array]]:
        sample = self._model.sample()
        classes = samples.by_class(sample, self._model.entries)
        return [{digest: without_marks(sample[digest]) for digest in digests} for digests in classes]


def _holds(held: Array, keys: Array) -> bool:
    return bool(locate(held, keys)[1].all())
