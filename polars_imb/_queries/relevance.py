"""How much each value of a numeric target matters, and errors weighted by that."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._queries.groups import Groups
from polars_imb._queries.guards import guarded, refuse
from polars_imb._queries.weights.row_weights import RowWeights
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans, starts
from polars_imb._utils.columns import unusable_numbers
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import target_numbers
from polars_imb._utils.validation import check_float

Points: TypeAlias = Mapping[float, float]

_WHISKER = 1.5  # interquartile ranges


class Relevance:
    """Through given points, or else by the box plot (Ribeiro, 2011)."""

    def __init__(self, points: Points | None) -> None:
        if points is not None and not (isinstance(points, Mapping) and len(points) > 1):
            raise ImbalanceError(f"`relevance` must be a dict of two or more values to their relevance, got {points!r}")
        self.points = sorted(
            (check_float("a value in relevance", value), check_float(f"relevance[{value!r}]", height, 0, 1))
            for value, height in (points or {}).items()
        )

    def of(self, target: Column, groups: Groups | None = None) -> pl.Expr:
        """Each row's relevance: within `groups` of the whole frame, or else wherever the expression is used."""
        if self.points:
            return guarded(self._through_points(target.floats), [all_finite(target)])
        return _ByBoxPlot(target).in_context() if groups is None else _ByBoxPlot(target).within(groups)

    def of_values(self, name: str, values: Floats, groups: Ints | None, at: Floats | None = None) -> Floats:
        """For finite values, each within the group of its number; or `at` other values, if there is one group."""
        at = values if at is None else at
        if self.points:
            return pl.DataFrame({"y": at}).select(self._through_points(pl.col("y"))).to_series().to_numpy()
        return _BoxPlots.of(name, values, groups).relevance(at, groups)

    def _through_points(self, values: pl.Expr) -> pl.Expr:
        curve: pl.Expr = pl.lit(self.points[0][1])
        for (left, start), (right, end) in pairwise(self.points):
            rising = start + (end - start) * _smooth((values - left) / (right - left))
            curve = pl.when(values >= right).then(end).when(values > left).then(rising).otherwise(curve)
        return curve


class _BoxPlots(NamedTuple):
    """Each group's median, and how far its two whiskers reach from that: infinitely, on a side without outliers."""

    median: Floats
    below: Floats
    above: Floats

    @staticmethod
    def of(name: str, values: Floats, groups: Ints | None) -> _BoxPlots:
        """A group without outliers has no relevance, but some group must have them."""
        if groups is None:
            ranked, sizes = np.sort(values), np.array([len(values)])
        else:
            ranked = pl.DataFrame({"group": groups, "y": values}).sort("group", "y")["y"].to_numpy()
            sizes = np.bincount(groups)
        first = starts(sizes)

        def value_at(place: Ints) -> Floats:
            return ranked.take(first + place, mode="clip")  # a group without rows gets any value

        def quantile(share: float) -> Floats:
            place, rest = np.divmod((sizes - 1) * share, 1)
            low, high = value_at(place.astype(np.int64)), value_at(np.ceil(place + rest).astype(np.int64))
            return np.asarray(low + (high - low) * rest)

        def count(beyond: np.ufunc, fences: Floats) -> Ints:
            if groups is None:
                return np.array([np.count_nonzero(beyond(values, fences[0]))])
            return np.bincount(groups[beyond(values, fences[groups])], minlength=len(sizes))

        low, median, high = quantile(0.25), quantile(0.5), quantile(0.75)
        under, over = count(np.less, low - _WHISKER * (high - low)), count(np.greater, high + _WHISKER * (high - low))
        if not (under.any() or over.any()):
            raise _no_outliers(name)
        below = np.where(under > 0, np.abs(median - value_at(under)), np.inf)
        return _BoxPlots(median, below, np.where(over > 0, np.abs(value_at(sizes - 1 - over) - median), np.inf))

    def relevance(self, values: Floats, groups: Ints | None) -> Floats:
        heights = np.empty(len(values))
        for span in spans(len(values), tuning.CURVE_ROWS):
            median, below, above = (field[0 if groups is None else groups[span]] for field in self)
            # Where most values are equal, a whisker is the median: the curve is then a step.
            with np.errstate(divide="ignore", invalid="ignore"):
                shares = np.fmax((values[span] - median) / above, (median - values[span]) / below)
            heights[span] = _smooth(np.fmax(shares, 0))
        return heights


class _ByBoxPlot(RowWeights):
    def __init__(self, target: Column) -> None:
        self._target = target

    @property
    def inputs(self) -> dict[str, pl.Expr]:
        return {"target": self._target.floats}

    def of_rows(self, table: pl.DataFrame, group: Ints | None = None, *, separately: bool = False) -> pl.Series:
        if separately and table.is_empty():
            return table["target"]
        name, values = self._target.name, target_numbers(self._target.name, table["target"])
        return pl.Series(_BoxPlots.of(name, values, group).relevance(values, group))


def sera(relevance: pl.Expr, target: Column, prediction: Column) -> pl.Expr:
    """The squared error-relevance area (Ribeiro and Moniz, 2020), which reduces to this sum."""
    return (relevance * (prediction.floats - target.floats) ** 2).sum()


def all_finite(column: Column) -> pl.Expr:
    return refuse(_unusable(column) > 0, partial(unusable_numbers, column.name), _unusable(column))


def _unusable(column: Column) -> pl.Expr:
    return (~column.floats.is_finite().fill_null(False)).sum()


def _smooth(share: Any) -> Any:
    within = share.clip(0, 1)
    return within * within * (3 - 2 * within)


def _no_outliers(name: str) -> ImbalanceError:
    return ImbalanceError(
        f"column {name!r} has no outliers, so its box plot finds no rare range; "
        "say what is rare with `relevance={value: relevance}`, such as {10: 0, 50: 1}"
    )
