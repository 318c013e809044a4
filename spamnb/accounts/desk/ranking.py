"""Puts each list in order. Only a bounded number of messages is fetched and judged for that."""

import heapq
import time
from collections.abc import Callable
from typing import NamedTuple

from spamnb.accounts.desk import listing, usefulness
from spamnb.accounts.desk.account import DeskAccount
from spamnb.accounts.desk.judging import Judge
from spamnb.accounts.desk.listing import Listed
from spamnb.accounts.desk.results import Counts
from spamnb.mailboxes.misfiled import CLEARLY_HAM, CLEARLY_SPAM
from spamnb.util.arrays import Array

Fetch = Callable[[list[bytes]], None]
"""Fetches what it can, and reports a failure without raising it."""
MOST_UNSURE, _MOST_JUNKED = 200, 100
# Looking for mislabelled mail takes as long as a calibration, and a few lessons change little.
_SUSPECTS_SECONDS = 600
_LEFT_OUT = "It was left out of training, because it did not look like the other mail in its folder."
_LOOKS_LIKE_SPAM = "It was learned as wanted, but the rest of the training suggests that it is spam."
_LOOKS_WANTED = "It was learned as spam, but the rest of the training suggests that it is wanted."


class Ranked(NamedTuple):
    """A message's place in a list, in a form that can be compared among accounts."""

    key: tuple[float, float]
    digest: bytes
    note: str = ""


class Ranking:
    """One account's lists. What is costly to work out is kept for as long as it holds."""

    def __init__(self, account: DeskAccount) -> None:
        self._account = account
        self._lists: dict[object, tuple[object, list[Listed]]] = {}
        self._of_unsure, self._of_junked = Judge(account.engine), Judge(account.engine)
        self._features: dict[bytes, Array] = {}
        self._suspects: tuple[object, float, dict[bytes, float]] | None = None

    def counts(self) -> Counts:
        """Return the length of each list, without fetching anything."""
        return Counts(len(self._listed(listing.unsure)), len(self._listed(listing.junked)), len(self.doubtful()))

    def to_review(self, fetch: Fetch) -> list[Ranked]:
        """Rank the newest unsure mail by what its labels would teach. The rest follows by date."""
        account, listed = self._account, self._listed(listing.unsure)
        newest = [one.digest for one in listed[:MOST_UNSURE]]
        fetch(newest)
        verdicts = self._of_unsure.verdicts(account.messages(newest))
        unsure = [digest for digest, verdict in verdicts.items() if verdict.label == "unsure"]
        known, extract = self._features, account.engine.feature_keys
        features = self._features = {one: known[one] if one in known else extract(account.raw(one)) for one in unsure}
        places = {unsure[number]: place for place, number in enumerate(usefulness.order(list(features.values())))}
        return [Ranked((places.get(one.digest, MOST_UNSURE), -one.time), one.digest) for one in listed]

    def no_longer_unsure(self) -> list[bytes]:
        """Return those of the newest unsure messages that the model is now sure of."""
        newest = [one.digest for one in self._listed(listing.unsure)[:MOST_UNSURE]]
        self._account.fetch(newest)
        verdicts = self._of_unsure.verdicts(self._account.messages(newest))
        return [digest for digest, verdict in verdicts.items() if verdict.label != "unsure"]

    def junked(self, fetch: Fetch, since: float) -> list[Ranked]:
        """Rank the mail in Junk by its probability: as judged now for the likeliest mistakes, and else as on record."""
        listed = [one for one in self._listed(listing.junked) if one.time >= since]
        judged = ((one.probability, one.digest) for one in listed if one.probability is not None)
        digests = [one.digest for one in _unjudged(listed)] + [one for _, one in heapq.nsmallest(_MOST_JUNKED, judged)]
        fetch(digests)
        verdicts, ranked = self._of_junked.verdicts(self._account.messages(digests)), []
        for digest, when, probability, is_doubted in listed:
            if verdict := verdicts.get(digest):
                # A rule, such as a list, outranks how the message reads.
                by_rule = {"spam": 1.0, "ham": 0.0} if verdict.reason else {}
                probability = by_rule.get(verdict.label, verdict.probability)
            elif probability is None:
                probability = 0.0 if is_doubted else 1.0
            ranked.append(Ranked((probability, -when), digest))
        return ranked

    def junked_off_record(self, fetch: Fetch) -> list[Listed]:
        """Fetch and return the newest mail in Junk of which the history knows nothing."""
        with self._account.engine.admin.history() as history:
            listed = [one for one in _unjudged(self._listed(listing.junked)) if not history.rows_of(one.digest)]
        fetch([one.digest for one in listed])
        return listed

    def doubtful(self) -> list[Ranked]:
        """Rank the labels that the rest of the training contradicts, and then what training left out."""
        ranked = {}
        for one in self._listed(self._mislabelled):
            odds = one.probability or 0.0
            note = _LOOKS_LIKE_SPAM if odds >= CLEARLY_SPAM else _LOOKS_WANTED
            ranked[one.digest] = Ranked((min(odds, 1 - odds), -one.time), one.digest, note)
        left_out = {one.digest: Ranked((1, -one.time), one.digest, _LEFT_OUT) for one in self._listed(listing.left_out)}
        return list((left_out | ranked).values())

    def _listed(self, make: Callable[[DeskAccount], list[Listed]]) -> list[Listed]:
        version, kept = self._account.version(), self._lists.get(make)
        if kept is None or kept[0] != version:
            kept = self._lists[make] = version, make(self._account)
        return kept[1]

    def _mislabelled(self, account: DeskAccount) -> list[Listed]:
        engine, kept, now = account.engine, self._suspects, time.monotonic()
        version = engine.admin.version()
        if kept is None or (kept[0] != version and now - kept[1] > _SUSPECTS_SECONDS):
            kept = self._suspects = version, now, engine.admin.held_out_probabilities()
        pairs = zip(kept[2].items(), engine.entries(list(kept[2])), strict=True)
        contradicted = {
            digest: probability
            for (digest, probability), entry in pairs
            if entry and (probability >= CLEARLY_SPAM if entry.label == "ham" else probability <= CLEARLY_HAM)
        }
        return listing.learned(account, contradicted)


def _unjudged(junked: list[Listed]) -> list[Listed]:
    """Return the doubted, and then the newest, of the mail with no verdict on record, such as another filter's."""
    unjudged = (one for one in junked if one.probability is None)
    return sorted(unjudged, key=lambda one: not one.is_doubted)[:_MOST_JUNKED]
