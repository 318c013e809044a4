"""Makes one score of a message from the scores of its views. The constants were chosen on the training halves."""

import numpy as np

from spamnb.text.keys import IS_OF_THE_TEXT
from spamnb.text.views import MAIN, PASSAGE, WHOLE
from spamnb.util.arrays import Array

# Some part of any long ham looks worse than the rest, and a short part most of all. So a part's score is
# discounted, and more so if its content has fewer features than the usual passage's.
_DISCOUNT, _SHORT_DISCOUNT, _MOST_DISCOUNT, _USUAL_SIZE = 0.2, 0.8, 1.5, 200
# A part counts only if the signs of padding pass its margin. It then comes to count in full over a short range.
_OPENING_MARGIN, _PASSAGE_MARGIN, _STEEPNESS = 0.6, 3.0, 2.0
# A lost ham costs most, so a passage takes a message past this unsure score only if another scores far lower.
_UNSURE, _JUNKING_MARGIN = 0.5, 4.0


def combine(group_scores: Array, sizes: Array, owners: Array, kinds: Array) -> tuple[Array, Array]:
    """Each message's score, and the row that decided it.

    `group_scores` has a row for each view and a column for each group of features. The first rows are
    the messages' main views, in order. For every row, `sizes` gives the number of features in its content
    group, `owners` its message, and `kinds` its kind of view.
    """
    messages = int(np.count_nonzero(kinds == MAIN))
    # A view has only text. It takes the headers, the sender and the attachments from its message.
    scores = np.where(IS_OF_THE_TEXT, group_scores, group_scores[owners]).cumsum(axis=1)[:, -1]
    if len(scores) == messages:
        return scores, owners
    main, is_passage = scores[:messages], kinds == PASSAGE
    lowest = main.copy()
    np.minimum.at(lowest, owners[is_passage], scores[is_passage])

    rise = scores - main[owners]
    shortness = np.maximum(_USUAL_SIZE / np.maximum(sizes, 1) - 1, 0)
    discount = np.minimum(_DISCOUNT + _SHORT_DISCOUNT * shortness, _MOST_DISCOUNT)
    # Padding shows as a passage that scores far below this one, and the more clearly if it is like ham.
    contrast = scores - lowest[owners]
    signs = np.where(is_passage, contrast - lowest[owners] / 2 - _PASSAGE_MARGIN, rise - _OPENING_MARGIN)
    ceiling = np.where(is_passage, _UNSURE + _STEEPNESS * np.maximum(contrast - _JUNKING_MARGIN, 0), np.inf)
    limited = np.minimum(np.minimum(rise - discount, _STEEPNESS * signs), ceiling - main[owners])
    gains = np.maximum(np.where(kinds == WHOLE, rise, limited), 0)

    # The sort is stable, so the main view wins a tie.
    order = np.lexsort((-gains, owners))
    deciding = order[owners[order].searchsorted(np.arange(messages))]
    return main + gains[deciding], deciding
