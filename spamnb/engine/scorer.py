"""A matrix of features to verdicts and their evidence. Log-odds are a baseline plus a part for each feature."""

import numpy as np

from spamnb.arrays import locate
from spamnb.bayes.counts import Counts
from spamnb.engine.vocabulary import Vocabulary
from spamnb.items import LABELS
from spamnb.store.interface import Snapshot
from spamnb.text.features import Features, punctuation_keys
from spamnb.text.matrix import Matrix
from spamnb.verdict import Cutoffs, Evidence, Explanation, Verdict


class Scorer:
    """Holds what is derived from a model once, however many messages it then judges."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self._calibration = snapshot, snapshot.metadata.calibration
        self._algorithm, self._vocabulary = snapshot.metadata.algorithm(), Vocabulary(snapshot)
        self._totals = self._vocabulary.totals
        self._has_both_classes = bool(self._totals.messages.all())
        self._baseline = 0.0
        if self._has_both_classes:
            score = self._algorithm.baseline(self._totals, self._vocabulary.all_counts)
            self._baseline = self._calibration.slope * score + self._calibration.intercept

    def verdicts(self, matrix: Matrix, cutoffs: Cutoffs) -> list[Verdict]:
        return self._verdicts(matrix, self._vocabulary.look_up(matrix.keys), cutoffs)

    def explain(self, features: Features, cutoffs: Cutoffs, top: int) -> Explanation:
        """For a batch of one message, with the `top` strongest features each way."""
        matrix = features.matrix()
        counts = self._vocabulary.look_up(matrix.keys)
        (verdict,) = self._verdicts(matrix, counts, cutoffs)
        evidence = []
        if top and self._has_both_classes:
            (vector,) = matrix.vectors(binary=self._algorithm.takes_binary_vectors)
            parts = self._algorithm.contributions(vector, counts, self._totals) * self._calibration.slope
            order = np.argsort(-parts, kind="stable")
            shown = np.concatenate([order[parts[order] > 0][:top], order[parts[order] < 0][-top:]])
            names, frequencies = features.names(matrix.keys[shown]), counts.document_frequency[:, shown].tolist()
            evidence = [Evidence(*row) for row in zip(names, parts[shown].tolist(), *frequencies, strict=True)]
        rest = verdict.log_odds - self._baseline - sum(piece.contribution for piece in evidence)
        return Explanation(
            verdict, self._baseline, evidence, rest, int(np.count_nonzero(counts.documents())) - len(evidence)
        )

    def _verdicts(self, matrix: Matrix, counts: Counts, cutoffs: Cutoffs) -> list[Verdict]:
        vectors = matrix.vectors(binary=self._algorithm.takes_binary_vectors)
        log_odds = np.full(matrix.messages, self._baseline)
        if self._has_both_classes:
            log_odds += self._algorithm.scores(vectors, counts, self._totals) * self._calibration.slope
        is_telling = counts.documents() > 0
        places, found = locate(matrix.keys, punctuation_keys())
        is_telling[places[found]] = False
        reason = reason_to_abstain(self.snapshot)
        return [
            cutoffs.judge(score, reason or ("" if known else "nothing in the message is known"))
            for score, known in zip(log_odds.tolist(), (vectors @ is_telling).tolist(), strict=True)
        ]


def reason_to_abstain(snapshot: Snapshot) -> str:
    """Why a model with this much ham and spam can be sure of nothing; '' if it can."""
    sizes, fewest = snapshot.totals.sizes(), snapshot.metadata.algorithm().fewest_messages
    if not all(sizes):
        missing = " or ".join(label for label, size in zip(LABELS, sizes, strict=True) if not size)
        return f"no {missing} has been learned"
    if min(sizes) < fewest:
        return f"only {sizes[0]} ham and {sizes[1]} spam learned; needs {fewest} of each"
    return ""
