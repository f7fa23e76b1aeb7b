"""The small summaries of reference rows that `drift` compares later rows with. They hold none of those rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from polars_imb._features.selection import is_quantity, scalar_dtype
from polars_imb._utils.arrays import Floats, Ints, between, effective_weights, sums
from polars_imb._utils.columns import physical, unnamed
from polars_imb.model._inputs.levels import level_numbers

PROBABILITY, PREDICTION = "imb_probability", "imb_prediction"

_QUANTILES = np.array([0.01, *np.arange(1, 10) / 10, 0.99])
_CUT_ROWS = 50_000  # This many rows are enough to place them.
_MODE_SHARE = 0.1  # A value that more of the rows have is a bin of its own.
_LEVEL_SHARE, _LEVEL_ROWS = 0.01, 30  # A level with this share of the rows, and this many, is a bin of its own.
_ROUNDING = 2.0**-22  # A number moves by less than this share of itself when it passes through Float32.


@dataclass
class Histogram:
    """
    Each bin has the `counts` of the reference's rows, which are weights if they had any, and its effective row weight.

    | kind | bins |
    |---|---|
    | "numbers" | below the range, between each two `cuts`, above the range, and null |
    | "levels" | each of the commonest levels, all the other levels, the unseen ones, and null |
    | "classes" | each class |
    """

    kind: Literal["numbers", "levels", "classes"]
    counts: Floats
    row_weights: Floats
    cuts: Floats | None = None
    # This share of the rows were alone in their level. As many new rows will have an unseen one (Good, 1953).
    lone_share: float = 0

    @staticmethod
    def of_numbers(values: Floats, weights: Floats) -> Histogram:
        cuts = _cuts(values, weights)
        return replace(Histogram._of("numbers", _number_bins(values, cuts), weights, len(cuts) + 2), cuts=cuts)

    @staticmethod
    def of_levels(counts: Floats, rows: Floats, squares: Floats) -> Histogram:
        """From the weight, the rows and the squared weights of each level, commonest first, and then of null."""
        is_common = rows[:-1] >= max(_LEVEL_ROWS, _LEVEL_SHARE * rows.sum())
        own = int(np.append(is_common, False).argmin())
        bins = np.append(np.arange(len(is_common)).clip(max=own), own + 2)
        lone_share = float(counts[:-1][rows[:-1] <= 1].sum() / counts.sum())
        row_weights = effective_weights(bins, counts, own + 3, squares)
        return Histogram("levels", sums(bins, counts), row_weights, lone_share=lone_share)

    @staticmethod
    def of_classes(codes: Ints, weights: Floats, classes: int) -> Histogram:
        return Histogram._of("classes", codes, weights, classes)

    @staticmethod
    def _of(kind: Any, bins: Ints, weights: Floats, length: int) -> Histogram:
        return Histogram(kind, sums(bins, weights, length), effective_weights(bins, weights, length))

    @property
    def tails(self) -> list[int]:
        """A change in these bins matters, however few rows they hold."""
        size = len(self.counts)
        return {"numbers": [0, 1, size - 3, size - 2], "levels": [], "classes": list(range(size))}[self.kind]

    def bins(self, line: Any) -> Ints:
        """The bin of each row, for one of the `lines` of a column or for the codes of classes."""
        if self.cuts is not None:
            return _number_bins(line, self.cuts)
        if self.kind == "classes":
            return np.asarray(line)
        own, unseen = len(self.counts) - 3, len(line.dtype.categories) - 1
        return np.append(np.arange(unseen).clip(max=own), [own + 1, own + 2])[level_numbers(line)]


Histograms: TypeAlias = dict[str, list[Histogram]]  # Each column has one, or one for each element or class.


def column_histograms(columns: Iterable[pl.Series], weights: Floats) -> Histograms:
    """For each column that is a number, or a category in the `enum_of` its levels."""
    return {column.name: [_histogram(line, weights) for line in lines(column)] for column in columns}


def lines(column: pl.Series) -> list[Any]:
    """A category as it is, or else floats for the column or for each of its elements, with NaN for null."""
    column = unnamed(column)
    if isinstance(column.dtype, pl.Enum):
        return [column]
    if not is_quantity(scalar_dtype(column.dtype)):
        return []
    if not isinstance(column.dtype, pl.Array):
        return [(physical(column) if column.dtype.is_temporal() else column).cast(pl.Float64).to_numpy()]
    values = column.to_numpy().reshape(len(column), -1).astype(np.float64)
    values[column.is_null().to_numpy()] = np.nan
    return list(values.T)


def probability_lines(probabilities: Floats) -> list[Floats]:
    """Of two classes, one says it all."""
    return [probabilities[:, 1]] if probabilities.shape[1] == 2 else list(probabilities.T)


def _histogram(line: Any, weights: Floats) -> Histogram:
    if not isinstance(line, pl.Series):
        return Histogram.of_numbers(line, weights)
    levels, size = level_numbers(line), len(line.dtype.categories) + 1  # type: ignore[attr-defined]
    return Histogram.of_levels(*(sums(levels, values, size) for values in (weights, None, weights**2)))


def _cuts(values: Floats, weights: Floats) -> Floats:
    """Each lies between two values, and the first and the last just beyond the range."""
    rows = np.flatnonzero(np.isfinite(values))
    if not len(rows):
        return np.zeros(2)
    if len(rows) > _CUT_ROWS:
        ends = rows[[values[rows].argmin(), values[rows].argmax()]]
        rows = np.append(ends, np.random.default_rng(0).choice(rows, _CUT_ROWS, replace=False))
    distinct, place = np.unique(values[rows], return_inverse=True)
    mass = sums(place, weights[rows])
    is_mode = mass > _MODE_SHARE * mass.sum()
    rest = np.flatnonzero(~is_mode)
    middles = mass[rest].cumsum() - mass[rest] / 2
    at_quantiles = np.append(rest, 0)[middles.searchsorted(_QUANTILES * mass[rest].sum())]
    firsts = np.unique(np.concatenate([at_quantiles, np.flatnonzero(is_mode), np.flatnonzero(is_mode) + 1]))
    firsts = firsts[(firsts > 0) & (firsts < len(distinct))]
    bounds, gaps = distinct[[0, -1]], np.diff(distinct)[[0, -1]] if len(distinct) > 1 else np.inf
    low, high = np.nextafter(bounds + np.minimum(abs(bounds) * _ROUNDING, gaps / 2) * [-1, 1], [-np.inf, np.inf])
    return np.array([low, *between(distinct[firsts - 1], distinct[firsts]), high])


def _number_bins(values: Floats, cuts: Floats) -> Ints:
    bins = np.isnan(values) * np.uint8(len(cuts) + 1)
    for cut in cuts:  # For so few cuts, this is quicker than a search.
        bins += values >= cut
    return bins
