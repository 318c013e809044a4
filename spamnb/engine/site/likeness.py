"""Tells how much alike messages are: by a sample of their features (a bottom-k MinHash sketch), and by their sites."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from spamnb.mail import lazy, urls
from spamnb.mail.addresses import addresses, values
from spamnb.mail.sites import site
from spamnb.sources.reports import FORWARD
from spamnb.text.extractor import Features
from spamnb.text.keys import ATTACHMENTS, CONTENT, SPARE_BITS, groups_of
from spamnb.util.arrays import Array, locate
from spamnb.util.hosts import HOST_CHARACTERS

# The share of their features that two messages must have in common. docs/reference/server.md gives the measurements.
_ALIKE = 0.5
# With this many hashes, an estimate's standard error is at most 0.045.
_SIZE = 128
_HASH = np.dtype("<u4")
# About 20 words. Strangers may well write as few alike, so such mail must also have the same sender.
_FEWEST_FEATURES = 60
_MOST_SITES, _ADDRESS_CHARACTERS = 100, 200
_LIST_HEADERS = frozenset((b"list-id", b"list-post", b"mailing-list", b"x-beenthere"))
_REPLY = lazy.pattern(r"(?i)\W*(?:re|aw|sv|antw|odp|res|ynt|回复|答复|回覆)\s*[:：]")


class Outline(NamedTuple):
    """Enough of a message to recognise a copy of it."""

    sketch: bytes
    sender: str
    """The address in From."""
    sites: frozenset[str]
    """The domains that the message claims to come from, and that it links to."""
    is_answer: bool
    """Whether it is a reply or a forward."""

    @classmethod
    def of(cls, features: Features) -> "Outline":
        """Return the outline of one message."""
        message = features.message(0)
        sender = next(iter(addresses(message.headers, b"from")), "")[-_ADDRESS_CHARACTERS:]
        hosts = [sender.rpartition("@")[2], *(address.host for address, _ in urls.of_message(message).targets)]
        sites = list(dict.fromkeys(site(host[-HOST_CHARACTERS:]) for host in hosts if host))[:_MOST_SITES]
        has_prefix = _REPLY.match(message.subject) or FORWARD.match(message.subject)
        return cls(
            sketch(features), sender, frozenset(sites), bool(has_prefix or values(message.headers, b"in-reply-to"))
        )

    @property
    def sender_site(self) -> str:
        """The site of the address in From."""
        return site(self.sender.rpartition("@")[2])


def sketch(features: Features) -> bytes:
    """Return the sketch of one message's visible content and attachments."""
    keys = features.matrix.first_rows(1).keys
    groups = groups_of(keys)
    hashes = keys[(groups == CONTENT) | (groups == ATTACHMENTS)] >> np.uint64(SPARE_BITS)
    return np.unique(hashes.astype(_HASH))[:_SIZE].tobytes()


def is_list_post(features: Features) -> bool:
    """Return whether a message came through a mailing list."""
    return any(name in _LIST_HEADERS for name, _ in features.message(0).headers)


def is_short(sketched: bytes) -> bool:
    """Return whether a message has too little text to be known by that alone."""
    return len(sketched) < _FEWEST_FEATURES * _HASH.itemsize


def share_of_common_part(sketched: bytes, others: Sequence[bytes]) -> float:
    """Estimate what share a message has of the features that all the others have."""
    mine, common = np.frombuffer(sketched, _HASH), reduce(np.intersect1d, (np.frombuffer(one, _HASH) for one in others))
    # A full sketch says nothing of the hashes above its last.
    common = common[common <= mine[-1]] if len(mine) == _SIZE else common
    return float(locate(mine, common)[1].mean()) if len(common) else 0.0


class Sketches:
    """Many sketches, arranged so that finding those like one more costs little."""

    def __init__(self, sketches: Sequence[bytes]) -> None:
        hashes = np.frombuffer(b"".join(sketches), _HASH)
        owners = np.arange(len(sketches)).repeat([len(one) // _HASH.itemsize for one in sketches])
        order = hashes.argsort()
        self._sketches, self._hashes, self._owners = sketches, hashes[order], owners[order]

    def alike(self, sketched: bytes) -> list[int]:
        """Return the places of the sketches whose messages are much like this one's, the most alike first."""
        mine = np.frombuffer(sketched, _HASH)
        runs = zip(
            self._hashes.searchsorted(mine).tolist(), self._hashes.searchsorted(mine, "right").tolist(), strict=True
        )
        sharing = np.concatenate([self._owners[:0], *(self._owners[start:end] for start, end in runs if start < end)])
        places, shared = np.unique(sharing, return_counts=True)
        # Fewer shared hashes than these cannot be enough, and most sketches are ruled out that way.
        likely = places[shared >= _ALIKE * len(mine) / 2].tolist()
        shares = {place: _similarity(mine, np.frombuffer(self._sketches[place], _HASH)) for place in likely}
        return sorted((place for place in likely if shares[place] >= _ALIKE), key=lambda place: -shares[place])


def _similarity(one: Array, other: Array) -> float:
    """Estimate the share of two messages' features that both have."""
    # Up to here, each sketch has all the hashes of its message.
    lowest = np.union1d(one, other)[:_SIZE]
    return float(np.mean(locate(one, lowest)[1] & locate(other, lowest)[1]))
