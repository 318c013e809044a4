"""A two-class multinomial model in which neither a long document nor a heap of weak evidence can dominate.

Training scales each document to unit length. The score is a weighted mean of the features' log
ratios, in place of their sum. docs/accuracy.md gives the formulas and the reasons.
"""

import numpy as np

from spamnb.arrays import Array

# Masses are whole numbers of 1/UNIT, so that learning is exact in any order and can be undone.
UNIT = 1 << 16
# As if every document also held this much evidence for neither side: a few features cannot be sure.
_DOUBT = 12.0
# A feature that was never seen speaks for neither side, so unfamiliar mail is judged with less confidence.
UNKNOWN_EMPHASIS = 0.3


def unit_mass(features: Array) -> Array:
    """What each feature adds to its class, in a document with this many."""
    mass: Array = np.rint(UNIT / np.sqrt(np.maximum(features, 1))).astype(np.int64)
    return mass


def emphasis(log_ratios: Array, holding: Array, documents: int) -> Array:
    """How much say a feature has: more if it is one-sided, and more if few documents hold it."""
    rarity = np.log1p(documents / np.maximum(holding, 1)) / np.log1p(max(documents, 1))
    say: Array = np.sqrt(np.abs(log_ratios)) * rarity
    return say


def mean_scale(total_emphasis: Array) -> Array:
    """What turns a sum of emphasised log ratios into their mean."""
    return 1 / (total_emphasis + _DOUBT)
