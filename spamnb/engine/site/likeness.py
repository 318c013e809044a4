"""Tells how much alike messages are: by a sample of their features (a bottom-k MinHash sketch), and by their sites."""

from collections.abc import Sequence

import numpy as np

from spamnb.mail import urls
from spamnb.mail.addresses import addresses
from spamnb.mail.sites import site
from spamnb.text.extractor import Features
from spamnb.text.keys import ATTACHMENTS, CONTENT, SPARE_BITS, groups_of
from spamnb.util.arrays import Array, locate
from spamnb.util.hosts import HOST_CHARACTERS

# The share of their features that two messages must have in common. docs/server.md gives the measurements.
_ALIKE = 0.5
# With so many, an estimate's standard error is at most 0.045.
_SIZE = 128
_HASH = np.dtype("<u4")
# Two messages that are only a picture or a link have little content, so their headers must agree too.
_FEWEST_FEATURES = 20
_MOST_SITES = 100


def sketch(features: Features) -> bytes:
    """Return the sketch of what one message shows."""
    keys = features.matrix.first_rows(1).keys
    groups = groups_of(keys)
    content = keys[(groups == CONTENT) | (groups == ATTACHMENTS)]
    hashes = (content if len(content) >= _FEWEST_FEATURES else keys) >> np.uint64(SPARE_BITS)
    return np.unique(hashes.astype(_HASH))[:_SIZE].tobytes()


def sites(features: Features) -> frozenset[str]:
    """Return the sites that one message claims to come from, and that it links to."""
    message = features.message(0)
    hosts = [address.rpartition("@")[2] for address in addresses(message.headers, b"from")]
    hosts += [address.host for address, _ in urls.of_message(message).targets]
    return frozenset(list(dict.fromkeys(site(host[-HOST_CHARACTERS:]) for host in hosts if host))[:_MOST_SITES])


class Sketches:
    """Many sketches, arranged so that finding those like one more costs little."""

    def __init__(self, sketches: Sequence[bytes]) -> None:
        hashes = np.frombuffer(b"".join(sketches), _HASH)
        owners = np.arange(len(sketches)).repeat([len(one) // _HASH.itemsize for one in sketches])
        order = hashes.argsort()
        self._sketches, self._hashes, self._owners = sketches, hashes[order], owners[order]

    def alike(self, sketched: bytes) -> list[int]:
        """Return the places of the sketches whose messages are much like this one's."""
        mine = np.frombuffer(sketched, _HASH)
        runs = zip(
            self._hashes.searchsorted(mine).tolist(), self._hashes.searchsorted(mine, "right").tolist(), strict=True
        )
        sharing = np.concatenate([self._owners[:0], *(self._owners[start:end] for start, end in runs if start < end)])
        places, shared = np.unique(sharing, return_counts=True)
        # Fewer shared hashes than these cannot be enough, and most sketches are ruled out that way.
        likely = places[shared >= _ALIKE * len(mine) / 2].tolist()
        return [place for place in likely if _similarity(mine, np.frombuffer(self._sketches[place], _HASH)) >= _ALIKE]


def _similarity(one: Array, other: Array) -> float:
    """Estimate the share of two messages' features that both have."""
    # Up to here, each sketch has all the hashes of its message.
    lowest = np.union1d(one, other)[:_SIZE]
    return float(np.mean(locate(one, lowest)[1] & locate(other, lowest)[1]))
