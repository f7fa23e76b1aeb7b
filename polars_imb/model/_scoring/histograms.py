"""The small summaries of its training rows that a model keeps, to compare later rows with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_imb._features.selection import is_quantity, scalar_dtype
from polars_imb._utils.arrays import Floats, Ints, bin_starts, run_numbers, starts, sums
from polars_imb._utils.columns import physical, unnamed
from polars_imb.model._inputs.tables import is_matrix
from polars_imb.model._inputs.task import Task

PROBABILITY = "imb_probability"
_BINS = 10
_CUT_ROWS = 50_000  # This many rows are enough to place the deciles.


@dataclass
class Histograms:
    """
    One for a category or a number, and one for each element of an Array or each class of a probability.

    Their `counts` lie end to end, each histogram's with one more for the nulls. A category has a count for each fitted
    level, and no `cuts`. Cuts lie between the values of the rows, so they are not those values.
    """

    cuts: list[Floats] | None
    counts: Floats

    @staticmethod
    def of(column: pl.Series, weights: Floats | None) -> Histograms:
        """The counts are weighted, and add up to the number of rows."""
        cuts = None if isinstance(column.dtype, pl.Enum) else [_deciles(values, weights) for values in _numbers(column)]
        found = Histograms(cuts, np.empty(0))
        found.counts = found.tally(column, weights=None if weights is None else weights / weights.mean())[0]
        return found

    @property
    def sizes(self) -> Ints:
        """The bins of each histogram."""
        return np.array([len(self.counts)] if self.cuts is None else [len(cuts) + 2 for cuts in self.cuts])

    def tally(self, column: pl.Series, group: Ints | None = None, weights: Floats | None = None) -> Floats:
        """The counts of some rows, with the shape (groups, bins)."""
        if self.cuts is None:
            levels = len(column.dtype.categories)  # type: ignore[attr-defined]
            binned = [(column.to_physical().cast(pl.Int64).fill_null(levels).to_numpy(), levels + 1)]
        else:
            pairs = zip(_numbers(column), self.cuts, strict=True)
            binned = [(_bins(values, cuts), len(cuts) + 2) for values, cuts in pairs]
        groups = 1 if group is None else int(group.max()) + 1
        tables = [sums(bins if group is None else group * size + bins, weights, groups * size) for bins, size in binned]
        return np.hstack([table.reshape(groups, -1) for table in tables])

    def psi(self, counts: Floats) -> Floats:
        """For each line of counts, the population stability index: the greatest, of several histograms."""
        firsts, histogram = starts(self.sizes), run_numbers(self.sizes)

        def shares(of_bins: Floats) -> Floats:
            padded = of_bins + 0.5
            return np.asarray(padded / np.add.reduceat(padded, firsts, axis=1)[:, histogram])

        before, after = shares(self.counts[None]), shares(counts)
        return np.asarray(np.add.reduceat((after - before) * np.log(after / before), firsts, axis=1).max(axis=1))


def fit_histograms(task: Task, probabilities: Floats, mass: Floats) -> dict[str, Histograms]:
    """For each feature that is a number or a category, and for the held-out probabilities, which weigh `mass`."""
    spec, columns = task.spec, []
    if task.table is not None:
        columns = [spec.comparable(task.table[name]) for name in spec.features]
    elif is_matrix(task.x):
        columns = [pl.Series(name, values) for name, values in zip(spec.features, task.x.T, strict=True)]
    found = {
        column.name: Histograms.of(unnamed(column), task.weights) for column in columns if _can_be_binned(column.dtype)
    }
    return found | {PROBABILITY: Histograms.of(as_column(probabilities), mass)}


def as_column(probabilities: Floats) -> pl.Series:
    """Of two classes, one says it all."""
    return pl.Series(PROBABILITY, probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities)


def _can_be_binned(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Enum) or is_quantity(scalar_dtype(dtype))


def _numbers(column: pl.Series) -> Any:
    """A line of floats for the column, or for each of its elements, with NaN for null."""
    if not isinstance(column.dtype, pl.Array):
        return [(physical(column) if column.dtype.is_temporal() else column).cast(pl.Float64).to_numpy()]
    values = column.to_numpy().reshape(len(column), -1).astype(np.float64)
    values[column.is_null().to_numpy()] = np.nan
    return values.T


def _deciles(values: Floats, weights: Floats | None) -> Floats:
    """Equal values stay in one bin. If that leaves a single bin, it is closed in, so that any move beyond it shows."""
    rows = np.flatnonzero(np.isfinite(values))
    if len(rows) > _CUT_ROWS:
        rows = np.random.default_rng(0).choice(rows, _CUT_ROWS, replace=False)
    if not len(rows):
        return np.empty(0)
    distinct, place = np.unique(values[rows], return_inverse=True)
    firsts = bin_starts(sums(place, None if weights is None else weights[rows]), _BINS)
    if not len(firsts):
        return np.nextafter(distinct[[0, -1]], [-np.inf, np.inf])
    return np.asarray(distinct[firsts - 1] / 2 + distinct[firsts] / 2)


def _bins(values: Floats, cuts: Floats) -> Ints:
    bins = np.isnan(values) * np.uint8(len(cuts) + 1)
    for cut in cuts:  # For so few cuts, this is quicker than a search.
        bins += values >= cut
    return bins
