"""
Replicates of the sums that metrics are made of, by the Bayesian bootstrap (Rubin, 1981).

A replicate needs only those sums for each unit that is resampled. In half of the replicates each class also gets a
right row, and in half a wrong one, as in the mid-p interval (Lancaster, 1961). Without those, twenty positives that
were all found would prove a recall of 1. The first replicate is the centre of the others: its weights are their means.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from polars_imb._queries.metrics.outcomes import Cells
from polars_imb._queries.ranking import (
    ScoreMetrics,
    are_probabilities,
    over_classes,
    ranking_metrics,
    row_losses,
    score_metrics,
    with_losses,
)
from polars_imb._queries.rates import fraction
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats, Ints, Mask, effective_weights, renumbered, sums

# KS is a maximum. Its bias grows as the noise's variance to the power 2/3 (Kim and Pollard, 1990), and a replicate has
# twice the variance. So the rows have this many times the bias that a replicate adds.
_KS_BIASES = 1 / (2 ** (2 / 3) - 1)
_LEAST_SPREAD = 0.25  # A replicate's standard error counts as this share of the rows' own at least, and never as 0.


class Bootstrap:
    """Random weights for the units of some rows, which are of these `clusters` and `classes`."""

    def __init__(self, clusters: Ints, classes: Ints, rng: np.random.Generator) -> None:
        distinct, self._cluster = renumbered(clusters)
        self._clusters, self._units, self._rng = len(distinct), min(len(distinct), constants.BOOTSTRAP_UNITS), rng
        self._unit = (rng.permutation(len(distinct)) % self._units)[self._cluster]
        self._weights = rng.standard_exponential((self._units, constants.REPLICATES))
        self._weights /= self._weights.mean(axis=0)
        self._weights[:, 0] = 1
        # What the rows say of the rarest class comes from this many independent units.
        holding = self.units_holding(classes)
        self._rarest = int(holding[holding > 0].min())

    def units_holding(self, codes: Ints, length: int = 0, rows: Ints | slice = slice(None)) -> Ints:
        """For each code of some rows, the units that have it."""
        pairs = renumbered(codes.astype(np.int64) * self._units + self._unit[rows])[0]
        return np.bincount(pairs // self._units, minlength=length)

    def bounds(self, estimate: float, replicates: Floats, confidence: float, units: int | None) -> tuple[float, float]:
        """Percentiles, moved outwards as Student's t is from the normal (Hesterberg, 2015)."""
        from scipy.special import ndtr, stdtrit

        units = max(min(self._units, 5), self._rarest if units is None else units)
        replicates = replicates[~np.isnan(replicates)]
        if math.isnan(estimate) or units < 2 or not len(replicates):
            return math.nan, math.nan
        tail = ndtr(stdtrit(units - 1, (1 - confidence) / 2) * math.sqrt(units / (units - 1)))
        low, high = np.quantile(replicates, [tail, 1 - tail]).tolist()
        return min(low, estimate), max(high, estimate)

    def total(self, values: Floats) -> Floats:
        """Each replicate's sum of a value for each row."""
        return sums(self._unit, values, self._units) @ self._weights

    def sums(self, codes: Ints, values: Floats, length: int, rows: Ints | slice = slice(None)) -> Floats:
        """Each replicate's sum for each code of some rows, with the shape (replicates, codes)."""
        from scipy.sparse import coo_array

        table = coo_array((values, (codes, self._unit[rows])), shape=(length, self._units)).tocsr()
        return np.ascontiguousarray((table @ self._weights).T)

    @cached_property
    def _counts(self) -> Floats:
        return self._rng.poisson(1, (constants.REPLICATES, self._units)).astype(np.float64)

    def studentised(self, above: Floats, below: Floats) -> Floats:
        """
        Replicates of the ratio of two sums with long tails, by the bootstrap-t (Efron and Tibshirani, 1993).

        That needs replicates which lack the largest values altogether, so these weights are Poisson counts.
        """
        above, below = (sums(self._unit, values, self._units) for values in (above, below))
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = above.sum() / below.sum()
            residuals = above - ratio * below
            parts = np.column_stack([residuals, below, residuals**2, residuals * below, below**2])
            residual, total, squares, products, below_squares = (self._counts @ parts).T
            change, error = residual / total, np.sqrt(residuals @ residuals) / below.sum()
            own_error = np.sqrt((squares - 2 * change * products + change**2 * below_squares).clip(0)) / total
            return np.asarray(ratio - error * fraction(change, np.maximum(own_error, _LEAST_SPREAD * error)))

    def prior(self, mass: Floats, rows: float) -> Floats:
        """Each replicate's weight for a row of each mass, which is there in this share of the replicates."""
        shape = constants.REPLICATES, len(mass)
        drawn = self._rng.standard_exponential(shape) * (self._rng.random(shape) < rows)
        drawn[0] = rows
        return np.asarray(drawn * mass)

    def effective_mass(self, codes: Ints, mass: Floats, outcomes: Floats | Ints | Mask, length: int) -> Floats:
        """
        What one independent row of each class weighs: its total over Korn and Graubard's (1998) effective count.

        That is one row where the `outcomes` in a cluster are unrelated, and a whole cluster where they are all alike.
        """
        of_row = effective_weights(codes, mass, length)
        if self._clusters == len(codes):
            return of_row
        pairs, pair = renumbered(codes.astype(np.int64) * self._clusters + self._cluster)
        of_cluster = effective_weights(pairs // self._clusters, sums(pair, mass), length)
        deviations = outcomes - fraction(sums(codes, mass * outcomes, length), sums(codes, mass, length))[codes]
        between = sums(pairs // self._clusters, sums(pair, mass * deviations) ** 2, length)
        within = sums(codes, mass * deviations**2, length)
        return np.where(within > 0, fraction(between, within).clip(of_row, of_cluster), of_cluster)

    def of_decisions(self, cells: Cells, right_rows: float, wrong_rows: float) -> Cells:
        """The cells of one group, as a group for each replicate. Each class gets the prior's right and wrong rows."""
        classes = len(cells.labels)
        pairs, place = renumbered(cells.actual.astype(np.int64) * classes + cells.predicted)
        present = np.flatnonzero(np.bincount(cells.actual))
        mass = self.effective_mass(cells.actual, cells.count, cells.actual == cells.predicted, classes)[present]
        actual = np.concatenate([pairs // classes, present, present])
        predicted = np.concatenate([pairs % classes, present, (present + 1) % classes])
        priors = [self.prior(mass, rows) for rows in (right_rows, wrong_rows)]
        counts = np.hstack([self.sums(place, cells.count, len(pairs)), *priors])
        group = np.arange(len(counts)).repeat(len(actual))
        return Cells(cells.labels, group, np.tile(actual, len(counts)), np.tile(predicted, len(counts)), counts.ravel())

    def of_scores(
        self, columns: Sequence[tuple[Floats, Mask]], weights: Floats | None, max_fpr: float, prior_share: float
    ) -> ScoreMetrics:
        """Each replicate's metrics, for the arguments of `score_metrics`, with this share of the prior's rows."""
        mass = np.ones(len(self._unit)) if weights is None else weights
        prior_rows, alone = prior_share / max(2, len(columns)), len(columns) == 1
        return over_classes([self._of_class(*column, mass, prior_rows, max_fpr, alone=alone) for column in columns])

    def _of_class(
        self, scores: Floats, positive: Mask, mass: Floats, prior_rows: float, max_fpr: float, *, alone: bool
    ) -> ScoreMetrics:
        distinct = np.unique(scores[positive])
        marks = distinct[:: len(distinct) // constants.BOOTSTRAP_SCORES + 1]
        # Rows go in bins, highest first: one for each marked score, and one for each stretch beside them.
        bins = 2 * len(marks) + 1
        place = bins - 1 - marks.searchsorted(scores, "left") - marks.searchsorted(scores, "right") + bins * ~positive
        counts, plain = self.sums(place, mass, 2 * bins), sums(place, mass, 2 * bins)
        of_sides = self.effective_mass(place // bins, mass, place % bins, 2)
        prior = self.prior(of_sides.repeat(2), prior_rows)
        counts[:, [0, bins - 1]] += prior[:, :2]
        counts[:, [bins, -1]] += prior[:, 2:]
        ranking = _of_bins(counts, max_fpr)
        # Where the classes do not overlap, no replicate shows KS's bias. It is about half of a positive row there.
        ranking[2] = without_bias(ranking[2], _KS_BIASES, of_sides[0] / 2 / (plain[:bins].sum() or 1))
        if len(marks) < len(distinct):  # Binning moves a metric a little, and every replicate alike.
            exact = score_metrics([(scores, positive)], mass, max_fpr)
            shift = [exact.average_precision, exact.roc_auc, exact.ks, exact.partial_auc] - _of_bins(plain, max_fpr)
            ranking = np.clip(ranking + shift[:, None], 0, 1)
        if not are_probabilities(scores):
            return with_losses(ranking, *np.full((2, len(counts)), np.nan))
        # In the losses, a wrong row of the prior scores as the other class's rows do.
        side = positive.view(np.uint8)
        losses, as_wrong = (row_losses(scores, sides, alone=alone) for sides in (positive, ~positive))
        means = [fraction(sums(side, mass * loss, 2), sums(side, mass, 2)) for loss in as_wrong]
        totals = [self.total(mass * loss) + prior[:, 1:3] @ mean for loss, mean in zip(losses, means, strict=True)]
        with np.errstate(invalid="ignore"):
            return with_losses(ranking, *np.divide(totals, self.total(mass)))


def without_bias(replicates: Floats, biases: float = 1, least: float = -math.inf) -> Floats:
    """
    For a rate that few rows bias. The replicates add a bias of their own, and the rows have `biases` times that.

    The rows' bias is only roughly known, so every other replicate takes off none of it, and the rest twice as much.
    """
    added = replicates.mean() - replicates[0]
    of_rows = max(biases * added, least) * 2 * (np.arange(len(replicates)) % 2)
    return np.asarray(replicates - added - of_rows).clip(0, 1)


def _of_bins(counts: Floats, max_fpr: float) -> Floats:
    """The `ranking_metrics`, from the positives in each bin and then the negatives."""
    positives, negatives = np.split(counts, 2, axis=-1)
    fp = negatives.cumsum(axis=-1)
    return ranking_metrics(positives, positives.cumsum(axis=-1), fp, fp - negatives, fp[..., -1], max_fpr)
