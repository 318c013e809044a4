"""A matrix of features to verdicts and their evidence. Log-odds are a baseline plus a part for each feature."""

import numpy as np

from spamnb.bayes.counts import Counts
from spamnb.engine.cutoffs import in_force
from spamnb.engine.vocabulary import Vocabulary
from spamnb.items import LABELS
from spamnb.store.interface import Snapshot
from spamnb.store.layer import Layered
from spamnb.text.extractor import Features, punctuation_keys
from spamnb.text.keys import LENGTH, groups_of
from spamnb.text.matrix import Matrix
from spamnb.util.arrays import Array, locate
from spamnb.verdict import UNLIKE_BOTH, Cutoffs, Evidence, Explanation, Verdict


class Scorer:
    """Holds what is derived from a model once, however many messages it then judges."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self._calibration = snapshot, snapshot.metadata.calibration
        self._algorithm, self._vocabulary = snapshot.metadata.algorithm(), Vocabulary(snapshot)
        self._totals = self._vocabulary.totals
        self._has_both_classes = bool(self._totals.messages.all())
        self._baseline = 0.0
        if self._has_both_classes:
            self._baseline = self._algorithm.baseline(self._totals, self._vocabulary.all_counts)

    def verdicts(self, matrix: Matrix, cutoffs: Cutoffs) -> list[Verdict]:
        return self._judge(matrix, self._vocabulary.look_up(matrix.keys), cutoffs)[0]

    def explain(self, features: Features, cutoffs: Cutoffs, top: int) -> Explanation:
        """For a batch of one message, with the `top` strongest features each way."""
        matrix = features.matrix()
        counts = self._vocabulary.look_up(matrix.keys)
        (verdict,), scores = self._judge(matrix, counts, cutoffs)
        evidence, baseline, is_known = [], 0.0, counts.documents() > 0
        factor, slope = float(self._calibration.factor(scores)[0]), self._calibration.slope
        if self._has_both_classes:
            baseline = factor * (slope * self._baseline + self._calibration.intercept)
        if top and self._has_both_classes:
            (vector,) = matrix.vectors(binary=self._algorithm.takes_binary_vectors)
            parts = self._algorithm.contributions(vector, counts, self._totals) * slope * factor
            # Length is one fact, known before any word is read. Its many rungs would crowd out the evidence.
            is_length = groups_of(matrix.keys) == LENGTH
            baseline += float(parts[is_length].sum())
            parts[is_length], is_known[is_length] = 0, False
            order = np.argsort(-parts, kind="stable")
            shown = np.concatenate([order[parts[order] > 0][:top], order[parts[order] < 0][-top:]])
            names, frequencies = features.names(matrix.keys[shown]), counts.document_frequency[:, shown].tolist()
            evidence = [Evidence(*row) for row in zip(names, parts[shown].tolist(), *frequencies, strict=True)]
        rest = verdict.log_odds - baseline - sum(piece.contribution for piece in evidence)
        weaker = int(np.count_nonzero(is_known)) - len(evidence)
        if not (top and isinstance(self.snapshot, Layered)):
            return Explanation(verdict, baseline, evidence, rest, weaker, excesses=features.excesses(0))
        if evidence:
            own = zip(*self.snapshot.own.look_up(matrix.keys).document_frequency[:, shown].tolist(), strict=True)
            evidence = [piece._replace(own_ham=h, own_spam=s) for piece, (h, s) in zip(evidence, own, strict=True)]
        (alone,) = Scorer(self.snapshot.base).verdicts(matrix, cutoffs)
        return Explanation(verdict, baseline, evidence, rest, weaker, alone.log_odds, features.excesses(0))

    def _judge(self, matrix: Matrix, counts: Counts, cutoffs: Cutoffs) -> tuple[list[Verdict], Array]:
        """The verdicts, and the scores behind them."""
        vectors = matrix.vectors(binary=self._algorithm.takes_binary_vectors)
        scores = log_odds = np.zeros(matrix.messages)
        if self._has_both_classes:
            scores = self._baseline + self._algorithm.scores(vectors, counts, self._totals)
            log_odds = self._calibration.log_odds(scores)
        is_telling = counts.documents() > 0
        places, found = locate(matrix.keys, punctuation_keys())
        is_telling[places[found]] = False
        reason, cutoffs = reason_to_abstain(self.snapshot), in_force(cutoffs, self.snapshot.metadata)
        verdicts = []
        columns = log_odds, vectors @ is_telling, self._calibration.is_unlike_both(scores)
        for odds, is_known, is_unlike_both in zip(*(column.tolist() for column in columns), strict=True):
            verdict = cutoffs.judge(odds, reason or ("" if is_known else "nothing in the message is known"))
            if is_unlike_both and verdict.label == "unsure" and not verdict.reason:
                verdict = verdict._replace(reason=UNLIKE_BOTH)
            verdicts.append(verdict)
        return verdicts, scores


def reason_to_abstain(snapshot: Snapshot) -> str:
    """Why a model with this much ham and spam can be sure of nothing; '' if it can."""
    sizes, fewest = snapshot.totals.sizes(), snapshot.metadata.algorithm().fewest_messages
    if not all(sizes):
        missing = " or ".join(label for label, size in zip(LABELS, sizes, strict=True) if not size)
        return f"no {missing} has been learned"
    if min(sizes) < fewest:
        return f"only {sizes[0]} ham and {sizes[1]} spam learned; needs {fewest} of each"
    return ""
