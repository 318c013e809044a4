"""Counts to log-odds. Every algorithm is a baseline plus a contribution from each known feature."""

from typing import NamedTuple

import numpy as np

from spamnb.arrays import Array, locate
from spamnb.bayes import weighted
from spamnb.bayes.formulas import bernoulli_terms, log_prior, log_smoothed
from spamnb.model.counts import Counts, cells_of, entry_masses
from spamnb.model.settings import Settings
from spamnb.text.keys import GROUP_WEIGHTS, GROUPS, group_edges, groups_of
from spamnb.text.matrix import Matrix
from spamnb.text.vocabulary import frequent


class Curve(NamedTuple):
    """Turns the weighted model's score into log-odds."""

    slope: float = 1.0
    intercept: float = 0.0


class Scorer:
    def __init__(self, settings: Settings, counts: Counts, sizes: tuple[int, int], curve: Curve) -> None:
        self.settings, self.counts, self.sizes = settings, counts, sizes
        self._slope = curve.slope
        self._kept = None
        if settings.min_df > 1 or settings.max_features:
            self._kept = frequent(counts.documents(), settings.min_df, settings.max_features)
            counts = counts.select(self._kept)
        edges = group_edges(counts.keys) if settings.is_weighted else np.array([0, len(counts.keys)])
        self._vocabulary = np.diff(edges)
        self._totals = np.stack([part.sum(axis=1, dtype=np.int64) for part in np.split(counts.mass, edges[1:-1], 1)], 1)
        self.baseline = 0.0
        if all(sizes):
            self.baseline = curve.intercept if settings.is_weighted else self._textbook_baseline(counts)

    def look_up(self, keys: Array) -> tuple[Array, Counts]:
        """Which of these keys the model knows, and their counts."""
        places, known = locate(self.counts.keys, keys)
        if self._kept is not None and len(self._kept):
            known &= self._kept.take(places, mode="clip")
        return known, self.counts.at(places[known])

    def contributions(self, matrix: Matrix) -> tuple[Array, Array]:
        """What each entry adds to its message's log-odds, and which keys are known."""
        known, counts = self.look_up(matrix.keys)

        def by_entry(values: Array, unknown: float = 0.0) -> Array:
            by_key = np.full(len(known), unknown)
            by_key[known] = values
            return matrix.spread(by_key)

        if not all(self.sizes):
            return np.zeros(len(matrix.rows)), known
        if self.settings.is_weighted:
            groups = groups_of(counts.keys)
            ratios = self._log_ratios(counts.mass, self._totals.take(groups, axis=1), groups, weighted.UNIT)
            say = weighted.emphasis(ratios, counts.documents(), sum(self.sizes))
            return _shares(matrix, by_entry(ratios), by_entry(say, weighted.UNKNOWN_EMPHASIS)) * self._slope, known
        if self.settings.algorithm == "multinomial":
            return by_entry(self._log_ratios(counts.mass, self._totals, 0, 1)) * matrix.occurrences, known
        _, presence = self._bernoulli_terms(counts)
        return by_entry(presence[1] - presence[0]), known

    def left_out_scores(self, matrix: Matrix, label: int) -> Array:
        """The weighted scores that learned messages of one class would get, had each not been learned."""
        known, counts = self.look_up(matrix.keys)
        entries = np.flatnonzero(matrix.spread(known))
        columns = matrix.spread(np.cumsum(known) - 1)[entries]
        own, cells = entry_masses(matrix)[entries], cells_of(matrix)[entries]
        groups = groups_of(counts.keys)[columns]
        mass, totals = counts.mass.take(columns, axis=1), self._totals.take(groups, axis=1)
        mass[label] = np.maximum(mass[label] - own, 0)
        totals[label] = np.maximum(totals[label] - np.bincount(cells, own)[cells], 0)
        holding = counts.documents()[columns] - 1
        still_known = holding >= self.settings.min_df
        entries, known_ratios = entries[still_known], self._log_ratios(mass, totals, groups, weighted.UNIT)[still_known]
        ratios, say = np.zeros(len(matrix.rows)), np.full(len(matrix.rows), weighted.UNKNOWN_EMPHASIS)
        ratios[entries] = known_ratios
        say[entries] = weighted.emphasis(known_ratios, holding[still_known], sum(self.sizes) - 1)
        return np.bincount(matrix.rows, _shares(matrix, ratios, say), matrix.messages)

    def _log_ratios(self, mass: Array, totals: Array, groups: Array | int, unit: int) -> Array:
        likelihoods = log_smoothed(mass, totals, self._vocabulary[groups], self.settings.alpha * unit)
        ratios: Array = likelihoods[1] - likelihoods[0]
        return ratios

    def _bernoulli_terms(self, counts: Counts) -> tuple[Array, Array]:
        sizes = np.array(self.sizes)
        # After pruning and unlearning, a feature may outnumber its class.
        return bernoulli_terms(np.minimum(counts.holding, sizes[:, None]), sizes, self.settings.alpha)

    def _textbook_baseline(self, counts: Counts) -> float:
        joint = log_prior(np.array(self.sizes), self.settings.prior, self.settings.alpha)
        if self.settings.algorithm == "bernoulli":
            joint += self._bernoulli_terms(counts)[0].sum(axis=1)
        return float(joint[1] - joint[0])


def _shares(matrix: Matrix, ratios: Array, say: Array) -> Array:
    """Each entry's part of the weighted score: the sum, over the groups, of a mean."""
    cells = cells_of(matrix)
    total_say = np.bincount(cells, say, matrix.messages * GROUPS).reshape(-1, GROUPS)
    shares: Array = ratios * say * (weighted.mean_scale(total_say) * GROUP_WEIGHTS).take(cells)
    return shares
