"""DenseWeight: Steininger, Kobs, Davidson, Krause and Hotho, 2021."""

from __future__ import annotations

import math

import numpy as np
import polars as pl

from polars_imb._queries.amounts import Amounts
from polars_imb._queries.columns import Column
from polars_imb._queries.weights.row_weights import RowWeights
from polars_imb._utils.arrays import Floats, Ints, Mask, members, renumbered, sums
from polars_imb._utils.columns import number_dtype
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import target_numbers
from polars_imb._utils.progress import steps

_LEAST_WEIGHT = 1e-6
_STEPS_PER_BANDWIDTH = 64  # which leaves the density within about 1e-4 of the exact sum
_FLAT = 1e-3  # a density that varies by less than this share is even, and is not stretched to [0, 1]
_MOST_STEPS = 2**24  # which only row weights or many far values can call for
_BANDWIDTHS = 7  # beyond which the kernel is nothing
_FAR_SPREADS = 300  # a value this far from the median, such as a code for missing, does not count in the bandwidth
_SAMPLE_ROWS = 2048


class DensityWeighting(RowWeights):
    """Rows weigh less where the target is dense. Row weights count in the density, and are multiplied in."""

    def __init__(self, target: Column, weight: Column | None, alpha: float) -> None:
        self._target, self._amounts, self._alpha = target, Amounts(weight), alpha
        number_dtype({target.name: target.dtype}, target.name)

    @property
    def inputs(self) -> dict[str, pl.Expr]:
        return {"target": self._target.floats, **self._amounts.columns}

    def of_rows(self, table: pl.DataFrame, group: Ints | None = None, *, separately: bool = False) -> pl.Series:
        values, mass = table["target"].to_numpy(), self._amounts.mass(table)
        if not (
            separately and len(values) and np.isfinite(values).all()
        ):  # one group among others may well be constant
            target_numbers(self._target.name, table["target"])
        if group is None:
            return pl.Series(self._weights(values, mass))
        weights, (numbers, group) = np.empty(len(values)), renumbered(group)
        for rows in steps(members(group, len(numbers)), "groups", len(numbers)):
            weights[rows] = self._weights(values[rows], None if mass is None else mass[rows])
        return pl.Series(weights)

    def _weights(self, values: Floats, mass: Floats | None) -> Floats:
        if mass is not None and not mass.any():
            raise ImbalanceError("the row weights add up to zero; drop those rows or mend their weights")
        density, weights = _density(values, mass), np.ones(len(values))
        if (spread := np.ptp(density)) > _FLAT:
            weights = np.maximum(1 - self._alpha / spread * (density - density.min()), _LEAST_WEIGHT)
        weights *= 1 if mass is None else mass
        return np.asarray(weights / weights.mean())


def _density(values: Floats, mass: Floats | None) -> Floats:
    """A Gaussian kernel's estimate at each value, as a share of the highest, from the values binned on a fine grid."""
    far = _far_out(values)
    bulk = mass if far is None else ~far * (1.0 if mass is None else mass)
    if bulk is not None and not bulk.any():
        far, bulk = None, mass
    deviation = math.sqrt(np.average(np.square(values - np.average(values, weights=bulk)), weights=bulk))
    if values.min() == values.max() or not deviation:
        return np.ones(len(values))
    rows = len(values) if mass is None else mass.sum() ** 2 / np.square(mass).sum()
    bandwidth = 1.06 * deviation * rows**-0.2
    if far is not None:
        values = _drawn_in(values, far, _BANDWIDTHS * bandwidth)
    step = max(bandwidth / _STEPS_PER_BANDWIDTH, np.ptp(values) / _MOST_STEPS)
    share = (values - values.min()) / step
    below = share.astype(np.int64)
    share -= below
    upper = sums(below, share if mass is None else share * mass)
    grid = np.append(sums(below, mass) - upper, 0) + np.append(0, upper)
    reach = _BANDWIDTHS * _STEPS_PER_BANDWIDTH
    kernel = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) * step / bandwidth))
    grid = np.convolve(grid, kernel)[reach:-reach]
    grid /= grid.max()
    return np.asarray(grid.take(below) + np.diff(grid).take(below) * share)


def _far_out(values: Floats) -> Mask | None:
    """Mark the values that would swamp the standard deviation, if there are any."""
    median, spread = _median_and_spread(values[:: len(values) // _SAMPLE_ROWS + 1])
    if max(values.max() - median, median - values.min()) <= _FAR_SPREADS / 2 * spread:
        return None  # by a margin that leaves no doubt
    median, spread = _median_and_spread(values)
    far = np.abs(values - median) > _FAR_SPREADS * spread
    return far if far.any() else None


def _median_and_spread(values: Floats) -> tuple[float, float]:
    """The spread is the distance from the median that covers three in four of the values that differ from it."""
    median = float(np.partition(values, len(values) // 2)[len(values) // 2])
    distances = np.abs(values[values != median] - median)
    rank = 3 * (len(distances) - 1) // 4
    return median, float(np.partition(distances, rank)[rank]) if len(distances) else 0.0


def _drawn_in(values: Floats, far: Mask, reach: float) -> Floats:
    """Shorten the gaps beside far values to the kernel's reach. That keeps every density, and the grid stays fine."""
    near, moved = values[~far], values.copy()
    for sign, edge in ((1, near.max()), (-1, near.min())):
        rows = np.flatnonzero(sign * values > sign * edge)
        rows = rows[np.argsort(sign * values[rows])]
        gaps = np.abs(np.diff(values[rows], prepend=edge))
        moved[rows] = edge + sign * np.minimum(gaps, reach).cumsum()
    return moved
