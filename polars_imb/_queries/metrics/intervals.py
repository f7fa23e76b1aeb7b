"""
Intervals for metrics, by the Bayesian bootstrap (Rubin, 1981).

Every metric is a function of sums over the rows, so a replicate needs only those sums for each unit that is
resampled. Each class also gets a fraction of a right row and of a wrong one, as in Jeffreys' interval for
a proportion: without them, twenty positives that were all found would prove a recall of 1.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_imb._queries.groups import cluster_numbers, runs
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
from polars_imb._queries.tables import Figures
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats, Ints, Mask, renumbered, sums
from polars_imb._utils.columns import Columns, Schema, group_keys
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps
from polars_imb._utils.validation import check_float, resolve_seed

_KS_BIASES, _KS_SPREAD = 2.5, 1.2


class Replicates(NamedTuple):
    """Each figure for each replicate, and for each line if a group has several. A line may have its own `units`."""

    figures: Figures
    units: Ints | None = None


class Intervals(NamedTuple):
    confidence: float
    clusters: pl.Expr
    seed: int

    @staticmethod
    def of(
        schema: Schema, target: str, confidence: float | None, groups: Columns | None, seed: int | None
    ) -> Intervals | None:
        if confidence is None:
            if groups is not None:
                raise ImbalanceError(
                    "`groups` applies to intervals only, so give `confidence`; for a row for each group, use `by`"
                )
            return None
        keys = group_keys(schema, groups, target)
        clusters = cluster_numbers(schema, keys) if keys else pl.int_range(pl.len())
        return Intervals(check_float("confidence", confidence, 0, 1, strict=True), clusters, resolve_seed(seed))

    def around(
        self,
        figures: Figures,
        table: pl.DataFrame,
        sizes: Ints,
        classes: Ints | None,
        replicates: Callable[[slice, Bootstrap], Replicates],
    ) -> Figures:
        """Figures for the groups of a sorted table that has a `cluster`, each followed by its bounds."""
        clusters, bounds = table["cluster"].to_numpy(), {name: list[tuple[float, float]]() for name in figures}
        classes = np.zeros(table.height, np.int64) if classes is None else classes
        for rows in steps(runs(sizes), "groups"):
            bootstrap = Bootstrap(clusters[rows], classes[rows], np.random.default_rng(self.seed))
            found, units = replicates(rows, bootstrap)
            for name, known in bounds.items():
                for line, values in enumerate(np.atleast_2d(found[name].T)):
                    own_units = None if units is None else int(units[line])
                    known.append(bootstrap.bounds(figures[name][len(known)], values, self.confidence, own_units))
        columns = [values for name in figures for values in (figures[name], *np.reshape(bounds[name], (-1, 2)).T)]
        return dict(zip(with_bounds(figures, self), columns, strict=True))


def with_bounds(names: Iterable[str], intervals: Intervals | None) -> dict[str, pl.DataType]:
    """The schema of some figures."""
    return {
        name + end: pl.Float64() for name in names for end in ([""] if intervals is None else ["", "_low", "_high"])
    }


def cluster_input(intervals: Intervals | None) -> dict[str, pl.Expr]:
    return {} if intervals is None else {"cluster": intervals.clusters}


class Bootstrap:
    """Random weights for the units of some rows, which are of these `clusters` and `classes`."""

    def __init__(self, clusters: Ints, classes: Ints, rng: np.random.Generator) -> None:
        distinct, cluster = renumbered(clusters)
        units, self._rng = min(len(distinct), constants.BOOTSTRAP_UNITS), rng
        self._unit = (rng.permutation(len(distinct)) % units)[cluster]
        self._weights = rng.standard_exponential((units, constants.REPLICATES))
        self._weights /= self._weights.mean(axis=0)
        # What the rows say of the rarest class comes from this many independent units.
        holding = self.units_holding(classes)
        self._rarest = int(holding[holding > 0].min())

    def units_holding(self, codes: Ints, length: int = 0, rows: Ints | slice = slice(None)) -> Ints:
        """For each code of some rows, the units that have it."""
        units = len(self._weights)
        return np.bincount(renumbered(codes.astype(np.int64) * units + self._unit[rows])[0] // units, minlength=length)

    def twin(self) -> Bootstrap:
        """One that draws the same from here on, for figures that are paired."""
        twin = copy.copy(self)
        twin._rng = copy.deepcopy(self._rng)
        return twin

    def bounds(self, estimate: float, replicates: Floats, confidence: float, units: int | None) -> tuple[float, float]:
        """Percentiles, moved outwards as Student's t is from the normal (Hesterberg, 2015)."""
        from scipy.special import ndtr, stdtrit

        units = max(min(len(self._weights), 5), self._rarest if units is None else units)
        replicates = replicates[~np.isnan(replicates)]
        if math.isnan(estimate) or units < 2 or not len(replicates):
            return math.nan, math.nan
        tail = ndtr(stdtrit(units - 1, (1 - confidence) / 2) * math.sqrt(units / (units - 1)))
        low, high = np.quantile(replicates, [tail, 1 - tail]).tolist()
        return min(low, estimate), max(high, estimate)

    def total(self, values: Floats) -> Floats:
        """Each replicate's sum of a value for each row."""
        return sums(self._unit, values, len(self._weights)) @ self._weights

    def of_decisions(self, cells: Cells, prior_rows: float) -> Cells:
        """The cells of one group, as a group for each replicate."""
        classes = len(cells.labels)
        pairs, place = renumbered(cells.actual.astype(np.int64) * classes + cells.predicted)
        present = np.flatnonzero(np.bincount(cells.actual))
        mass = sums(cells.actual, cells.count)[present] / np.bincount(cells.actual)[present]
        actual = np.concatenate([pairs // classes, present, present])
        predicted = np.concatenate([pairs % classes, present, (present + 1) % classes])
        counts = np.hstack([self.sums(place, cells.count, len(pairs)), self.prior(np.tile(mass, 2), prior_rows)])
        group = np.arange(len(counts)).repeat(len(actual))
        return Cells(cells.labels, group, np.tile(actual, len(counts)), np.tile(predicted, len(counts)), counts.ravel())

    def of_scores(self, columns: Sequence[tuple[Floats, Mask]], weights: Floats | None, max_fpr: float) -> ScoreMetrics:
        """Each replicate's metrics, for the arguments of `score_metrics`."""
        mass = np.ones(len(self._unit)) if weights is None else weights
        return over_classes([self._of_class(scores, rows, mass, len(columns), max_fpr) for scores, rows in columns])

    def _of_class(self, scores: Floats, positive: Mask, mass: Floats, columns: int, max_fpr: float) -> ScoreMetrics:
        distinct = np.unique(scores[positive])
        marks = distinct[:: len(distinct) // constants.BOOTSTRAP_SCORES + 1]
        # Rows go in bins, highest first: one for each marked score, and one for each stretch beside them.
        bins = 2 * len(marks) + 1
        place = bins - 1 - marks.searchsorted(scores, "left") - marks.searchsorted(scores, "right") + bins * ~positive
        counts, plain = self.sums(place, mass, 2 * bins), sums(place, mass, 2 * bins)
        typical = [mass[rows].mean() if rows.any() else 0 for rows in (positive, ~positive)]
        prior = self.prior(np.repeat(typical, 2), 1 / max(2, columns))
        for end, rows in zip([0, bins - 1, bins, 2 * bins - 1], prior.T, strict=True):
            counts[:, end] += rows
        ranking = _of_bins(counts, max_fpr)
        ranking[2] = _unbiased_ks(ranking[2], _of_bins(counts.mean(axis=0), max_fpr)[2])
        if len(marks) < len(distinct):  # binning moves a metric a little, and every replicate alike
            exact = score_metrics([(scores, positive)], mass, max_fpr)
            shift = np.array([exact.average_precision, exact.roc_auc, exact.ks, exact.partial_auc]) - _of_bins(
                plain, max_fpr
            )
            ranking = np.clip(ranking + shift[:, None], 0, 1)
        if not are_probabilities(scores):
            return with_losses(ranking, *np.full((2, len(counts)), np.nan))
        losses = row_losses(scores, positive, alone=columns == 1)
        with np.errstate(invalid="ignore"):
            return with_losses(ranking, *(self.total(mass * loss) / self.total(mass) for loss in losses))

    def sums(self, codes: Ints, values: Floats, length: int, rows: Ints | slice = slice(None)) -> Floats:
        """Each replicate's sum for each code of some rows, with the shape (replicates, codes)."""
        from scipy.sparse import coo_array

        table = coo_array((values, (codes, self._unit[rows])), shape=(length, len(self._weights))).tocsr()
        return np.ascontiguousarray((table @ self._weights).T)

    def prior(self, mass: Floats, rows: float) -> Floats:
        """Each replicate's weight for a fraction of a row of each mass."""
        return np.asarray(self._rng.standard_gamma(rows, (constants.REPLICATES, len(mass))) * mass)


def _of_bins(counts: Floats, max_fpr: float) -> Floats:
    """The `ranking_metrics`, from the positives in each bin and then the negatives."""
    positives, negatives = np.split(counts, 2, axis=-1)
    fp = negatives.cumsum(axis=-1)
    return ranking_metrics(positives, positives.cumsum(axis=-1), fp, fp - negatives, fp[..., -1], max_fpr)


def _unbiased_ks(replicates: Floats, of_their_mean: float) -> Floats:
    """
    KS is a maximum, so noise raises it in the rows, and once more in the replicates. Those also spread too little.

    The two factors were set by simulation, so that intervals miss about as often on each side.
    """
    mean = replicates.mean()
    return np.asarray(mean - _KS_BIASES * (mean - of_their_mean) + _KS_SPREAD * (replicates - mean)).clip(0, 1)
