"""Decides whether a message is one more copy of a spam that enough of a site's users have reported.

Being much alike is not enough: a phish is often a copy of genuine mail, with only its sender and links changed.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from spamnb.engine.site.report_book import Vote


def is_reported(alike: Sequence[Vote], sites: frozenset[str], needed: int, *, looks_wanted: bool) -> bool:
    """`alike` are the votes on mail that is much like the message, and `sites` are the message's."""
    reports = [vote for vote in alike if vote.label == "spam"]
    rescuers = users_of(vote for vote in alike if vote.label == "ham" and vote.sites <= sites)
    reporters_of = Counter(site for _, site in {(report.user, site) for report in reports for site in report.sites})

    def fits(report: Vote) -> bool:
        if report.sites <= sites:
            return True
        # A campaign may give each copy sites of its own. The message must have the others, and as many in all.
        recurring = {site for site in report.sites if reporters_of[site] > 1}
        return len(sites) >= len(report.sites) and (recurring <= sites if recurring else not looks_wanted)

    reporters = users_of(filter(fits, reports))
    return len(reporters) >= needed and len(reporters) > len(rescuers)


def users_of(votes: Iterable[Vote]) -> set[str]:
    """Return the users who gave these votes."""
    return {vote.user for vote in votes}
