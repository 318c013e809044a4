"""Keeps a message from being junked only because it is unlike the user's ham.

A second score compares the message with the user's spam and with common wanted mail. It sets a ceiling on the
log-odds. docs/internals/accuracy.md gives the method, and how the constants were chosen.
"""

import numpy as np

from spamnb.bayes.algorithm import Statistics
from spamnb.bayes.prior import Prior
from spamnb.text.keys import CHARACTERS, CONTENT, GROUPS
from spamnb.text.views import MAIN, PASSAGE
from spamnb.util.arrays import Array
from spamnb.verdict import Cutoffs, logit

SURE = logit(Cutoffs().spam)
"""The log-odds from which a message is spam by default."""

# Only the text counts, since the table has no real headers. The opening added nothing.
_GROUP_WEIGHTS = np.zeros(GROUPS)
_GROUP_WEIGHTS[[CONTENT, CHARACTERS]] = 1, 0.25
# Some passage of any long newsletter looks like spam.
_PASSAGE_DISCOUNT = 0.3
# The score at which the ceiling is SURE. The less ham is learned, the more that arrives is unfamiliar, so the score
# rises by up to _LITTLE_HAM_EXTRA, and by half of that with _LITTLE_HAM messages.
_LEAST_SCORE, _LITTLE_HAM_EXTRA, _LITTLE_HAM = 0.15, 0.25, 100


def statistics(learned: Statistics, prior: Prior) -> Statistics:
    """What `bayes.prior.SecondOpinion` scores by."""
    return prior.in_place_of_ham(learned, _GROUP_WEIGHTS)


def ceilings(group_scores: Array, owners: Array, kinds: Array, learned_ham: int) -> Array:
    """The highest log-odds that each message may get. The arrays are as for `views.combine`.

    A ceiling is always above 0, so copying wanted mail can make spam 'unsure', but never 'ham'.
    """
    of_views = group_scores.cumsum(axis=1)[:, -1] - _PASSAGE_DISCOUNT * (kinds == PASSAGE)
    scores = of_views[kinds == MAIN]
    np.maximum.at(scores, owners, of_views)
    least = _LEAST_SCORE + _LITTLE_HAM_EXTRA * _LITTLE_HAM / (_LITTLE_HAM + learned_ham)
    return np.asarray(SURE * np.exp(scores - least))
