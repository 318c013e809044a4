"""Finds the spam cut-off for a false-positive rate that the user can bear."""

import math

import numpy as np

from spamnb.bayes.formulas import logistic
from spamnb.store.metadata import Metadata
from spamnb.store.sample import FITTED_A_CLASS
from spamnb.verdict import Cutoffs


def in_force(asked: Cutoffs, model: Metadata) -> Cutoffs:
    """The cut-offs for this model as it is now. If it cannot meet the rate that was asked, `asked.spam` stays."""
    rate, fitted = asked.false_positive_rate, model.calibration
    if rate is None or not fitted.sampled_ham:
        return asked
    found = float(logistic(fitted.log_odds(np.array(fitted.score_losing(rate)))))
    # A low threshold is unsafe with little ham, or with ham that release 0.2.0 found to be uniform.
    # It is never below 0.5, which would junk mail that is more likely ham than spam.
    least = asked.spam if fitted.sampled_ham < _ham_needed(rate) or fitted.damping < 1 else 0.5
    return asked._replace(spam=max(found, least, asked.ham))


def caveat(asked: Cutoffs, model: Metadata) -> str:
    """Why the model cannot promise the rate that was asked; '' if it can, or none was."""
    rate, ham = asked.false_positive_rate, model.calibration.sampled_ham
    if rate is None:
        return ""
    is_held_back = model.calibration.damping < 1 and in_force(asked, model).spam == asked.spam
    if ham >= _ham_needed(rate) and not is_held_back:
        return ""
    outcome = f"the spam threshold stays at {asked.spam:g}"
    if not model.algorithm().needs_calibration:
        cause = f"the {model.settings.algorithm} model does not measure its own mistakes"
    elif not ham:
        cause = "the model has not measured its mistakes yet, and will do so the next time that it learns"
    elif ham >= _ham_needed(rate):
        cause = "your training ham is too uniform to lower the threshold safely"
    else:
        limit = "a model measures at most" if ham == FITTED_A_CLASS else "the model has"
        cause = f"measuring that rate takes {_ham_needed(rate):,.0f} ham, and {limit} {ham:,}"
        outcome = "spamnb uses a cautious threshold instead"
    return f"cannot promise a false-positive rate of {rate:g}: {cause}, so {outcome}"


def _ham_needed(rate: float) -> float:
    """A new ham outscores all of n others one time in n + 1, so n ham cannot measure a lower rate."""
    return math.ceil(1 / max(rate, 1e-12))
