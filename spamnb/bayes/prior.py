"""What other people's mail tells the weighted model: prior counts, and a second opinion before it junks.

docs/internals/accuracy.md gives the reasons. The constants were chosen on splits of the public tasks' training halves,
and on sources of wanted mail that were left out of the counts.
"""

from typing import NamedTuple

import numpy as np

from spamnb.bayes.algorithm import Statistics
from spamnb.bayes.weighted import WeightedNB
from spamnb.util.arrays import Array

# As how many ham and spam the prior counts. More would rank the user's own mail worse.
_PRIOR_MESSAGES = (5, 4)
# In the second opinion the prior is all the ham. It counts as this many messages, and as this share of the spam.
_HAM_MESSAGES, _SHARE_OF_SPAM = 150, 0.05
_ALPHA = 0.004


class Prior(NamedTuple):
    """The weighted counts of an average message. Each table has a row for ham and one for spam."""

    weighted_count: Array
    """For each column of a matrix."""
    totals: Array
    """For each group of features."""

    def added_to(self, learned: Statistics) -> Statistics:
        """The user's statistics with a few messages' worth of the prior, which the user's own soon outweigh.

        Features that only the prior's ham holds are left out. They would make ham of any spam that copies a
        receipt, or that is in a language which the prior's spam lacks.
        """
        held_by_spam = self._replace(weighted_count=self.weighted_count * (self.weighted_count[1] > 0))
        return held_by_spam._added(learned, *_PRIOR_MESSAGES)

    def in_place_of_ham(self, learned: Statistics, group_weights: Array) -> Statistics:
        """The statistics for a second opinion: the user's spam against the prior's ham."""
        only_spam, totals = np.array([[0], [1]]), learned.totals
        spam = Statistics(
            learned.document_frequency * only_spam,
            learned.weighted_count * only_spam,
            totals._replace(vocabulary=totals.vocabulary * 0, weighted_count=totals.weighted_count * only_spam),
            learned.groups._replace(weights=group_weights),
        )
        return self._added(spam, _HAM_MESSAGES, _SHARE_OF_SPAM * totals.messages[1])

    def _added(self, learned: Statistics, ham: float, spam: float) -> Statistics:
        messages, totals = np.array([[ham], [spam]]), learned.totals
        return learned._replace(
            weighted_count=learned.weighted_count + messages * self.weighted_count,
            totals=totals._replace(weighted_count=totals.weighted_count + messages * self.totals),
            has_prior=self.weighted_count.sum(axis=0) > 0,
        )


class SecondOpinion(WeightedNB):
    """Scores whether a message is like the user's spam, where the first score can say only that it is unlike their ham.

    A message must earn this score with much of its text, so rare features get no extra weight, and unknown ones more.
    """

    _unknown_weight = 2.0

    def __init__(self) -> None:
        super().__init__(_ALPHA, prior="")

    def _idf(self, document_frequency: Array, documents: int) -> Array:
        return np.ones(len(document_frequency))
