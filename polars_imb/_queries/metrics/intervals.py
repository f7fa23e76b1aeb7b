"""
Intervals for metrics, by the Bayesian bootstrap (Rubin, 1981).

Every metric is a function of sums over the rows, so a replicate needs only those sums for each unit that is
resampled. Each class also gets a fraction of a right row and of a wrong one, as in Jeffreys' interval for
a proportion: without them, twenty positives that were all found would prove a recall of 1.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from polars_imb._queries.metrics.outcomes import Cells
from polars_imb._queries.ranking import (
    ScoreMetrics,
    are_probabilities,
    log_loss_of,
    over_classes,
    ranking_metrics,
    score_metrics,
)
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats, Ints, Mask, renumbered, sums


class Bootstrap:
    """Random weights for the units of some rows, which are of these `clusters` and `classes`."""

    def __init__(self, clusters: Ints, classes: Ints, rng: np.random.Generator) -> None:
        distinct, cluster = renumbered(clusters)
        units, self._rng = min(len(distinct), constants.BOOTSTRAP_UNITS), rng
        self._unit = (rng.permutation(len(distinct)) % units)[cluster]
        self._weights = rng.standard_exponential((units, constants.REPLICATES))
        self._weights /= self._weights.mean(axis=0)
        # What the rows say of the rarest class comes from this many independent units.
        pairs = renumbered(classes.astype(np.int64) * units + self._unit)[0]
        holding = np.bincount(pairs // units)
        self._independent = max(min(units, 5), int(holding[holding > 0].min()))

    def bounds(self, estimate: float, replicates: Floats, confidence: float) -> tuple[float, float]:
        """Percentiles, moved outwards as Student's t is from the normal (Hesterberg, 2015)."""
        from scipy.special import ndtr, stdtrit

        units, replicates = self._independent, replicates[~np.isnan(replicates)]
        if math.isnan(estimate) or units < 2 or not len(replicates):
            return math.nan, math.nan
        tail = ndtr(stdtrit(units - 1, (1 - confidence) / 2) * math.sqrt(units / (units - 1)))
        low, high = np.quantile(replicates, [tail, 1 - tail]).tolist()
        return min(low, estimate), max(high, estimate)

    def total(self, values: Floats) -> Floats:
        """Each replicate's sum of a value for each row."""
        return sums(self._unit, values, len(self._weights)) @ self._weights

    def of_decisions(self, cells: Cells) -> Cells:
        """The cells of one group, as a group for each replicate."""
        classes = len(cells.labels)
        pairs, place = renumbered(cells.actual.astype(np.int64) * classes + cells.predicted)
        present = np.flatnonzero(np.bincount(cells.actual))
        mass = sums(cells.actual, cells.count)[present] / np.bincount(cells.actual)[present]
        actual = np.concatenate([pairs // classes, present, present])
        predicted = np.concatenate([pairs % classes, present, (present + 1) % classes])
        counts = np.hstack([self._sums(place, cells.count, len(pairs)), self._prior(np.tile(mass, 2), 1 / classes)])
        group = np.arange(len(counts)).repeat(len(actual))
        return Cells(cells.labels, group, np.tile(actual, len(counts)), np.tile(predicted, len(counts)), counts.ravel())

    def of_scores(self, columns: Sequence[tuple[Floats, Mask]], weights: Floats | None) -> ScoreMetrics:
        """Each replicate's metrics, for the arguments of `score_metrics`."""
        mass = np.ones(len(self._unit)) if weights is None else weights
        return over_classes([self._of_class(scores, rows, mass, len(columns)) for scores, rows in columns])

    def _of_class(self, scores: Floats, positive: Mask, mass: Floats, columns: int) -> ScoreMetrics:
        distinct = np.unique(scores[positive])
        marks = distinct[:: len(distinct) // constants.BOOTSTRAP_SCORES + 1]
        # Rows go in bins, highest first: one for each marked score, and one for each stretch beside them.
        bins = 2 * len(marks) + 1
        place = bins - 1 - marks.searchsorted(scores, "left") - marks.searchsorted(scores, "right") + bins * ~positive
        counts, plain = self._sums(place, mass, 2 * bins), sums(place, mass, 2 * bins)
        typical = [mass[rows].mean() if rows.any() else 0 for rows in (positive, ~positive)]
        prior = self._prior(np.repeat(typical, 2), 1 / max(2, columns))
        for end, rows in zip([0, bins - 1, bins, 2 * bins - 1], prior.T, strict=True):
            counts[:, end] += rows
        # Binning moves a metric a little, and every replicate alike.
        shift = (
            np.subtract(score_metrics([(scores, positive)], mass)[:2], _of_bins(plain))
            if len(marks) < len(distinct)
            else [0, 0]
        )
        precision, auc = (np.clip(values + by, 0, 1) for values, by in zip(_of_bins(counts), shift, strict=True))
        if not are_probabilities(scores):
            return ScoreMetrics(precision, auc, np.full_like(auc, np.nan), np.full_like(auc, np.nan))
        losses = (
            np.square(scores - positive),
            log_loss_of(np.where(positive, scores, 1 - scores if columns == 1 else 1)),
        )
        with np.errstate(invalid="ignore"):
            return ScoreMetrics(precision, auc, *(self.total(mass * loss) / self.total(mass) for loss in losses))

    def _sums(self, codes: Ints, values: Floats, length: int) -> Floats:
        """Each replicate's sum for each code, with the shape (replicates, codes)."""
        from scipy.sparse import coo_array

        table = coo_array((values, (codes, self._unit)), shape=(length, len(self._weights))).tocsr()
        return np.ascontiguousarray((table @ self._weights).T)

    def _prior(self, mass: Floats, rows: float) -> Floats:
        return np.asarray(self._rng.standard_gamma(rows, (constants.REPLICATES, len(mass))) * mass)


def _of_bins(counts: Floats) -> tuple[Any, Any]:
    """Average precision and ROC AUC, from the positives in each bin and then the negatives."""
    positives, negatives = np.split(counts, 2, axis=-1)
    fp = negatives.cumsum(axis=-1)
    return ranking_metrics(positives, positives.cumsum(axis=-1), fp, fp - negatives, fp[..., -1])
