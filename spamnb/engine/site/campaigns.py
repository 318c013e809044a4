"""Decides whether a message is one more copy of a spam that enough of a site's users have reported.

Being much alike is not enough. A phish may be genuine mail with other links, a colleague may quote the spam, and two
posts to a mailing list may be mostly its footer.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from spamnb.engine.site import likeness
from spamnb.engine.site.likeness import Outline
from spamnb.engine.site.report_book import Vote

# The share that a copy must have of the features that the reported messages all have.
_OF_THE_COMMON_PART = 0.9
# One address, such as a contact form's, may put any short text into the same long template. This is below 1, because
# personalised copies share a few features by chance.
_OF_ONE_SENDERS_COMMON_PART = 0.97


def is_reported(
    message: Outline, alike: Sequence[Vote], needed: int, *, looks_wanted: bool, is_list_post: bool
) -> bool:
    """Return whether the message is a reported spam. `alike` are the votes on similar mail, most similar first."""
    reports = [vote for vote in alike if vote.label == "spam" and vote.outline.is_answer == message.is_answer]
    reporters_of = Counter(site for _, site in {(vote.user, site) for vote in reports for site in vote.outline.sites})

    def fits(report: Outline) -> bool:
        # A list sends everyone the same text, and its footer can outweigh a short post.
        if is_list_post and likeness.share_of_common_part(message.sketch, [report.sketch]) < 1:
            return False
        if likeness.is_short(report.sketch):
            return report.sender == message.sender and report.sites <= message.sites
        if report.sender_site == message.sender_site and report.sites <= message.sites:
            return True
        # A campaign may give each copy sites of its own. The message must have the others, and as many in all.
        recurring = {site for site in report.sites if reporters_of[site] > 1}
        return not looks_wanted and recurring <= message.sites and len(message.sites) >= len(report.sites)

    closest: dict[str, Outline] = {}
    for vote in reports:
        if fits(vote.outline):
            closest.setdefault(vote.user, vote.outline)
    rescuers = users_of(vote for vote in alike if vote.label == "ham" and vote.outline.sites <= message.sites)
    if len(closest) < needed or len(closest) <= len(rescuers):
        return False
    nearest = list(closest.values())[:needed]
    has_one_sender = all(report.sender == message.sender for report in nearest)
    least = _OF_ONE_SENDERS_COMMON_PART if has_one_sender else _OF_THE_COMMON_PART
    return likeness.share_of_common_part(message.sketch, [report.sketch for report in nearest]) >= least


def users_of(votes: Iterable[Vote]) -> set[str]:
    """Return the users who gave these votes."""
    return {vote.user for vote in votes}
