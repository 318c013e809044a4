"""Puts each list in order. Only a bounded number of messages is fetched and judged for that."""

import heapq
from collections.abc import Callable
from typing import NamedTuple

from spamnb.accounts.desk import listing
from spamnb.accounts.desk.account import DeskAccount

MOST_UNSURE, _MOST_JUNKED = 200, 100
Fetch = Callable[[DeskAccount, list[bytes]], None]
"""Fetches what it can, and reports a failure without raising it."""
_LEFT_OUT = "It has not been learned, because it does not look like the other mail in its folder."


class Ranked(NamedTuple):
    """A message's place in a list, in a form that can be compared among accounts."""

    key: tuple[float, ...]
    digest: bytes
    note: str = ""


class Ranking:
    """The orders that are costly to work out, and so are kept for as long as they hold."""

    def to_review(self, account: DeskAccount, fetch: Fetch) -> list[Ranked]:
        """Rank the unsure mail."""
        return [Ranked((place,), one.digest) for place, one in enumerate(listing.unsure(account))]

    def doubtful(self, account: DeskAccount) -> list[Ranked]:
        """Rank the mail that looks mislabelled or misfiled."""
        return [Ranked((1, -one.time), one.digest, _LEFT_OUT) for one in listing.left_out(account)]


def junked(account: DeskAccount, fetch: Fetch, since: float) -> list[Ranked]:
    """Rank the mail in Junk by its probability: as judged now for the likeliest mistakes, and else as on record."""
    listed = [one for one in listing.junked(account) if one.time >= since]
    # Another filter's mail has no verdict on record, so the newest of it is judged.
    unjudged = sorted((one for one in listed if one.probability is None), key=lambda one: not one.is_doubted)
    closest = heapq.nsmallest(_MOST_JUNKED, ((one.probability, one.digest) for one in listed if one.probability))
    digests = [*(one.digest for one in unjudged[:_MOST_JUNKED]), *(digest for _, digest in closest)]
    fetch(account, digests)
    verdicts, ranked = account.verdicts(digests), []
    for digest, time, probability, is_doubted in listed:
        if verdict := verdicts.get(digest):
            # Mail that a rule junks, such as the block list, is no mistake however it reads.
            is_ruled = verdict.label == "spam" and bool(verdict.reason)
            probability = 1.0 if is_ruled else 0.0 if verdict.label == "ham" else verdict.probability
        elif probability is None:
            probability = 0.0 if is_doubted else 1.0
        ranked.append(Ranked((probability, -time), digest))
    return ranked


def no_longer_unsure(account: DeskAccount) -> list[bytes]:
    """Return those of the newest unsure messages that the model is now sure of."""
    digests = [one.digest for one in listing.unsure(account)[:MOST_UNSURE]]
    account.fetch(digests)
    return [digest for digest, verdict in account.verdicts(digests).items() if verdict.label != "unsure"]
