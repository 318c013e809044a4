"""A whole model. It never changes: each operation gives a new one, so readers need no lock."""

from typing import NamedTuple

import numpy as np

from spamnb.arrays import Array
from spamnb.bayes.calibration import fit_curve
from spamnb.bayes.formulas import log_prior
from spamnb.model.counts import NOTHING, Counts
from spamnb.model.ledger import Ledger
from spamnb.model.sample import Sample
from spamnb.model.scorer import Curve, Scorer
from spamnb.model.settings import Settings

# A fit takes longer than a lesson, and a few lessons hardly move a large model's curve.
_ALWAYS_FITTED_MESSAGES = 5_000
_CHANGED_SHARE_FOR_A_FIT = 0.01


class Model(NamedTuple):
    settings: Settings
    counts: Counts = NOTHING
    ledger: Ledger = Ledger()
    lexicon: bytes = b""
    sample: Sample = Sample()
    curve: Curve = Curve()
    lessons_since_fit: int = 0
    pruned_features: int = 0
    trained_from: str = ""
    """The paths and reading options that `train` was given, as JSON."""

    def scorer(self) -> Scorer:
        return Scorer(self.settings, self.counts, self.ledger.sizes(), self.curve)

    def left_out_scores(self) -> tuple[Array, Array]:
        """The sample's scores as if each message were new, and which of them are spam."""
        scorer = self.scorer()
        scores, is_spam = [np.zeros(0)], [np.zeros(0, bool)]
        for label, matrix in self.sample.batches(self.ledger.labels()):
            scores.append(scorer.left_out_scores(matrix, label))
            is_spam.append(np.full(matrix.messages, bool(label)))
        return np.concatenate(scores), np.concatenate(is_spam)

    def calibrated(self) -> "Model":
        if not self.settings.is_weighted:
            return self._replace(lessons_since_fit=0)
        scores, is_spam = self.left_out_scores()
        curve = Curve()
        if 0 < is_spam.sum() < len(is_spam):
            share = np.exp(log_prior(np.array(self.ledger.sizes()), self.settings.prior, self.settings.alpha))[1]
            curve = Curve(*fit_curve(scores, is_spam, float(share)))
        return self._replace(curve=curve, lessons_since_fit=0)

    def after_lessons(self, lessons: int) -> "Model":
        model = self._replace(lessons_since_fit=self.lessons_since_fit + lessons)
        sizes = model.ledger.sizes()
        is_due = model.lessons_since_fit >= _CHANGED_SHARE_FOR_A_FIT * min(sizes)
        return model.calibrated() if is_due or sum(sizes) <= _ALWAYS_FITTED_MESSAGES else model

    def covers(self, other: "Model") -> bool:
        """Whether this model holds every lesson that the other does, in no less detail."""
        return self.pruned_features <= other.pruned_features and (
            other.ledger.labels().items() <= self.ledger.labels().items()
        )
