"""Turns a matrix of features into verdicts and evidence. Log-odds are a baseline plus a part for each feature."""

from typing import NamedTuple

import numpy as np

from spamnb import common_mail
from spamnb.bayes.algorithm import Statistics
from spamnb.bayes.prior import SecondOpinion
from spamnb.engine import second_opinion
from spamnb.engine.cutoffs import in_force
from spamnb.engine.views import combine
from spamnb.engine.vocabulary import Vocabulary
from spamnb.items import LABELS
from spamnb.store.interface import Snapshot
from spamnb.store.layer import Layered
from spamnb.text.extractor import Features, Vectors, punctuation_keys
from spamnb.text.keys import IS_OF_THE_TEXT, LENGTH
from spamnb.text.views import MAIN
from spamnb.util.arrays import Array, Cells, locate
from spamnb.verdict import NOTHING_KNOWN, TEST_SPAM, TOO_COSTLY, UNLIKE_BOTH, Cutoffs, Evidence, Explanation, Verdict


class _Judged(NamedTuple):
    """For each message: its verdict, its score, and the row of the view that decided it."""

    verdicts: list[Verdict]
    scores: Array
    rows: list[int]


class _Scored(NamedTuple):
    """For each message: its score, the row of the view that decided it, and the most that its log-odds may be."""

    scores: Array
    rows: Array
    ceilings: Array


class Scorer:
    """Judges messages by one snapshot of a model. What it derives from the model, it derives once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self._calibration = snapshot, snapshot.metadata.calibration
        self._algorithm, self._vocabulary = snapshot.metadata.algorithm(), Vocabulary(snapshot)
        self._has_both_classes = bool(self._vocabulary.totals.messages.all())
        self._table = common_mail.table(number) if (number := self._calibration.common_mail_table) else None
        self._baseline = 0.0
        if self._has_both_classes:
            self._baseline = self._algorithm.baseline(self._vocabulary.totals, self._vocabulary.whole_model)

    def verdicts(self, batch: Vectors, cutoffs: Cutoffs) -> list[Verdict]:
        """The verdict on each message of a batch."""
        learned = self._vocabulary.look_up(batch.matrix.keys)
        return self._judge(batch, self._vectors(batch), learned, in_force(cutoffs, self.snapshot.metadata)).verdicts

    def explain(self, features: Features, cutoffs: Cutoffs, top: int) -> Explanation:
        """The verdict on a batch of one message, with the `top` strongest features each way."""
        batch, asked, cutoffs = features.vectors(), cutoffs, in_force(cutoffs, self.snapshot.metadata)
        vectors, learned = self._vectors(batch), self._vocabulary.look_up(batch.matrix.keys)
        (verdict,), scores, (row,) = self._judge(batch, vectors, learned, cutoffs)
        vector = self._vector(vectors, row, learned)
        evidence, baseline, of_table, is_known = [], 0.0, None, (learned.documents() > 0) & (vector > 0)
        parts = np.zeros(0)
        # Calibration multiplies every part of the score by both of these.
        factor, slope = float(self._calibration.factor(scores)[0]), self._calibration.slope
        if self._has_both_classes:
            baseline = factor * (slope * self._baseline + self._calibration.intercept)
        if top and self._has_both_classes:
            parts = self._algorithm.contributions(vector, learned) * slope * factor
            if row or self._table:
                # The table's part is in the baseline. So is the discount of a view that is not far above the main one.
                baseline = verdict.log_odds - float(parts.sum())
            if self._table:
                without_table = self._scored(batch, vectors, learned, None).scores
                of_table = verdict.log_odds - float(self._calibration.log_odds(without_table)[0])
            # The length is one fact, but it has many features, which would crowd out the other evidence.
            is_length = learned.groups.of_columns() == LENGTH
            baseline += float(parts[is_length].sum())
            is_known[is_length] = False
            evidence = self._strongest(features, learned, np.where(is_length, 0, parts), top)
        base = self._verdict_of_base(batch, asked) if top else None
        explanation = Explanation(
            verdict,
            baseline,
            evidence,
            rest=verdict.log_odds - baseline - sum(piece.contribution for piece in evidence),
            rest_features=int(np.count_nonzero(is_known)) - len(evidence),
            base_log_odds=base.log_odds if base else None,
            excesses=features.excesses(0),
            spam_cutoff=cutoffs.spam,
            decided_by=view.description() if (view := features.view(row)) else "",
            common_mail=of_table,
        )
        if not top:
            return explanation
        from spamnb.engine.reasons.grounds import Workings, with_grounds

        unlimited = cutoffs.judge(float(self._calibration.log_odds(scores)[0]))
        was_spared = unlimited.label == "spam" and verdict.label == "unsure"
        return with_grounds(
            explanation, Workings(features, row, learned, parts, was_spared, base.label if base else "")
        )

    def _vector(self, vectors: Cells, row: int, learned: Statistics) -> Array:
        """The features of one view of a single message: its own text's, and all the others of the message."""
        wanted_rows = np.where(IS_OF_THE_TEXT, row, 0).repeat(learned.groups.sizes)
        held = np.flatnonzero(vectors.rows == wanted_rows.take(vectors.columns))
        vector = np.zeros(len(wanted_rows), np.int64)
        vector[vectors.columns.take(held)] = vectors.values.take(held)
        return vector

    def _strongest(self, features: Features, learned: Statistics, parts: Array, top: int) -> list[Evidence]:
        keys, order = features.matrix.keys, np.argsort(-parts, kind="stable")
        shown = np.concatenate([order[parts[order] > 0][:top], order[parts[order] < 0][-top:]])
        columns = [features.names(keys[shown]), parts[shown].tolist(), *learned.document_frequency[:, shown].tolist()]
        if isinstance(self.snapshot, Layered):
            columns += self.snapshot.own.look_up(keys).document_frequency[:, shown].tolist()
        return [Evidence(*row) for row in zip(*columns, strict=True)]

    def _verdict_of_base(self, batch: Vectors, cutoffs: Cutoffs) -> Verdict | None:
        if not isinstance(self.snapshot, Layered):
            return None
        (verdict,) = Scorer(self.snapshot.base).verdicts(batch, cutoffs)
        return verdict

    def _vectors(self, batch: Vectors) -> Cells:
        return batch.matrix.cells(binary=self._algorithm.takes_binary_vectors)

    def _scored(self, batch: Vectors, vectors: Cells, learned: Statistics, table: common_mail.Table | None) -> _Scored:
        matrix = batch.matrix
        prior = table.look_up(matrix.keys) if table else None
        group_scores = self._algorithm.scores(vectors, prior.added_to(learned) if prior else learned)
        # The content group's columns come first.
        sizes = np.bincount(matrix.rows[: matrix.column_starts[learned.groups.sizes[0]]], minlength=matrix.messages)
        scores, rows = combine(group_scores, sizes, batch.owners, batch.kinds)
        scores, ceilings = scores + self._baseline, np.full(len(scores), np.inf)
        # No ceiling is below 0, so ham needs no second opinion.
        if prior and (self._calibration.log_odds(scores) > 0).any():
            opinions = SecondOpinion().scores(vectors, second_opinion.statistics(learned, prior))
            ceilings = second_opinion.ceilings(opinions, batch.owners, batch.kinds, learned.totals.messages[0])
        return _Scored(scores, rows, ceilings)

    def _judge(self, batch: Vectors, vectors: Cells, learned: Statistics, cutoffs: Cutoffs) -> _Judged:
        matrix, rows = batch.matrix, np.flatnonzero(batch.kinds == MAIN)
        scores = log_odds = np.zeros(len(rows))
        is_unfamiliar = np.zeros(len(rows), bool)
        if self._has_both_classes:
            scores, rows, ceilings = self._scored(batch, vectors, learned, self._table)
            unlimited = self._calibration.log_odds(scores)
            log_odds = np.minimum(unlimited, ceilings)
            is_unfamiliar = (ceilings < second_opinion.SURE) & (unlimited > 0)
        is_informative = learned.documents() > 0
        places, found = locate(matrix.keys, punctuation_keys())
        is_informative[places[found]] = False
        known_by_row = np.bincount(vectors.rows, is_informative.take(vectors.columns), vectors.height)
        known = np.bincount(batch.owners, known_by_row)
        reason = reason_to_abstain(self.snapshot)
        verdicts: list[Verdict] = []
        columns = log_odds, known, is_unfamiliar, is_unfamiliar | self._calibration.is_unlike_both(scores)
        for odds, is_known, is_spared, is_unlike_both in zip(*(column.tolist() for column in columns), strict=True):
            verdict = cutoffs.judge(odds, reason or ("" if is_known else NOTHING_KNOWN))
            if is_spared and verdict.label == "spam" and cutoffs.false_positive_rate is not None:
                # The cut-off for a rate was found on the learned ham, and says nothing about other kinds.
                verdict = verdict._replace(label="unsure")
            if is_unlike_both and verdict.label == "unsure" and not verdict.reason:
                verdict = verdict._replace(reason=UNLIKE_BOTH)
            if len(verdicts) in batch.skimmed and verdict.label == "ham":
                # Otherwise a sender could earn this verdict by putting the rest out of reach.
                verdict = verdict._replace(label="unsure", reason=TOO_COSTLY)
            if len(verdicts) in batch.test_spam:
                verdict = verdict._replace(label="spam", reason=TEST_SPAM)
            verdicts.append(verdict)
        return _Judged(verdicts, scores, rows.tolist())


def reason_to_abstain(snapshot: Snapshot) -> str:
    """Why the model has learned too little for any verdict but 'unsure'; '' if it has learned enough."""
    sizes, fewest = snapshot.totals.sizes(), snapshot.metadata.algorithm().fewest_messages
    if not all(sizes):
        missing = " or ".join(label for label, size in zip(LABELS, sizes, strict=True) if not size)
        return f"no {missing} has been learned"
    if min(sizes) < fewest:
        return f"only {sizes[0]} ham and {sizes[1]} spam learned; needs {fewest} of each"
    return ""
