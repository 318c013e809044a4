"""Turns a matrix of features into verdicts and evidence. Log-odds are a baseline plus a part for each feature."""

import numpy as np

from spamnb.bayes.algorithm import Statistics
from spamnb.engine.cutoffs import in_force
from spamnb.engine.vocabulary import Vocabulary
from spamnb.items import LABELS
from spamnb.store.interface import Snapshot
from spamnb.store.layer import Layered
from spamnb.text.extractor import Features, punctuation_keys
from spamnb.text.keys import LENGTH
from spamnb.text.vocabulary import Matrix
from spamnb.util.arrays import Array, locate
from spamnb.verdict import UNLIKE_BOTH, Cutoffs, Evidence, Explanation, Verdict


class Scorer:
    """Judges messages by one snapshot of a model. What it derives from the model, it derives once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self._calibration = snapshot, snapshot.metadata.calibration
        self._algorithm, self._vocabulary = snapshot.metadata.algorithm(), Vocabulary(snapshot)
        self._has_both_classes = bool(self._vocabulary.totals.messages.all())
        self._baseline = 0.0
        if self._has_both_classes:
            self._baseline = self._algorithm.baseline(self._vocabulary.totals, self._vocabulary.whole_model)

    def verdicts(self, matrix: Matrix, cutoffs: Cutoffs) -> list[Verdict]:
        """The verdict on each row of the matrix."""
        return self._judge(matrix, self._vocabulary.look_up(matrix.keys), in_force(cutoffs, self.snapshot.metadata))[0]

    def explain(self, features: Features, cutoffs: Cutoffs, top: int) -> Explanation:
        """The verdict on a batch of one message, with the `top` strongest features each way."""
        matrix, cutoffs = features.matrix, in_force(cutoffs, self.snapshot.metadata)
        learned = self._vocabulary.look_up(matrix.keys)
        (verdict,), scores = self._judge(matrix, learned, cutoffs)
        evidence, baseline, is_known = [], 0.0, learned.documents() > 0
        factor, slope = float(self._calibration.factor(scores)[0]), self._calibration.slope
        if self._has_both_classes:
            baseline = factor * (slope * self._baseline + self._calibration.intercept)
        if top and self._has_both_classes:
            (vector,) = matrix.vectors(binary=self._algorithm.takes_binary_vectors)
            parts = self._algorithm.contributions(vector, learned) * slope * factor
            # The length is one fact, but it has many features, which would crowd out the other evidence.
            is_length = learned.groups.of_columns() == LENGTH
            baseline += float(parts[is_length].sum())
            parts[is_length], is_known[is_length] = 0, False
            evidence = self._strongest(features, learned, parts, top)
        return Explanation(
            verdict,
            baseline,
            evidence,
            rest=verdict.log_odds - baseline - sum(piece.contribution for piece in evidence),
            rest_features=int(np.count_nonzero(is_known)) - len(evidence),
            base_log_odds=self._base_log_odds(matrix) if top else None,
            excesses=features.excesses(0),
            spam_cutoff=cutoffs.spam,
        )

    def _strongest(self, features: Features, learned: Statistics, parts: Array, top: int) -> list[Evidence]:
        keys, order = features.matrix.keys, np.argsort(-parts, kind="stable")
        shown = np.concatenate([order[parts[order] > 0][:top], order[parts[order] < 0][-top:]])
        columns = [features.names(keys[shown]), parts[shown].tolist(), *learned.document_frequency[:, shown].tolist()]
        if isinstance(self.snapshot, Layered):
            columns += self.snapshot.own.look_up(keys).document_frequency[:, shown].tolist()
        return [Evidence(*row) for row in zip(*columns, strict=True)]

    def _base_log_odds(self, matrix: Matrix) -> float | None:
        if not isinstance(self.snapshot, Layered):
            return None
        (verdict,) = Scorer(self.snapshot.base).verdicts(matrix, Cutoffs())
        return verdict.log_odds

    def _judge(self, matrix: Matrix, learned: Statistics, cutoffs: Cutoffs) -> tuple[list[Verdict], Array]:
        """The verdicts, and the scores behind them."""
        vectors = matrix.vectors(binary=self._algorithm.takes_binary_vectors)
        scores = log_odds = np.zeros(matrix.messages)
        if self._has_both_classes:
            scores = self._baseline + self._algorithm.scores(vectors, learned)
            log_odds = self._calibration.log_odds(scores)
        is_informative = learned.documents() > 0
        places, found = locate(matrix.keys, punctuation_keys())
        is_informative[places[found]] = False
        reason, verdicts = reason_to_abstain(self.snapshot), []
        columns = log_odds, vectors @ is_informative, self._calibration.is_unlike_both(scores)
        for odds, is_known, is_unlike_both in zip(*(column.tolist() for column in columns), strict=True):
            verdict = cutoffs.judge(odds, reason or ("" if is_known else "nothing in the message is known"))
            if is_unlike_both and verdict.label == "unsure" and not verdict.reason:
                verdict = verdict._replace(reason=UNLIKE_BOTH)
            verdicts.append(verdict)
        return verdicts, scores


def reason_to_abstain(snapshot: Snapshot) -> str:
    """Why the model has learned too little for any verdict but 'unsure'; '' if it has learned enough."""
    sizes, fewest = snapshot.totals.sizes(), snapshot.metadata.algorithm().fewest_messages
    if not all(sizes):
        missing = " or ".join(label for label, size in zip(LABELS, sizes, strict=True) if not size)
        return f"no {missing} has been learned"
    if min(sizes) < fewest:
        return f"only {sizes[0]} ham and {sizes[1]} spam learned; needs {fewest} of each"
    return ""
